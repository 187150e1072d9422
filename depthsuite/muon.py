"""Muon (Jordan et al., 2024) for convolutions; PyTorch's own takes matrices only."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from depthsuite.hardware import has_fast_bfloat16


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum for filters, Adam for biases and thin layers.

    Updates are scaled to Adam's usual size, so that one rate serves both.
    """

    def __init__(self, params: Iterable[Any], lr: float, weight_decay: float = 0.1) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for value in group["params"]:
                if value.grad is not None:
                    update = self._update(value.grad, self.state[value])
                    value.mul_(1 - group["lr"] * group["weight_decay"])
                    value.add_(update, alpha=-group["lr"])
        return loss

    @staticmethod
    def _update(gradient: Tensor, state: dict[str, Any]) -> Tensor:
        momentum = state.setdefault("momentum", torch.zeros_like(gradient))
        momentum.lerp_(gradient, 0.07)
        if gradient.ndim > 1 and min(len(gradient), gradient[0].numel()) >= 16:
            matrix = gradient.lerp(momentum, 0.93).flatten(1)
            return (0.2 * max(matrix.shape) ** 0.5 * _orthogonalise(matrix)).view(gradient.shape)
        state["steps"] = state.get("steps", 0) + 1
        square = state.setdefault("square", torch.zeros_like(gradient))
        square.lerp_(gradient.square(), 0.01)
        size = (square / (1 - 0.99 ** state["steps"])).sqrt_().add_(1e-8)
        return momentum / size / (1 - 0.93 ** state["steps"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    if has_fast_bfloat16(matrix.device):
        wide = wide.bfloat16()
    for _ in range(5):
        gram = wide @ wide.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        wide = torch.addmm(wide, polynomial, wide, beta=3.4445)
    return (wide.T if tall else wide).float().contiguous()
