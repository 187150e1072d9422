"""The optimisers that the recipes use: two from libraries, with our settings as their defaults."""

from collections.abc import Iterable
from typing import Any

import timm.optim
import torch


class Muon(timm.optim.Muon):
    """Orthogonalised momentum for matrices and filters (Jordan et al., 2024), and Adam for the rest.

    Updates are scaled to Adam's usual size, so that one rate serves both.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        weight_decay: float = 0.1,
        momentum: float = 0.93,
        betas: tuple[float, float] = (0.93, 0.99),
    ) -> None:
        super().__init__(params, lr, weight_decay, momentum, nesterov=True, betas=betas)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # timm gains options from release to release, which a checkpoint from before them lacks.
        groups = [self.defaults | group for group in state_dict["param_groups"]]
        super().load_state_dict({**state_dict, "param_groups": groups})


class FusedAdamW(torch.optim.AdamW):
    """AdamW in one kernel, with the settings of SeeGroup's supplement."""

    def __init__(
        self, params: Iterable[Any], lr: float, betas: tuple[float, float] = (0.9, 0.99), weight_decay: float = 0.01
    ) -> None:
        super().__init__(params, lr, betas, weight_decay=weight_decay, fused=True)
