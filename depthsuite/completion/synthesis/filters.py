"""Blurs, warps and window extremes of (B, 1, H, W) maps. Lengths are in pixels."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.synthesis.fields import layered_field, smooth_field, uniform

EDGE_STEP = 0.04  # the least relative change of depth that counts as an edge
FLOW_OCTAVES = {48: 0.6, 6: 0.4}  # wavelength: amplitude, on top of a constant shift of up to 1


def window_minimum(values: Tensor, radius: int) -> Tensor:
    """The least value within ``radius``, one axis at a time: ``max_pool2d`` is far slower on a CPU."""
    height, width = values.shape[-2:]
    values = F.pad(values, (radius,) * 4, mode="replicate")
    for axis, length in ((2, height), (3, width)):
        values = reduce(torch.minimum, (values.narrow(axis, tap, length) for tap in range(2 * radius + 1)))
    return values


def gaussian_blur(values: Tensor, deviation: Tensor, radius: int) -> Tensor:
    """Blur each image by its own (B, 1, 1, 1) deviation."""
    taps = torch.arange(-radius, radius + 1, device=values.device)
    kernel = (-0.5 * (taps / deviation).square()).softmax(-1)
    # As the channels of one image, each can have a kernel of its own.
    as_channels = F.pad(values, (radius,) * 4, mode="replicate").transpose(0, 1)
    along_rows = F.conv2d(as_channels, kernel, groups=len(values))
    return F.conv2d(along_rows, kernel.mT, groups=len(values)).transpose(0, 1)


def warp(values: Tensor, pixels: Tensor) -> Tensor:
    """Shift each image by a smooth random flow of about ``pixels`` (B, 1, 1, 1), without blending values."""
    height, width = values.shape[-2:]
    columns = torch.arange(width, device=values.device)[None, :] + 0.5
    rows = torch.arange(height, device=values.device)[:, None] + 0.5
    columns = columns + pixels * _random_shift(values)
    rows = rows + pixels * _random_shift(values)
    grid = torch.stack([columns[:, 0] * 2 / width - 1, rows[:, 0] * 2 / height - 1], -1)  # from -1 to 1
    return F.grid_sample(values, grid, mode="nearest", padding_mode="border", align_corners=False)


def misalign_edges(depth: Tensor, shift_range: tuple[float, float], threshold_range: tuple[float, float]) -> Tensor:
    """Depth whose edges are shifted against the photo. Holes stay as they are.

    Near objects grow by a pixel where a field of unit variance is above the threshold.
    """
    warped = warp(depth, pixels=uniform(depth, *shift_range))
    holes_as_far = warped.masked_fill(warped <= 0, torch.inf)
    fattened = window_minimum(holes_as_far, radius=1)
    fatten_here = smooth_field(depth, wavelength=32) > uniform(depth, *threshold_range)
    moved = torch.where(fatten_here, fattened, warped)
    # Only across edges: on a smooth surface the warp would just add steps.
    both_known = (moved > 0) & moved.isfinite() & (depth > 0)
    at_edge = both_known & ((moved - depth).abs() > EDGE_STEP * depth)
    return torch.where(at_edge, moved, depth)


def _random_shift(like: Tensor) -> Tensor:
    """One component of a flow, of about unit size."""
    return layered_field(like, FLOW_OCTAVES, offset=uniform(like, -1, 1))
