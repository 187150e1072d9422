"""The plain encoder-decoder, which stands in for the paper's unpublished network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.refiner import Refiner
from depthsuite.nn.resizing import imagenet_normalise, unit_range
from depthsuite.nn.unet import UNet
from depthsuite.runtime.hardware import full_precision


class PlainRefiner(Refiner):
    """A U-Net from the photo, the unaligned prior and the points straight to log depth.

    Args:
        widths: Channels at full size and at each halving.
    """

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 96, 128)) -> None:
        super().__init__()
        self.unet = UNet(6, widths)
        self.log_depth = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        unit, valid = typical_depth(sparse), sparse > 0
        points = torch.where(valid, sparse / unit, 1).log()
        inputs = [imagenet_normalise(image), unit_range(prior), points, valid.float()]
        features = self.unet(torch.cat(inputs, 1))
        with full_precision(sparse):
            return Completion(self.log_depth(features.float()).clamp(-9, 9).exp() * unit)
