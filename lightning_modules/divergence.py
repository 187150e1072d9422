"""Surviving a rare bad batch, and stopping a run that has diverged."""

import torch
from torch import Tensor, nn

from depthsuite.errors import InputError
from depthsuite.weights.tensors import not_finite

# Reading the count waits for the device, so it is read only this often.
CHECK_EVERY_STEPS = 100
# More bad steps than both of these, since the last check, are no longer rare.
RARE_COUNT = 3
RARE_SHARE = 0.2

_REMEDY = "The last good checkpoint is kept. Look for NaN in the data and the loss, or lower --model.lr."


class DivergedError(InputError):
    """Training has produced NaN or infinite values."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"{finding} {_REMEDY}")


class BadSteps:
    """Drops the gradient of a step in which it is not finite, undoes its batch statistics, and counts it."""

    def __init__(self, count: int = 0) -> None:
        self.count = torch.tensor(count)
        self._checked_count = count
        self._steps_since_check = 0
        self._statistics: list[Tensor] = []

    def remember_statistics(self, module: nn.Module) -> None:
        self._statistics = [values.clone() for values in _running_statistics(module)]

    def screen(self, module: nn.Module) -> None:
        """The choice is made on the device. Gradients are already averaged, so every rank makes the same one."""
        gradients = [parameter.grad for parameter in module.parameters() if parameter.grad is not None]
        if not gradients:
            return
        bad = ~torch.nn.utils.get_total_norm(gradients).isfinite()
        if not bad.is_cpu or bad:  # a CPU has no queue to wait for, so it may look before it writes
            for gradient in gradients:
                gradient.masked_fill_(bad, 0)
        for values, before in zip(_running_statistics(module), self._statistics, strict=False):
            values.copy_(torch.where(bad, before, values))
        self.remember_statistics(module)
        self.count = self.count + bad
        self._steps_since_check += 1
        if self._steps_since_check == CHECK_EVERY_STEPS:
            self.check()

    def check(self) -> None:
        recent = int(self.count) - self._checked_count
        if recent > max(RARE_COUNT, RARE_SHARE * self._steps_since_check):
            raise DivergedError(f"{recent} of the last {self._steps_since_check} steps had NaN or infinite gradients.")
        self._checked_count += recent
        self._steps_since_check = 0


def _running_statistics(module: nn.Module) -> list[Tensor]:
    """Those of batch normalisation, which one NaN batch would spoil for good."""
    return [values for name, values in module.named_buffers() if name.endswith(("running_mean", "running_var"))]


def check_weights(module: nn.Module, step: int) -> None:
    parameters: dict[str, Tensor] = dict(module.named_parameters())
    # A buffer may hold infinities on purpose, but never a NaN.
    broken = not_finite(parameters) + [name for name, buffer in module.named_buffers() if buffer.isnan().any()]
    if broken:
        raise DivergedError(f"At step {step}, {broken[0]} is NaN or infinite.")
