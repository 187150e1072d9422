"""Segment Anything, prompted only where no mask has been found yet."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.segmenters.base import Segmenter
from depthsuite.nn.resizing import resize
from depthsuite.runtime.digests import files_digest
from depthsuite.runtime.hardware import Precision, pick_device, pick_dtype
from depthsuite.runtime.threads import on_network_thread
from depthsuite.weights.hub import model_file

_PROMPTS_AT_ONCE = 4


@dataclass
class SamSegmenter(Segmenter):
    """Prompts come from a grid, coarse first, and one that falls in a known mask is skipped.

    The stock generator decodes all 1,024, and upsamples each mask before it filters them.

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

    @cached_property
    def _file(self) -> Path:
        return model_file(self.weights, "model.safetensors", "To run without SAM, use --data.segmenter GraphSegmenter.")

    def identity(self) -> tuple:
        return *super().identity(), files_digest([self._file])

    @cached_property
    def model(self) -> Any:
        from depthsuite.completion.segmenters.sam_network import RelativeAttention, load_sam

        model, device = load_sam(self._file), pick_device()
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
        # Masks are decoded on a grid a quarter of the 1,024-pixel input.
        grid = round(256 * height / max(height, width)), round(256 * width / max(height, width))
        logits = self._find_masks(self._embed(picture, grid), grid)
        labels = np.zeros((height, width), np.int16)
        # Larger masks go down first, so that an object stays apart from what surrounds it.
        for label, mask in enumerate(sorted(logits, key=lambda mask: -int((mask > 0).sum())), 1):
            labels[(F.interpolate(mask[None, None], (height, width), mode="bilinear") > 0)[0, 0].cpu().numpy()] = label
        return labels

    def _embed(self, picture: np.ndarray, grid: tuple[int, int]) -> Tensor:
        """SAM pads the picture to a square. Leaving those tokens out is faster, but finds fewer objects."""
        pixels = torch.tensor(np.atleast_3d(picture), device=self.model.device).permute(2, 0, 1)
        pixels = self.model.preprocess(resize(pixels.expand(1, 3, -1, -1), (4 * grid[0], 4 * grid[1])))
        return self.model.image_encoder(pixels.to(pick_dtype(pixels.device, self.precision)))

    def _find_masks(self, embedding: Tensor, grid: tuple[int, int]) -> list[Tensor]:
        engine = torch.quasirandom.SobolEngine(2, scramble=True, seed=0)
        waiting = (engine.draw(1024) * torch.tensor(grid)).long().to(embedding.device)
        covered = torch.zeros(grid, dtype=torch.bool, device=embedding.device)
        found: list[Tensor] = []
        for _ in range(0, self.max_prompts, _PROMPTS_AT_ONCE):
            waiting = waiting[~covered[waiting[:, 0], waiting[:, 1]]]
            if not len(waiting):
                break
            prompts, waiting = waiting[:_PROMPTS_AT_ONCE], waiting[_PROMPTS_AT_ONCE:]
            for logits in self._decode(embedding, prompts, grid):
                mask = logits > 0
                if not any(2 * (mask & (old > 0)).sum() > 1.4 * (mask | (old > 0)).sum() for old in found):
                    found.append(logits)
                    # A mask of half the picture may well hide objects that are still to be found.
                    covered |= mask & (mask.float().mean() < 0.5)
        return found

    def _decode(self, embedding: Tensor, prompts: Tensor, grid: tuple[int, int]) -> Tensor:
        """The good masks of (N, 2) row and column prompts, as logits, best first."""
        points = prompts.flip(1)[:, None] * 4 + 1.5, torch.ones_like(prompts[:, :1])
        sparse, dense = self.model.prompt_encoder(points, None, None)
        # One pixel-major map for all prompts, so that the decoder's tokens are contiguous.
        positions, dense = (
            maps[:1].to(embedding, memory_format=torch.channels_last)
            for maps in (self.model.prompt_encoder.get_dense_pe(), dense)
        )
        logits, quality = self.model.mask_decoder(embedding, positions, sparse.to(embedding), dense, True)
        logits, quality = logits[..., : grid[0], : grid[1]].flatten(0, 1).float(), quality.flatten().float()
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp_min(1)
        good = (quality > self.min_iou) & (stability > self.min_stability)
        return logits[good][quality[good].argsort(descending=True)]
