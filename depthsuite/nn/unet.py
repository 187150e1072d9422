"""The encoder-decoder inside both refiners."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.nn.dpt import ResidualUnit


class UNet(nn.Module):
    """Maps (B, inputs, H, W) to (B, widths[0], H, W), halving the size at each further width."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Conv2d(inputs, widths[0], 3, padding=1)
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv2d(fine, coarse, 3, stride=2, padding=1), ResidualUnit(coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(ResidualUnit(width) for width in widths[:-1])

    def forward(self, inputs: Tensor, hint: Tensor | None = None) -> Tensor:
        """``hint`` has the shape of the result, and is added to the first layer's output."""
        first = self.stem(inputs.contiguous(memory_format=torch.channels_last))
        skips = [first if hint is None else first + hint]
        for down in self.down:
            skips.append(down(skips[-1].relu()))
        features = skips.pop()
        for level in reversed(range(len(skips))):
            height, width = skips[level].shape[-2:]
            coarse = F.interpolate(self.narrow[level](features), scale_factor=2, mode="bilinear")
            # An odd side was rounded up on the way down, so doubling it overshoots by a pixel.
            features = self.up[level](skips[level] + coarse[..., :height, :width])
        return features
