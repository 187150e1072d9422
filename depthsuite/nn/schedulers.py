"""Learning-rate schedules that stretch to the length of the run.

Both are a ``LambdaLR`` of a plain function. That leaves the length out of their checkpoints, so a run
that is resumed with more steps follows the longer schedule.
"""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

WARMUP_SHARE = 0.05  # a short run warms up over this share of its steps


class WarmupStableDecay(LambdaLR):
    """A short linear warm-up, a plateau, and a straight fall to 0.

    Args:
        total_steps: By default, the length of the run. An endless run never decays.
        warmup_steps: The longest warm-up.
        decay_share: The share of the run that the fall takes.
    """

    def __init__(
        self, optimizer: Optimizer, total_steps: int | None = None, warmup_steps: int = 100, decay_share: float = 0.6
    ) -> None:
        warmup = min(warmup_steps, WARMUP_SHARE * (total_steps or math.inf) + 1)

        def factor(step: int) -> float:
            rising = (step + 1) / max(warmup, 1)
            falling = (total_steps - step) / (decay_share * total_steps) if total_steps and decay_share else 1
            return max(min(rising, 1, falling), 0)

        super().__init__(optimizer, factor)


class PolynomialDecay(LambdaLR):
    """The rate times (1 - step / total_steps) ^ power.

    Args:
        total_steps: By default, the length of the run. An endless run never decays.
    """

    def __init__(self, optimizer: Optimizer, total_steps: int | None = None, power: float = 0.9) -> None:
        def factor(step: int) -> float:
            return max(1 - step / (total_steps or math.inf), 0) ** power

        super().__init__(optimizer, factor)
