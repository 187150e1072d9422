"""Affine fits of a relative disparity map to sparse points.

Maps are (B, 1, H, W). Disparities are in units of 1 / ``typical_depth``, so they are near 1.
"""

import torch
from torch import Tensor

from depthsuite.nn.losses import masked_mean

ROBUST_PASSES = 4
FAR_DISPARITY = 0.3  # in the first pass, a farther point weighs no more than one at this disparity
SLOPE_RIDGE = 1e-7  # matters only where the prior is the same at every point
LEAST_PRIOR_MEAN = 0.05  # as a share of the prior's largest value; a smaller one is too noisy to divide by
LEAST_SLOPE = 0.01  # as a share of the slope of a fit without a shift
LEAST_MEAN_DISPARITY = 1e-3  # stands in for the points of an image that has none
LINEAR_RANGE = 3  # the fit is used as it is up to this many times the farthest point's depth
SEGMENT_RIDGE = 0.003  # holds a segment with one or two points to the global slope


def typical_depth(sparse: Tensor) -> Tensor:
    """(B, 1, 1, 1) geometric mean of the points; dividing by it removes their unit."""
    valid = sparse > 0
    return masked_mean(torch.where(valid, sparse, 1).log(), valid).exp().view(-1, 1, 1, 1)


def align_globally(prior: Tensor, sparse: Tensor) -> Tensor:
    """Depth from one robust fit, 1 / z = slope * prior + shift, for each (B, 1, H, W) image.

    The fit is iteratively reweighted least squares, with Cauchy weights on the relative error.
    The result is finite and positive, in the points' unit, and keeps the prior's order.
    """
    unit = typical_depth(sparse)
    valid = sparse > 0
    target = unit / torch.where(valid, sparse, unit)
    prior = prior / prior.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-20)

    count = _image_sum(valid).clamp_min(1)
    weight = valid / target.clamp_min(FAR_DISPARITY)
    for _ in range(ROBUST_PASSES):
        weight = weight / _image_sum(weight).clamp_min(1e-20)
        prior_mean = _image_sum(weight * prior)
        target_mean = _image_sum(weight * target)
        centred = prior - prior_mean
        weighted = weight * centred
        covariance = _image_sum(weighted * target)
        variance = _image_sum(weighted * centred)
        fit = _slope(covariance, variance, prior_mean, target_mean) * centred + target_mean

        # Errors are relative to fit + target, so that near and far points count alike.
        squared_sum = (fit.relu() + target).square()
        squared_error = (fit - target).square() / squared_sum
        mean_error = _image_sum(squared_error.sqrt() * valid) / count
        squared_scale = mean_error.square() + 1e-12
        weight = valid / (squared_sum * (1 + squared_error / (2 * squared_scale)))

    disparities = torch.where(valid, target, target_mean.clamp_min(LEAST_MEAN_DISPARITY))
    farthest_disparity = disparities.amin((1, 2, 3), keepdim=True)
    return unit / _keep_positive(fit, knee=farthest_disparity / LINEAR_RANGE)


def align_segments(prior: Tensor, sparse: Tensor, segments: Tensor) -> Tensor:
    """(B, 1, H, W) depth in the points' unit, from one affine fit in disparity for each segment.

    Pixels in no segment (label 0), and segments without a point, keep the global fit.
    """
    unit = typical_depth(sparse)
    global_fit = (unit / align_globally(prior, sparse)).flatten(1)
    labels = segments.flatten(1).long()
    valid = (sparse > 0).flatten(1)
    target = torch.where(sparse > 0, unit / sparse, 0).flatten(1)
    zero_per_label = global_fit.new_zeros(len(labels), int(labels.max()) + 1)

    def segment_sum(values: Tensor) -> Tensor:
        """At each pixel, the sum of ``values`` over the points of that pixel's segment."""
        return zero_per_label.scatter_add(1, labels, torch.where(valid, values, 0)).gather(1, labels)

    count = segment_sum(torch.ones_like(global_fit))
    global_mean = segment_sum(global_fit) / count.clamp_min(1)
    target_mean = segment_sum(target) / count.clamp_min(1)
    centred = global_fit - global_mean
    ridge = SEGMENT_RIDGE * global_mean.square() + 1e-12
    slope = (segment_sum(centred * target) + ridge) / (segment_sum(centred.square()) + ridge)
    # The floor keeps a pixel within twice the depth of its segment's points.
    segment_fit = torch.maximum(slope * centred + target_mean, target_mean / 2)
    has_own_fit = (count > 0) & (labels > 0)
    return unit / torch.where(has_own_fit, segment_fit, global_fit).view_as(sparse)


def _image_sum(values: Tensor) -> Tensor:
    return values.sum((1, 2, 3), keepdim=True)


def _slope(covariance: Tensor, variance: Tensor, prior_mean: Tensor, target_mean: Tensor) -> Tensor:
    """The least-squares slope, kept positive. Where the points can't decide it, that of a fit without a shift."""
    without_shift = target_mean / prior_mean.abs().clamp_min(LEAST_PRIOR_MEAN)
    slope = (covariance + SLOPE_RIDGE * without_shift) / (variance + SLOPE_RIDGE)
    return torch.maximum(slope, LEAST_SLOPE * without_shift)


def _keep_positive(disparity: Tensor, knee: Tensor) -> Tensor:
    """Unchanged above ``knee``; below it, falls smoothly towards half of it."""
    shortfall = (knee - disparity).relu()
    return torch.maximum(disparity, knee / 2 * (1 + 1 / (1 + 2 * shortfall / knee)))
