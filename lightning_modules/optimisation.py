"""Building the optimiser and the scheduler that a module was given."""

import inspect
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from depthsuite.errors import InputError

# A class such as torch.optim.SGD, or a partial of one. It is called with the parameters and the rate.
OptimizerFactory = Callable[[Iterable, float], Optimizer]
SchedulerFactory = Callable[[Optimizer], LRScheduler]


def own_rate(factory: OptimizerFactory) -> float | None:
    """The rate that a ``partial`` has fixed, if any."""
    return factory.keywords.get("lr") if isinstance(factory, partial) else None


def make_optimizer(factory: Callable[..., Optimizer], groups: list[dict[str, Any]], lr: float) -> Optimizer:
    """A factory of the parameters alone, such as a lambda, chooses its own rate."""
    if not any(group["params"] for group in groups):
        raise InputError("The network has nothing to train. Use 'test'.")
    parameters = inspect.signature(factory).parameters
    if "lr" in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        optimizer = factory(groups, lr=lr)
    else:
        optimizer = factory(groups)
    # Lightning refuses to clip for a fused optimiser, which offers to unscale the gradients itself.
    vars(optimizer).pop("_step_supports_amp_scaling", None)
    return optimizer


def make_scheduler(factory: Callable[..., LRScheduler], optimizer: Optimizer, run_steps: float) -> LRScheduler:
    """A scheduler whose ``total_steps`` is left at None gets the length of the run."""
    total_steps = inspect.signature(factory).parameters.get("total_steps")
    if total_steps is not None and total_steps.default is None and 0 < run_steps < math.inf:
        return factory(optimizer, total_steps=int(run_steps))
    return factory(optimizer)
