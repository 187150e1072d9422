"""The plain encoder-decoder, which stands in for the paper's unpublished network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.fitting.local_fit import MAX_LOG_DEPTH
from depthsuite.completion.refiner import Refiner
from depthsuite.nn.resizing import imagenet_normalise, unit_range
from depthsuite.nn.unet import UNet
from depthsuite.runtime.hardware import full_precision

INPUT_CHANNELS = 6  # red, green, blue, the prior, the points' log depth, and their mask


class PlainRefiner(Refiner):
    """A U-Net from the photo, the unaligned prior and the points straight to log depth.

    Args:
        widths: Channels at full size and at each halving.
    """

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 96, 128)) -> None:
        super().__init__()
        self.unet = UNet(INPUT_CHANNELS, widths)
        self.log_depth = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        unit = typical_depth(sparse)
        valid = sparse > 0
        log_points = torch.where(valid, sparse / unit, 1).log()
        inputs = [imagenet_normalise(image), unit_range(prior), log_points, valid.float()]
        features = self.unet(torch.cat(inputs, 1))
        with full_precision(sparse):
            log_depth = self.log_depth(features.float()).clamp(-MAX_LOG_DEPTH, MAX_LOG_DEPTH)
            return Completion(log_depth.exp() * unit)
