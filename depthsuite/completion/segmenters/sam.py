"""Segment Anything, prompted only where no mask has been found yet."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.segmenters.base import Segmenter
from depthsuite.nn.resizing import Size, resize
from depthsuite.runtime.digests import files_digest
from depthsuite.runtime.hardware import Precision, pick_device, pick_dtype
from depthsuite.runtime.threads import on_network_thread
from depthsuite.weights.hub import model_file

MASK_SIDE = 256  # SAM decodes masks on a grid this long
MASK_STRIDE = 4  # pixels of SAM's input for each cell of that grid
CANDIDATE_PROMPTS = 1024
PROMPTS_AT_ONCE = 4
DUPLICATE_IOU = 0.7
LARGE_MASK_SHARE = 0.5  # a mask of this share of the picture may well hide objects that are still to be found
STABILITY_MARGIN = 1  # in logits, either side of a mask's threshold


@dataclass
class SamSegmenter(Segmenter):
    """Prompts spread evenly over the picture, and one that falls in a known mask is skipped.

    The stock generator decodes a grid of 1,024 prompts, and upsamples each mask before it filters them.

    Args:
        weights: A hub id or folder in transformers' format, or an official .pth.
        max_prompts: The most prompts decoded for a picture.
        min_iou: The least quality that SAM must predict for a mask.
        min_stability: The least overlap between a mask thresholded at +1 and at -1.
    """

    weights: str = "facebook/sam-vit-base"
    max_prompts: int = 96
    min_iou: float = 0.8
    min_stability: float = 0.85
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        self._device: torch.device | None = None

    def to(self, device: torch.device) -> Self:
        if device != self._device:
            self._device = device
            self.unload()
        return self

    def unload(self) -> None:
        vars(self).pop("model", None)

    @cached_property
    def _file(self) -> Path:
        return model_file(self.weights, "model.safetensors", "To run without SAM, use --data.segmenter GraphSegmenter.")

    def identity(self) -> tuple[Any, ...]:
        return *super().identity(), files_digest([self._file])

    @cached_property
    def model(self) -> Any:
        from depthsuite.completion.segmenters.sam_network import RelativeAttention, load_sam

        model = load_sam(self._file)
        device = pick_device(self._device)
        for block in model.image_encoder.blocks:
            block.attn = RelativeAttention(block.attn)
        for part in (model.image_encoder, model.mask_decoder):  # the prompts' coordinates need float32
            part.to(pick_dtype(device, self.precision))
        return model.to(device)

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        return on_network_thread(lambda: self._segment(picture))

    @torch.no_grad()
    def _segment(self, picture: np.ndarray) -> np.ndarray:
        height, width = picture.shape[:2]
        long_side = max(height, width)
        mask_size = round(MASK_SIDE * height / long_side), round(MASK_SIDE * width / long_side)
        found = self._find_masks(self._embed(picture, mask_size), mask_size)
        # Smaller masks are painted over larger ones, so that an object stays apart from what surrounds it.
        found.sort(key=lambda logits: int((logits > 0).sum()), reverse=True)
        labels = np.zeros((height, width), np.int16)
        for label, logits in enumerate(found, start=1):
            enlarged = F.interpolate(logits[None, None], (height, width), mode="bilinear")[0, 0]
            labels[(enlarged > 0).cpu().numpy()] = label
        return labels

    def _embed(self, picture: np.ndarray, mask_size: Size) -> Tensor:
        """The picture's (1, 256, 64, 64) embedding.

        SAM pads the picture to a square. Leaving those tokens out is faster, but finds fewer objects.
        """
        pixels = torch.tensor(np.atleast_3d(picture), device=self.model.device).permute(2, 0, 1)
        input_size = MASK_STRIDE * mask_size[0], MASK_STRIDE * mask_size[1]
        pixels = self.model.preprocess(resize(pixels.expand(1, 3, -1, -1), input_size))
        return self.model.image_encoder(pixels.to(pick_dtype(pixels.device, self.precision)))

    def _find_masks(self, embedding: Tensor, mask_size: Size) -> list[Tensor]:
        """The logits of distinct masks, each of ``mask_size``."""
        # However early a Sobol sequence is cut off, it covers the picture evenly.
        sobol = torch.quasirandom.SobolEngine(dimension=2, scramble=True, seed=0)
        waiting = (sobol.draw(CANDIDATE_PROMPTS) * torch.tensor(mask_size)).long().to(embedding.device)
        covered = torch.zeros(mask_size, dtype=torch.bool, device=embedding.device)
        found: list[Tensor] = []
        for _ in range(0, self.max_prompts, PROMPTS_AT_ONCE):
            rows, columns = waiting.unbind(1)
            waiting = waiting[~covered[rows, columns]]
            if len(waiting) == 0:
                break
            prompts = waiting[:PROMPTS_AT_ONCE]
            waiting = waiting[PROMPTS_AT_ONCE:]
            for logits in self._decode(embedding, prompts, mask_size):
                mask = logits > 0
                if any(_iou(mask, earlier > 0) > DUPLICATE_IOU for earlier in found):
                    continue
                found.append(logits)
                if mask.float().mean() < LARGE_MASK_SHARE:
                    covered |= mask
        return found

    def _decode(self, embedding: Tensor, prompts: Tensor, mask_size: Size) -> Tensor:
        """The good masks of (N, 2) row and column prompts, as (M, *mask_size) logits, best first."""
        cell_centre = (MASK_STRIDE - 1) / 2
        input_xy = prompts.flip(1)[:, None] * MASK_STRIDE + cell_centre
        is_foreground = torch.ones_like(prompts[:, :1])
        point_tokens, no_mask = self.model.prompt_encoder(points=(input_xy, is_foreground), boxes=None, masks=None)
        # One channels-last map serves all prompts, so that the decoder's tokens are contiguous.
        positions = self.model.prompt_encoder.get_dense_pe().to(embedding, memory_format=torch.channels_last)
        no_mask = no_mask[:1].to(embedding, memory_format=torch.channels_last)
        logits, quality = self.model.mask_decoder(
            embedding, positions, point_tokens.to(embedding), no_mask, multimask_output=True
        )
        height, width = mask_size
        logits = logits[..., :height, :width].flatten(0, 1).float()
        quality = quality.flatten().float()

        inner_area = (logits > STABILITY_MARGIN).sum((1, 2))
        outer_area = (logits > -STABILITY_MARGIN).sum((1, 2))
        stability = inner_area / outer_area.clamp_min(1)
        good = (quality > self.min_iou) & (stability > self.min_stability)
        best_first = quality[good].argsort(descending=True)
        return logits[good][best_first]


def _iou(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of two boolean masks."""
    return (first & second).sum() / (first | second).sum().clamp_min(1)
