"""The input channels of ``GuidedRefiner``. Shapes are as in ``LocalProblem``.

Each channel is scaled and shifted to be of order one. Trained weights depend on these
factors, on the sizes of the blurs, and on the channels' order.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.fitting.blocks import BLOCK, from_blocks
from depthsuite.completion.fitting.cross_validation import leave_one_out_errors
from depthsuite.completion.fitting.local_fit import DISTANCE_SOFTENING, LocalProblem, signed_log
from depthsuite.nn.resizing import blur, halve, high_pass

SCENE_CHANNELS = 24
STATE_CHANNELS = 8
TRUST_CHANNELS = 8

_MEDIAN_NEIGHBOURS = 7
_REGION_BLOCKS = 8  # the side of the region over which errors are averaged


def scene_features(problem: LocalProblem) -> Tensor:
    """(B, SCENE_CHANNELS, 2h, 2w): the photo, the prior's detail, and where points lie and stand out."""
    # Unshuffling keeps the full-size detail, as four channels for each one.
    colour_detail = F.pixel_unshuffle(high_pass(problem.colour, factor=4), 2) * 10
    colour = problem.half_colour * 4 - 2
    fine_prior_detail = F.pixel_unshuffle(signed_log(high_pass(problem.prior, factor=4)), 2)
    coarse_prior_detail = signed_log(high_pass(problem.half_prior, factor=8))

    # An outlier differs from its neighbours both in depth and in how far it is from the prior.
    median_depth = _median_of_neighbours(problem.near_depth)
    median_residual = _median_of_neighbours(problem.near_depth - problem.near_prior)
    depth_deviation = _mean_at_points(problem, signed_log(problem.points - median_depth))
    residual_deviation = _mean_at_points(problem, signed_log(problem.points - problem.prior - median_residual))

    squared_distance = problem.costs["distance"].amin(1, keepdim=True).exp() - DISTANCE_SOFTENING
    squared_pixels_to_nearest = squared_distance * problem.radius.square()
    log_distance = (squared_pixels_to_nearest + 1).log() / 2
    log_radius = problem.radius.log().expand_as(log_distance)
    spacing = from_blocks(torch.cat([log_distance, log_radius], 1)) - 2

    return torch.cat(
        [colour_detail, colour, fine_prior_detail, depth_deviation, residual_deviation, spacing, coarse_prior_detail],
        dim=1,
    )


def state_features(problem: LocalProblem, estimate: Tensor, scatter: Tensor) -> Tensor:
    """(B, STATE_CHANNELS, 2h, 2w): the current estimate's shape, and how it differs from the prior and the points.

    Args:
        estimate, scatter: (B, 1, 2h, 2w), as ``LocalProblem.baseline`` returns them.
    """
    estimate = estimate.detach()
    correction = estimate - problem.half_prior
    log_ratios = [
        high_pass(estimate, factor=2),
        high_pass(estimate, factor=8),
        high_pass(correction, factor=4),
        correction / 4,
        scatter,
    ]
    residual = problem.points - F.interpolate(estimate, scale_factor=2, mode="bilinear")
    residual_at_points = _mean_at_points(problem, signed_log(residual)) * 2
    has_point = problem.measured_share.ceil()
    log_depth = estimate.clamp(-3, 3)
    return torch.cat([signed_log(torch.cat(log_ratios, 1)), residual_at_points, has_point, log_depth], dim=1)


def trust_features(problem: LocalProblem) -> Tensor:
    """(B, TRUST_CHANNELS, h, w): how well the points are predicted, with the prior and without it.

    The errors are those of each block's nearest point, and their size there, nearby and over the whole image.
    """
    errors = signed_log(leave_one_out_errors(problem) * 2)
    size = errors.abs()
    overall = size.mean((2, 3), keepdim=True).expand_as(size)
    return torch.cat([errors, size - 0.5, blur(size, _REGION_BLOCKS) * 2 - 1, overall * 2 - 1], dim=1)


def _median_of_neighbours(values: Tensor) -> Tensor:
    """(B, 1, 4h, 4w) median of (B, K, 1, h, w) values over each block's nearest few points."""
    nearest = values[:, :_MEDIAN_NEIGHBOURS, 0]
    upper_half = nearest.topk(_MEDIAN_NEIGHBOURS // 2 + 1, dim=1).values  # ONNX has no median
    return F.interpolate(upper_half[:, -1:], scale_factor=BLOCK)


def _mean_at_points(problem: LocalProblem, values: Tensor) -> Tensor:
    """Half-size means of a full-size map over the measured pixels; 0 where there are none."""
    # One pixel in four is the smallest share besides zero.
    return halve(torch.where(problem.valid, values, 0)) / problem.measured_share.clamp_min(1 / 4)
