"""Fills holes of any size with the planes around them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.nn.resizing import size_of

FALLOFF = 0.1  # the weight of each level of the pyramid, beside that of the next finer one
SLOPE_RIDGE = 1e-4  # in squared half-widths of the image; flattens a plane that its readings don't decide
DISPARITY_RATIO_RANGE = (0.25, 4)  # how far a plane may extrapolate from the mean of its readings


def fill_with_planes(disparity: Tensor, weight: Tensor) -> Tensor:
    """At each pixel, the value of the plane that best fits the readings near it, in time linear in the pixels.

    Args:
        disparity: (B, 1, H, W), positive.
        weight: Of each pixel's reading, in the same shape. Each image needs one above 0.
    """
    height, width = size_of(disparity)
    x = torch.linspace(-1, 1, width, device=disparity.device).expand_as(disparity)
    y = torch.linspace(-height / width, height / width, height, device=disparity.device)[:, None].expand_as(x)
    d = disparity
    products = torch.cat([torch.ones_like(d), x, y, d, x * x, x * y, y * y, x * d, y * d], 1)
    sums = _spread(weight * products)
    mean_x, mean_y, mean_d, xx, xy, yy, xd, yd = (sums[:, 1:] / sums[:, :1]).split(1, 1)

    variance_x = xx - mean_x * mean_x + SLOPE_RIDGE
    variance_y = yy - mean_y * mean_y + SLOPE_RIDGE
    cov_xy = xy - mean_x * mean_y
    cov_xd = xd - mean_x * mean_d
    cov_yd = yd - mean_y * mean_d
    determinant = variance_x * variance_y - cov_xy * cov_xy
    slope_x = (variance_y * cov_xd - cov_xy * cov_yd) / determinant
    slope_y = (variance_x * cov_yd - cov_xy * cov_xd) / determinant
    change = slope_x * (x - mean_x) + slope_y * (y - mean_y)
    return mean_d * (1 + change / mean_d).clamp(*DISPARITY_RATIO_RANGE)


def _spread(values: Tensor) -> Tensor:
    """A blur of a (B, C, H, W) map whose kernel falls steeply, yet reaches every pixel."""
    pyramid = [values.contiguous(memory_format=torch.channels_last)]
    while max(size_of(pyramid[-1])) > 1:
        pyramid.append(F.avg_pool2d(pyramid[-1], 2, ceil_mode=True))
    total = pyramid.pop()
    for level in reversed(pyramid):
        height, width = size_of(level)
        total = level + FALLOFF * F.interpolate(total, scale_factor=2, mode="bilinear")[..., :height, :width]
    return total.contiguous()
