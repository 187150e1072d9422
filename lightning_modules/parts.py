"""Likely slips in what a module is given, explained before anything runs."""

import inspect
from typing import Any

from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from depthsuite.errors import InputError


def check_parts(criterion: Any, optimizer: Any, scheduler: Any, lr: float) -> None:
    if not lr > 0:
        raise InputError(f"lr is {lr}; expected a number above 0.")
    for name, given in (("optimizer", optimizer), ("scheduler", scheduler)):
        if isinstance(given, Optimizer | LRScheduler):
            cls = type(given).__name__
            raise InputError(f"{name} is a built {cls}; expected its class, or partial({cls}, ...) with its settings.")
    if isinstance(criterion, type):
        raise InputError(f"criterion is the class {criterion.__name__}; expected an instance: {criterion.__name__}().")
    if criterion is not None:
        _check_signature(criterion)


def _check_signature(criterion: Any) -> None:
    signature = inspect.signature(criterion.forward if isinstance(criterion, nn.Module) else criterion)
    try:
        signature.bind("prediction", "target", "batch")
    except TypeError as error:
        raise InputError(
            f"The criterion takes ({', '.join(signature.parameters)}); expected (prediction, target, batch). "
            "The depth is prediction.depth, and the target is 0 where it is missing."
        ) from error
