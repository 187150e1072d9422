"""The DPT decoder of Depth Anything V2, shared by SeeGroup and the compact prior."""

from collections.abc import Callable, Sequence
from typing import cast

import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.nn.folding import Layer, fold_up


def upsample(features: Tensor, size: Sequence[int]) -> Tensor:
    """Resize (B, C, h, w) features to ``size`` (height, width): bilinear, with the corners aligned."""
    if features.shape[-2:] == tuple(size):
        return features
    return F.interpolate(features, tuple(size), mode="bilinear", align_corners=True)


class Reassemble(nn.Module):
    """Turns four (B, token_width, h, w) token maps into a pyramid of ``shared_width`` channels.

    Its levels are 4, 2, 1 and 1/2 times the size of the token maps.
    """

    def __init__(self, token_width: int, widths: Sequence[int], shared_width: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(nn.Conv2d(token_width, width, 1) for width in widths)
        self.resize = nn.ModuleList(
            [
                nn.ConvTranspose2d(widths[0], widths[0], 4, stride=4),
                nn.ConvTranspose2d(widths[1], widths[1], 2, stride=2),
                nn.Identity(),
                nn.Conv2d(widths[3], widths[3], 3, stride=2, padding=1),
            ]
        )
        self.share = nn.ModuleList(nn.Conv2d(width, shared_width, 3, padding=1, bias=False) for width in widths)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return self.folded()(maps)

    def folded(self) -> Callable[[list[Tensor]], list[Tensor]]:
        """``forward`` with the current weights, for a caller that needs it several times."""
        resamplers: list[Layer] = []
        for resize, share in zip(self.resize, self.share, strict=True):
            if isinstance(resize, nn.ConvTranspose2d):
                resamplers.append(fold_up(resize, cast(nn.Conv2d, share)))
            else:
                resamplers.append(nn.Sequential(resize, share))

        def reassemble(maps: list[Tensor]) -> list[Tensor]:
            levels = zip(maps, self.project, resamplers, strict=True)
            return [resample(project(tokens)) for tokens, project, resample in levels]

        return reassemble


class ResidualUnit(nn.Module):
    """Two 3x3 convolutions, each after a ReLU, added to their (B, width, H, W) input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 3, padding=1)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return self.conv2(self.conv1(features.relu()).relu_()).add_(features)


class Fusion(nn.Module):
    """Fuses a pyramid coarse to fine, into one map at its finest level's size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(ResidualUnit(width) for _ in range(3))
        self.refine = nn.ModuleList(ResidualUnit(width) for _ in range(4))
        self.mix = nn.ModuleList(nn.Conv2d(width, width, 1) for _ in range(4))

    def forward(self, pyramid: list[Tensor]) -> Tensor:
        # A 1x1 conv commutes with bilinear upsampling, so it runs first, on a quarter of the pixels.
        path = self.mix[3](self.refine[3](pyramid[3]))
        for level in (2, 1, 0):
            lateral = self.lateral[level](pyramid[level])
            path = lateral.add_(upsample(path, lateral.shape[-2:]))
            path = self.mix[level](self.refine[level](path))
        return path
