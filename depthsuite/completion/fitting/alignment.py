"""Affine fits of a relative disparity map to sparse points."""

import torch
from torch import Tensor

from depthsuite.nn.losses import masked_mean

ROBUST_PASSES = 4


def typical_depth(sparse: Tensor) -> Tensor:
    """(B, 1, 1, 1) geometric mean of the points; dividing by it removes their unit."""
    valid = sparse > 0
    return masked_mean(torch.where(valid, sparse, 1).log(), valid).exp().view(-1, 1, 1, 1)


def align_globally(prior: Tensor, sparse: Tensor) -> Tensor:
    """Depth from one robust fit, 1 / z = a * prior + b, for each (B, 1, H, W) image.

    The result is finite and positive, in the points' unit, and keeps the prior's order.
    """
    unit, valid = typical_depth(sparse), sparse > 0
    target = unit / torch.where(valid, sparse, unit)
    prior = prior / prior.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-20)

    def total(values: Tensor) -> Tensor:
        return values.sum((1, 2, 3), keepdim=True)

    count = total(valid).clamp_min(1)
    weight = valid / target.clamp_min(0.3)
    for _ in range(ROBUST_PASSES):
        weight = weight / total(weight).clamp_min(1e-20)
        prior_mean, target_mean = total(weight * prior), total(weight * target)
        centred = prior - prior_mean
        weighted = weight * centred
        slope = _slope(total(weighted * target), total(weighted * centred), prior_mean, target_mean)
        fit = slope * centred + target_mean
        size = (fit.relu() + target).square()
        error = (fit - target).square() / size
        spread = (total(error.sqrt() * valid) / count).square() + 1e-12
        weight = valid / (size * (1 + error / (2 * spread)))
    least = torch.where(valid, target, target_mean.clamp_min(1e-3)).amin((1, 2, 3), keepdim=True)
    return unit / _keep_positive(fit, least / 3)


def align_segments(prior: Tensor, sparse: Tensor, segments: Tensor) -> Tensor:
    """One fit for each segment. Gaps, and segments without a point, keep the global fit."""
    unit = typical_depth(sparse)
    coarse = (unit / align_globally(prior, sparse)).flatten(1)
    labels, valid = segments.flatten(1).long(), (sparse > 0).flatten(1)
    target = torch.where(sparse > 0, unit / sparse, 0).flatten(1)
    empty = coarse.new_zeros(len(labels), int(labels.max()) + 1)

    def total(values: Tensor) -> Tensor:
        return empty.scatter_add(1, labels, values * valid).gather(1, labels)

    count = total(torch.ones_like(coarse))
    coarse_mean, target_mean = (total(values) / count.clamp_min(1) for values in (coarse, target))
    centred = coarse - coarse_mean
    # The ridge holds a segment with one or two points to the global slope.
    ridge = 0.003 * coarse_mean.square() + 1e-12
    slope = (total(centred * target) + ridge) / (total(centred.square()) + ridge)
    fit = torch.maximum(slope * centred + target_mean, target_mean / 2)
    return unit / torch.where((count > 0) & (labels > 0), fit, coarse).view_as(sparse)


def _slope(covariance: Tensor, variance: Tensor, prior_mean: Tensor, target_mean: Tensor) -> Tensor:
    """Least squares where the points decide the slope; else that of a fit without a shift."""
    proportional = target_mean / prior_mean.abs().clamp_min(0.05)
    ridge = 1e-7
    slope = (covariance + ridge * proportional) / (variance + ridge)
    return torch.maximum(slope, 0.01 * proportional)


def _keep_positive(disparity: Tensor, knee: Tensor) -> Tensor:
    """Unchanged above ``knee``; below it, falls smoothly towards half of it."""
    shortfall = (knee - disparity).relu()
    return torch.maximum(disparity, knee / 2 * (1 + 1 / (1 + 2 * shortfall / knee)))
