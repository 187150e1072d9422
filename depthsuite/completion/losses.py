"""The refiner's loss. It does not depend on the depth's unit."""

import torch
from torch import Tensor

from depthsuite.batches import Batch, Completion
from depthsuite.nn.criterion import Criterion
from depthsuite.nn.losses import gradient_matching, masked_mean

TINY_DEPTH = 1e-9
FAR = 3  # past this many mean depths, a pixel's squared error is relative to its own depth
WILD_ERROR = 8  # in mean depths; larger errors level off
LEAST_MSE = 1e-8  # keeps the slope of its root finite
GRADIENT_OFFSETS = (1, 4)
LARGEST_SURPRISE = 50  # in expected errors
SHARP_L1_GAIN = 2  # makes the absolute error about as large as the RMSE that it stands in for
LEAST_SPREAD = 1e-4  # only shifts the uncertainty term, to keep it positive


class CompletionLoss(Criterion):
    """Relative error plus an RMSE-like term. Each argument but ``typical_error`` weighs a term, and 0 turns it off.

    Args:
        log_l1: On the mean absolute error of log depth.
        rmse: On the root mean square error of depth, over the image's mean depth.
        sky: On sky that is predicted nearer than the farthest target.
        gradient: On the gradients of log depth matching.
        uncertainty: On the Laplace likelihood of the error, which trains the expected error alone.
        typical_error: An image's first three terms count as log(1 + their sum / this), so that a frame
            with five points can't drown out one with five thousand.
        mse: On the mean square of the error that ``rmse`` takes the root of. Where the target is a few points
            an image, only this term is least at the mean depth: a root or a logarithm discounts the rare large error.
    """

    def __init__(
        self,
        log_l1: float = 1.0,
        rmse: float = 1.5,
        sky: float = 0.2,
        gradient: float = 1.5,
        uncertainty: float = 0.05,
        typical_error: float = 0.04,
        mse: float = 0.0,
    ) -> None:
        super().__init__()
        self.log_l1 = log_l1
        self.rmse = rmse
        self.sky = sky
        self.gradient = gradient
        self.uncertainty = uncertainty
        self.typical_error = typical_error
        self.mse = mse

    def forward(self, prediction: Completion, target: Tensor, batch: Batch | None = None) -> Tensor:
        """The scalar loss against a (B, 1, H, W) target, which is 0 where missing."""
        valid = target > 0
        log_depth = prediction.depth.clamp_min(TINY_DEPTH).log()
        log_error = (log_depth - target.clamp_min(TINY_DEPTH).log()) * valid
        per_image = self.log_l1 * masked_mean(log_error.abs(), valid)
        mse = _relative_mse(prediction.depth, target, valid)
        rmse = (mse + LEAST_MSE).sqrt()
        if batch is not None and "sharp" in batch:
            # A squared error is least between two surfaces, and an absolute one on the likelier of them.
            rmse = torch.where(batch["sharp"], SHARP_L1_GAIN * per_image, rmse)
        per_image = per_image + self.rmse * rmse
        if batch is not None and "sky" in batch:
            farthest = target.amax((1, 2, 3), keepdim=True).clamp_min(TINY_DEPTH).log()
            per_image = per_image + self.sky * ((farthest - log_depth).relu() * batch["sky"]).mean((1, 2, 3))
        loss = (per_image / self.typical_error).log1p().mean() + self.mse * mse.mean()
        loss = loss + self.gradient * gradient_matching(log_error, valid, GRADIENT_OFFSETS).sum()
        uncertainty = getattr(prediction, "uncertainty", None)
        if uncertainty is not None:
            spread = uncertainty / prediction.depth.detach()
            surprise = (log_error.detach().abs() / spread).clamp_max(LARGEST_SURPRISE) + (spread / LEAST_SPREAD).log()
            loss = loss + self.uncertainty * masked_mean(surprise, valid).mean()
        return loss


def _relative_mse(depth: Tensor, target: Tensor, valid: Tensor) -> Tensor:
    """(B,) errors of depth itself, which a few far or wild pixels must not dominate."""
    mean_depth = masked_mean(target, valid).view(-1, 1, 1, 1).clamp_min(TINY_DEPTH)
    error = (depth - target) / torch.maximum(mean_depth, target / FAR)
    error = error / (1 + error.abs() / WILD_ERROR)
    return masked_mean(error.square(), valid)
