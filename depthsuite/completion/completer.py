"""Dense depth from a photo and sparse points, with no Trainer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from depthsuite.batches import Completion
from depthsuite.completion.guided import GuidedRefiner
from depthsuite.completion.priors import DEFAULT_PRIOR, Prior, make_prior
from depthsuite.completion.refiner import PlainRefiner
from depthsuite.errors import InputError
from depthsuite.files.depth import as_depth
from depthsuite.files.images import as_photo
from depthsuite.hardware import Precision, pick_device
from depthsuite.networks import open_weights
from depthsuite.resizing import Size, check_same_view, resize, resize_sparse, size_of

# No prior resolves more than this, so a larger photo is completed at this size and enlarged.
WORKING_PIXELS = 500_000


def working_size(size: Size) -> Size:
    shrink = min(math.sqrt(WORKING_PIXELS / (size[0] * size[1])), 1)
    return round(size[0] * shrink), round(size[1] * shrink)


def shrink_photo(photo: np.ndarray) -> np.ndarray:
    """A uint8 (H, W, 3) photo at its working size."""
    height, width = working_size(photo.shape[:2])
    return (
        photo
        if photo.shape[:2] == (height, width)
        else cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)
    )


@dataclass(frozen=True)
class CompletedDepth:
    """Float32 (H, W) maps at the photo's size, in the unit of the points.

    Attributes:
        depth: Finite and positive everywhere.
        uncertainty: The expected absolute error; None for a refiner that predicts none.
    """

    depth: np.ndarray
    uncertainty: np.ndarray | None


class Completer:
    """``Completer(prior="compact")(image, sparse).depth`` fills in a sparse depth map.

    Args:
        prior: A name, hub id or folder, or a ``Prior``. By default the one that ``ckpt_path`` was
            trained with, and without a checkpoint, Depth Anything V2 Small.
        ckpt_path: A refiner's checkpoint; by default the shipped one.
        device: By default CUDA, if there is one.
        precision: Of the prior; ``auto`` is bfloat16 where the hardware has it.
        compile: Run the prior and the refiner as one ``torch.compile`` graph, which a GPU replays
            as a CUDA graph. The first call at each size then takes minutes.
    """

    def __init__(
        self,
        prior: str | Prior | None = None,
        ckpt_path: str | Path | None = None,
        device: str | None = None,
        precision: Precision = "auto",
        compile: bool = False,
    ) -> None:
        self.device = pick_device(device)
        checkpoint = open_weights(ckpt_path or "refiner")
        self.refiner = checkpoint.build(GuidedRefiner, PlainRefiner).to(self.device)
        prior = prior or (ckpt_path and checkpoint.header.get("prior")) or DEFAULT_PRIOR
        self.prior = prior if isinstance(prior, Prior) else make_prior(prior, str(self.device), precision)
        self._infer: Callable[[Tensor, Tensor, str | None], Completion] = self._both_stages
        if compile and self.prior.traceable:
            self.prior.load()
            graph = torch.compile(self._both_stages, mode="reduce-overhead", dynamic=False)
            self._infer = lambda pixels, points, name: graph(pixels, points, None)  # a new name would recompile
        elif compile:
            self.refiner.compile(mode="reduce-overhead", dynamic=False)

    def _both_stages(self, pixels: Tensor, points: Tensor, name: str | None) -> Completion:
        return self.refiner(pixels, self.prior(pixels, name), points)

    @torch.no_grad()
    def __call__(
        self, image: np.ndarray, sparse: np.ndarray, keep_measured: bool = False, name: str | None = None
    ) -> CompletedDepth:
        """Complete one frame.

        Args:
            image: uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too.
            sparse: (h, w) depth in any unit, at any resolution of the same view. Missing values
                are 0, negative, NaN or infinite.
            keep_measured: Copy the measured pixels into the result exactly.
            name: The frame's name, for a prior that is a folder of maps.
        """
        photo, measured = (as_photo(np.asarray(image)), torch.from_numpy(as_depth(np.asarray(sparse))))
        size = photo.shape[0], photo.shape[1]
        check_same_view(size, size_of(measured), "The depth")
        if not measured.any():
            raise InputError("The sparse depth has no points: no value is positive and finite. Give at least one.")
        photo = shrink_photo(photo)
        points = resize_sparse(measured, photo.shape[:2]).to(self.device)[None, None]
        pixels = torch.from_numpy(photo).to(self.device).permute(2, 0, 1)[None]
        depth, uncertainty = self._infer(pixels, points, name)

        def enlarge(values: Tensor) -> Tensor:
            return resize(values, size)[0, 0].cpu()

        depth = enlarge(depth)
        if not depth.isfinite().all():
            raise InputError(
                "The result is not finite. Check the prior's and the refiner's weights, and the depth's range."
            )
        if keep_measured:
            measured = resize_sparse(measured, size)
            depth = torch.where(measured > 0, measured, depth)
        return CompletedDepth(depth.numpy(), None if uncertainty is None else enlarge(uncertainty).numpy())
