"""What a structured-light camera misses, how data sets fill that in, and its noise.

Maps are (B, 1, H, W). A range is drawn from afresh for each image, and lengths are in pixels.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.synthesis.fields import log_uniform, patchy_field, smooth_field, uniform
from depthsuite.completion.synthesis.filters import warp, window_minimum
from depthsuite.nn.resizing import blur

EDGE_RATIO = 1.08  # of the depths on the two sides of an edge
THIN_RADIUS = 1  # a thing is thin if a window of this radius does not fit inside it
SHADOW_RADIUS = 2
SHADOW_SHIFT_RANGE = (0, 5)
# Each is lost where a random value of unit variance is above its threshold.
THIN_THRESHOLD_RANGE = (-1.5, 0.5)
SHADOW_THRESHOLD_RANGE = (-1, 1)
PATCH_THRESHOLD_RANGE = (1.5, 3)

GREY_LEVELS = 4  # inpainting spreads depth among pixels of about the same level
GREY_WIDTH = 0.7  # the deviation of a level, in units of the photo's own
INPAINTING_BLURS = {4: 1.0, 16: 0.05}  # size: weight
LEAST_SUPPORT = 1e-5  # a pixel with less weight of known depth around it keeps its true depth

RANGE_NOISE_RANGE = (0.001, 0.008)  # in log depth, at the typical depth
NOISE_WAVELENGTH = 3
LARGEST_NOISE_GROWTH = 3


def lose_and_inpaint(depth: Tensor, batch: Batch) -> Tensor:
    """Depth in which what the camera misses is filled in from around it, guided by the photo. Holes stay."""
    valid = depth > 0
    lost = _lost_pixels(depth, batch) & valid
    filled, support = _inpaint(depth, valid & ~lost, batch["image"])
    return torch.where(lost & (support > LEAST_SUPPORT), filled, depth)


def add_range_noise(depth: Tensor) -> Tensor:
    """Noise that is even in disparity, so that its share of the depth grows with the depth."""
    growth = (depth / typical_depth(depth)).clamp_max(LARGEST_NOISE_GROWTH)
    noise = log_uniform(depth, *RANGE_NOISE_RANGE) * smooth_field(depth, NOISE_WAVELENGTH)
    return depth * (growth * noise).exp()


def _lost_pixels(depth: Tensor, batch: Batch) -> Tensor:
    """True on some thin things, in the shadows that objects cast on the background, and in patches of objects."""
    without_thin = window_minimum(-window_minimum(-depth, THIN_RADIUS), THIN_RADIUS)
    thin = without_thin > EDGE_RATIO * depth
    occluder = warp(window_minimum(depth, SHADOW_RADIUS), pixels=uniform(depth, *SHADOW_SHIFT_RANGE))
    shadow = depth > EDGE_RATIO * occluder
    darkness = patchy_field(depth, batch, wavelength=16)
    unreliability = smooth_field(depth, wavelength=40)
    return (
        (thin & (unreliability > uniform(depth, *THIN_THRESHOLD_RANGE)))
        | (shadow & (unreliability > uniform(depth, *SHADOW_THRESHOLD_RANGE)))
        | (darkness > uniform(depth, *PATCH_THRESHOLD_RANGE))
    )


def _inpaint(depth: Tensor, known: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of the known depth that is close by and of a like grey, and the weight that went into it."""
    grey = image.float().mean(1, keepdim=True)
    grey = (grey - grey.mean((2, 3), keepdim=True)) / (grey.std((2, 3), keepdim=True, correction=0) + 1)
    levels = torch.linspace(-1.5, 1.5, GREY_LEVELS, device=grey.device).view(1, -1, 1, 1)
    membership = (-0.5 * ((grey - levels) / GREY_WIDTH).square()).softmax(1)
    weights = membership * known
    # The sums are smooth, so they are spread at half size.
    sums = F.avg_pool2d(torch.cat([weights * depth, weights], 1), 2, ceil_mode=True)
    sums = sums.contiguous(memory_format=torch.channels_last)
    spread = torch.stack([weight * blur(sums, size // 2) for size, weight in INPAINTING_BLURS.items()]).sum(0)
    spread = F.interpolate(spread, scale_factor=2)[..., : depth.shape[-2], : depth.shape[-1]]
    total, support = ((membership * part).sum(1, keepdim=True) for part in spread.chunk(2, 1))
    return total / support.clamp_min(LEAST_SUPPORT), support
