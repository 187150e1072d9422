"""Stage 1's random part: dense pseudo ground truth from a prior and its segments."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.synthesis.fields import chance, log_uniform, per_segment, smooth_field, uniform
from depthsuite.errors import InputError
from depthsuite.nn.resizing import unit_range
from depthsuite.runtime.specs import Configurable

_LABELS = 4096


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
        # Relative disparity has an unknown shift, which sets the scene's depth range.
        depth = 1 / (unit_range(relative) + log_uniform(relative, 0.1, 1.0))
        labels = segments.flatten(1).long() % _LABELS
        means = depth.new_zeros(len(depth), _LABELS)
        means = means.scatter_reduce(1, labels, depth.flatten(1), "mean", include_self=False)
        mean = means.gather(1, labels).view_as(depth)
        relief = (depth - mean) * (self.stretch * per_segment(segments)).exp()
        log_factor = uniform(depth, 0.2, 1) * self.scale * per_segment(segments)
        if self.distortion:
            wobble = smooth_field(depth, 96) + 0.3 * smooth_field(depth, 32)
            log_factor = log_factor + uniform(depth, 0.2, 1) * self.distortion * wobble
        depth = torch.maximum(mean + relief, depth / 2) * log_factor.exp() * (segments > 0)
        for _ in range(self.fill_passes if self.gaps == "fill" else 0):
            depth = fill_gaps(depth)
        return depth


def fill_gaps(depth: Tensor) -> Tensor:
    """Each zero takes the mean of the non-zero pixels in its 5x5 window, if there are any."""
    total, count = F.avg_pool2d(torch.cat([depth, (depth > 0).to(depth)], 1), 5, 1, 2).split(1, 1)
    return torch.where(depth > 0, depth, total / count.clamp_min(1e-3))


def hold_out_points(measured: Tensor) -> tuple[Tensor, Tensor]:
    """Split real points into an input and a target: some at random, and some in whole patches."""
    hidden = (torch.rand_like(measured) < uniform(measured, 0.1, 0.5)) | (smooth_field(measured, 16) > 0.8)
    return measured * ~hidden, measured * hidden


def _source(batch: Batch) -> tuple[Tensor, Tensor]:
    """The map to rescale and its segments: the prior's, the photo's, or either at random."""
    if "image_segments" not in batch:
        if "segments" not in batch:
            raise InputError("Synthetic pairs need segments. Set --data.segmenter to GraphSegmenter.")
        return batch["prior"], batch["segments"]
    grey = batch["image"].float().mean(1, keepdim=True)
    if "segments" not in batch:
        return grey, batch["image_segments"]
    from_image = chance(grey, 0.5)
    return (
        torch.where(from_image, grey, batch["prior"]),
        torch.where(from_image, batch["image_segments"], batch["segments"]),
    )
