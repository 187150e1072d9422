"""Stage 1's random part: dense pseudo ground truth from a prior and its segments."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.synthesis.fields import (
    chance,
    layered_field,
    log_uniform,
    per_segment,
    uniform,
)
from depthsuite.errors import InputError
from depthsuite.nn.resizing import unit_range
from depthsuite.runtime.specs import Configurable

MAX_SEGMENTS = 4096  # labels wrap around past this, so that no step waits on the device for their count
# Relative disparity has an unknown shift. Added to a map in 0..1, these make the far end 11 to 2 times the near one.
DISPARITY_SHIFT_RANGE = (0.1, 1.0)
STRENGTH_RANGE = (0.2, 1)  # each image's share of ``scale``, and of ``distortion``
DISTORTION_OCTAVES = {96: 1.0, 32: 0.3}  # wavelength in pixels: amplitude
FILL_WINDOW = 5


@dataclass
class PairSynthesizer(Configurable):
    """Rescales each segment at random, to imitate a prior that is right only within objects.

    Args:
        scale: Largest deviation of a segment's log depth.
        stretch: Deviation of the log of the factor on a segment's relief about its mean.
        distortion: Largest deviation of a smooth error in log depth that ignores segments, as
            real priors have. 0 is the paper's synthesis.
        gaps: What pixels in no segment get. ``fill`` is the paper's 5x5 mean; what that does not
            reach stays out of the loss, as every gap does with ``mask``.
        fill_passes: How often the 5x5 mean runs. Each pass closes two pixels from each side.
    """

    scale: float = 0.15
    stretch: float = 0.4
    distortion: float = 0.12
    gaps: Literal["fill", "mask"] = "fill"
    fill_passes: int = 1

    def __call__(self, batch: Batch) -> Tensor:
        """(B, 1, H, W) pseudo depth in no particular unit, 0 where there is none."""
        relative, segments = _source(batch)
        depth = 1 / (unit_range(relative) + log_uniform(relative, *DISPARITY_SHIFT_RANGE))
        mean = _segment_means(depth, segments)
        relief = (depth - mean) * (self.stretch * per_segment(segments)).exp()
        stretched = torch.maximum(mean + relief, depth / 2)  # a strong stretch could take depth below zero

        log_factor = uniform(depth, *STRENGTH_RANGE) * self.scale * per_segment(segments)
        if self.distortion:
            smooth_error = layered_field(depth, DISTORTION_OCTAVES)
            log_factor = log_factor + uniform(depth, *STRENGTH_RANGE) * self.distortion * smooth_error
        depth = torch.where(segments > 0, stretched * log_factor.exp(), 0)

        if self.gaps == "fill":
            for _ in range(self.fill_passes):
                depth = fill_gaps(depth)
        return depth


def fill_gaps(depth: Tensor) -> Tensor:
    """Each zero of a (B, 1, H, W) map takes the mean of the non-zero pixels in its 5x5 window, if there are any."""
    known = depth > 0
    pooled = F.avg_pool2d(torch.cat([depth, known.to(depth)], 1), FILL_WINDOW, stride=1, padding=FILL_WINDOW // 2)
    mean_with_zeros, known_share = pooled.split(1, 1)
    return torch.where(known, depth, mean_with_zeros / known_share.clamp_min(1e-3))


def _segment_means(depth: Tensor, segments: Tensor) -> Tensor:
    """(B, 1, H, W): at each pixel, the mean depth of its segment."""
    labels = segments.flatten(1).long() % MAX_SEGMENTS
    means = depth.new_zeros(len(depth), MAX_SEGMENTS)
    means = means.scatter_reduce(1, labels, depth.flatten(1), "mean", include_self=False)
    return means.gather(1, labels).view_as(depth)


def _source(batch: Batch) -> tuple[Tensor, Tensor]:
    """The map to rescale and its segments: the prior's, the photo's, or either at random."""
    if "image_segments" not in batch:
        if "segments" not in batch:
            raise InputError("Synthetic pairs need segments. Set --data.segmenter to GraphSegmenter.")
        return batch["prior"], batch["segments"]
    grey = batch["image"].float().mean(1, keepdim=True)
    if "segments" not in batch:
        return grey, batch["image_segments"]
    from_image = chance(grey, probability=0.5)
    relative = torch.where(from_image, grey, batch["prior"])
    segments = torch.where(from_image, batch["image_segments"], batch["segments"])
    return relative, segments
