"""The interface of everything that completes depth, and the plain encoder-decoder."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from depthsuite.batches import Batch, Completion
from depthsuite.checkpoints import Network
from depthsuite.completion.alignment import typical_depth
from depthsuite.completion.unet import UNet
from depthsuite.errors import InputError
from depthsuite.hardware import full_precision
from depthsuite.resizing import imagenet_normalise


class Refiner(Network):
    """A trained network or a training-free baseline."""

    needs_prior: ClassVar[bool] = True
    needs_segments: ClassVar[bool] = False

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor, segments: Tensor | None = None) -> Completion:
        """Complete ``sparse``. Shapes and units are those of ``depthsuite.batches.Batch``."""
        raise NotImplementedError


def complete_batch(refiner: Refiner, batch: Batch) -> Completion:
    """Run ``refiner`` in float32, as ``Completer`` does, after checking that it has its inputs."""
    name, sparse = type(refiner).__name__, batch["sparse"]
    if refiner.needs_prior and "prior" not in batch:
        raise InputError(f"{name} needs a prior. Set --data.prior, for example to compact.")
    if refiner.needs_segments and "segments" not in batch:
        raise InputError(f"{name} needs segments. Set --data.segmenter to GraphSegmenter.")
    # A frame with no truth either is skipped by the metrics instead.
    wanted = (batch["depth"] > 0).flatten(1).any(1) if "depth" in batch else True
    for index in torch.nonzero(~(sparse > 0).flatten(1).any(1) & wanted).flatten().tolist():
        raise InputError(f"The frame '{batch['name'][index]}' has no points. Remove it, or use a denser --data.points.")
    with full_precision(sparse):
        return refiner(batch["image"], batch.get("prior", sparse), sparse, batch.get("segments"))


class PlainRefiner(Refiner):
    """A U-Net from the photo, the unaligned prior and the points straight to log depth.

    Args:
        widths: Channels at full size and at each halving.
    """

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 96, 128)) -> None:
        super().__init__(widths=list(widths))
        self.unet = UNet(6, widths)
        self.log_depth = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor, segments: Tensor | None = None) -> Completion:
        unit, valid = typical_depth(sparse), sparse > 0
        points = torch.where(valid, sparse / unit, 1).log()
        inputs = [imagenet_normalise(image), unit_range(prior), points, valid.float()]
        features = self.unet(torch.cat(inputs, 1))
        with full_precision(sparse):
            return Completion(self.log_depth(features.float()).clamp(-9, 9).exp() * unit)


def unit_range(values: Tensor) -> Tensor:
    """Each (B, 1, H, W) image min-max normalised; a constant one becomes 0."""
    low, high = values.amin((1, 2, 3), keepdim=True), values.amax((1, 2, 3), keepdim=True)
    return (values - low) / (high - low).clamp_min(1e-20)
