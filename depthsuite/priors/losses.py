"""The compact prior's loss. It does not depend on the depth's unit."""

import torch
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.nn.criterion import Criterion
from depthsuite.nn.losses import gradient_matching, masked_mean

SKY_METRES = 250.0
GRADIENT_OFFSETS = (1, 3, 9)  # at half size


class MonocularLoss(Criterion):
    """Scale-invariant errors of log depth. The sky is taught as very far. Each argument weighs a term.

    Args:
        log_l1: On the mean absolute error, after the best scale.
        gradient: On the gradients matching.
        drift: On the mean log depth. Nothing else holds it near 0, where bfloat16 features are most precise.
    """

    def __init__(self, log_l1: float = 1.0, gradient: float = 0.7, drift: float = 0.005) -> None:
        super().__init__()
        self.log_l1 = log_l1
        self.gradient = gradient
        self.drift = drift

    def forward(self, log_depth: Tensor, target: Tensor, batch: Batch | None = None) -> Tensor:
        """The scalar loss of (B, 1, H, W) log depth against a target in metres, which is 0 where missing."""
        valid = target > 0
        known = valid | batch["sky"] if batch is not None and "sky" in batch else valid
        residual = log_depth - torch.where(valid, target, SKY_METRES).log()
        residual = residual - masked_mean(residual, valid).view(-1, 1, 1, 1)
        edges = gradient_matching(residual[..., ::2, ::2], known[..., ::2, ::2], GRADIENT_OFFSETS)
        drift = masked_mean(log_depth, valid).square().mean()
        return (
            self.log_l1 * masked_mean(residual.abs(), known).mean() + self.gradient * edges.sum() + self.drift * drift
        )
