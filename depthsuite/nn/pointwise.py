"""Between the layout that convolutions are fast in, channels last, and the one that arithmetic is fast in."""

import torch
from torch import Tensor, nn


def join_channels(features: Tensor, further: Tensor) -> Tensor:
    """Two (B, C, H, W) maps as one, channels last and of the first one's type."""
    maps = [values.to(features.dtype, memory_format=torch.channels_last) for values in (features, further)]
    return torch.cat(maps, 1)


def convolve_pixels(layer: nn.Conv2d, pixels: Tensor) -> Tensor:
    """A 1x1 convolution of (B, ..., C) pixels, as a contiguous float32 (B, outputs, ...) tensor.

    The product transposes them for free, where a copy would cost more than the convolution.
    """
    assert layer.bias is not None
    weight = layer.weight.flatten(1).expand(len(pixels), -1, -1)
    outputs = torch.baddbmm(layer.bias[:, None], weight, pixels.flatten(1, -2).mT)
    return outputs.float().unflatten(2, pixels.shape[1:-1])
