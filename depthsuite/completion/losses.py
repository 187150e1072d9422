"""Losses of the refiner and of the compact prior. Neither depends on the depth's unit."""

import torch
from torch import Tensor

from depthsuite.batches import Completion
from depthsuite.losses import gradient_matching, masked_mean

SKY_METRES = 250.0


def completion_loss(completion: Completion, target: Tensor, sky: Tensor | None = None) -> Tensor:
    """Relative error plus an RMSE-like term, against a (B, 1, H, W) target with 0 where missing."""
    valid = target > 0
    log_depth = completion.depth.log()
    error = (log_depth - target.clamp_min(1e-9).log()) * valid
    mean_depth = masked_mean(target, valid).view(-1, 1, 1, 1).clamp_min(1e-9)
    # Squared error in depth itself, which a few far or wild pixels must not dominate.
    metric_error = (completion.depth - target) / torch.maximum(mean_depth, target / 3)
    metric_error = metric_error / (1 + metric_error.abs() / 8)
    per_image = masked_mean(error.abs(), valid) + 1.5 * masked_mean(metric_error.square(), valid).add(1e-8).sqrt()
    if sky is not None:
        farthest = target.amax((1, 2, 3), keepdim=True).clamp_min(1e-9).log()
        per_image = per_image + 0.2 * ((farthest - log_depth).relu() * sky).mean((1, 2, 3))
    # In the logarithm, a frame with five points can't drown out one with five thousand.
    loss = (per_image / 0.04).log1p().mean() + 1.5 * gradient_matching(error, valid, (1, 4)).sum()
    if completion.uncertainty is not None:
        spread = completion.uncertainty / completion.depth.detach()
        surprise = (error.detach().abs() / spread).clamp_max(50) + (spread / 1e-4).log()
        loss = loss + 0.05 * masked_mean(surprise, valid).mean()
    return loss


def monocular_loss(log_depth: Tensor, depth: Tensor, sky: Tensor) -> Tensor:
    """Scale-invariant L1 and gradient matching in log depth. The sky is taught as very far."""
    valid = depth > 0
    residual = log_depth - torch.where(valid, depth, SKY_METRES).log()
    residual = residual - masked_mean(residual, valid).view(-1, 1, 1, 1)
    known = valid | sky
    edges = gradient_matching(residual[..., ::2, ::2], known[..., ::2, ::2], (1, 3, 9))
    # Nothing else holds the free constant near 0, where bfloat16 features are most precise.
    drift = masked_mean(log_depth, valid).square().mean()
    return masked_mean(residual.abs(), known).mean() + 0.7 * edges.sum() + 0.005 * drift
