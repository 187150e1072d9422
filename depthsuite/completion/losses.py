"""The refiner's loss. It does not depend on the depth's unit."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch, Completion
from depthsuite.nn.criterion import Criterion
from depthsuite.nn.losses import gradient_matching, masked_mean

TINY_DEPTH = 1e-9
FAR = 3  # past this many mean depths, a pixel's squared error is relative to its own depth
WILD_ERROR = 8  # in mean depths; larger errors level off
GRADIENT_OFFSETS = (1, 4)
LARGEST_SURPRISE = 50  # in expected errors
LEAST_SPREAD = 1e-4  # only shifts the uncertainty term, to keep it positive
CLOSER_SIDE_WEIGHT = 0.5  # on the side that lies closer to the target, whichever was chosen
CHOICE_WEIGHT = 0.3
LARGEST_STEP = 0.5  # in log depth; a wrong choice between sides that are farther apart costs no more


class Example(Batch, total=False):
    """A batch as a criterion gets it in training."""

    clean_target: Tensor  # (B, 1, H, W) the target before it was given a sensor's faults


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
        sides: On the two sides of each edge and the choice between them, for a refiner that predicts them.
            They learn from the target without a sensor's blur, where the batch has it.
    """

    def __init__(
        self,
        log_l1: float = 1.0,
        rmse: float = 1.5,
        sky: float = 0.2,
        gradient: float = 1.5,
        uncertainty: float = 0.05,
        typical_error: float = 0.04,
        sides: float = 0.3,
    ) -> None:
        super().__init__()
        self.log_l1 = log_l1
        self.rmse = rmse
        self.sky = sky
        self.gradient = gradient
        self.uncertainty = uncertainty
        self.typical_error = typical_error
        self.sides = sides

    def forward(self, prediction: Completion, target: Tensor, batch: Batch | None = None) -> Tensor:
        """The scalar loss against a (B, 1, H, W) target, which is 0 where missing."""
        valid = target > 0
        log_depth = prediction.depth.clamp_min(TINY_DEPTH).log()
        log_error = (log_depth - target.clamp_min(TINY_DEPTH).log()) * valid
        per_image = self.log_l1 * masked_mean(log_error.abs(), valid)
        per_image = per_image + self.rmse * _relative_rmse(prediction.depth, target, valid)
        if batch is not None and "sky" in batch:
            farthest = target.amax((1, 2, 3), keepdim=True).clamp_min(TINY_DEPTH).log()
            per_image = per_image + self.sky * ((farthest - log_depth).relu() * batch["sky"]).mean((1, 2, 3))
        loss = (per_image / self.typical_error).log1p().mean()
        loss = loss + self.gradient * gradient_matching(log_error, valid, GRADIENT_OFFSETS).sum()
        uncertainty = getattr(prediction, "uncertainty", None)
        if uncertainty is not None:
            spread = uncertainty / prediction.depth.detach()
            surprise = (log_error.detach().abs() / spread).clamp_max(LARGEST_SURPRISE) + (spread / LEAST_SPREAD).log()
            loss = loss + self.uncertainty * masked_mean(surprise, valid).mean()
        extras = getattr(prediction, "extras", None)
        if self.sides and extras and "near_logit" in extras:
            clean_target = cast(Example, batch or {}).get("clean_target", target)
            side_error = masked_mean(_side_error(extras, clean_target), valid & (clean_target > 0))
            loss = loss + self.sides * (side_error / self.typical_error).log1p().mean()
        return loss


def _side_error(sides: dict[str, Tensor], target: Tensor) -> Tensor:
    """(B, 1, H, W) errors in log depth of what ``EdgeSides`` returns."""
    log_target = target.clamp_min(TINY_DEPTH).log()
    near_error = (sides["near_depth"].clamp_min(TINY_DEPTH).log() - log_target).abs()
    far_error = (sides["far_depth"].clamp_min(TINY_DEPTH).log() - log_target).abs()
    near_logit = sides["near_logit"]
    chosen_error = torch.where(near_logit > 0, near_error, far_error)
    # A choice matters by as much as the wrong one would cost.
    near_advantage = (far_error - near_error).detach().clamp(-LARGEST_STEP, LARGEST_STEP)
    choice_error = near_advantage.abs() * F.softplus(-near_advantage.sign() * near_logit)
    return chosen_error + CLOSER_SIDE_WEIGHT * torch.minimum(near_error, far_error) + CHOICE_WEIGHT * choice_error


def _relative_rmse(depth: Tensor, target: Tensor, valid: Tensor) -> Tensor:
    """(B,) errors of depth itself, which a few far or wild pixels must not dominate."""
    mean_depth = masked_mean(target, valid).view(-1, 1, 1, 1).clamp_min(TINY_DEPTH)
    error = (depth - target) / torch.maximum(mean_depth, target / FAR)
    error = error / (1 + error.abs() / WILD_ERROR)
    return masked_mean(error.square(), valid).add(1e-8).sqrt()
