"""The default refiner: a network that steers the local fit instead of drawing depth itself.

It starts as the training-free fit, so it is useful from the first step, and it sees only ratios
of depths, so it has no unit.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.networks.features import SCENE_CHANNELS, TRUST_CHANNELS, scene_features, trust_features
from depthsuite.completion.networks.fit_pass import FitPass
from depthsuite.completion.networks.sides import EdgeSides
from depthsuite.completion.networks.upsampler import ConvexUpsampler
from depthsuite.completion.refiner import Refiner
from depthsuite.runtime.hardware import full_precision
from depthsuite.weights.tensors import Weights

# How the names of the optional parts' tensors begin.
TRUST_PREFIX = "trust."
SIDES_PREFIX = "finish.sides."


class GuidedRefiner(Refiner):
    """Re-solves the local fit once for each entry of ``passes``, then upsamples along edges.

    Args:
        passes: Each pass's U-Net widths, from half size down. All begin with the same width.
        cross_validate: Tell each pass how well each point is predicted from the others, with the prior
            and without it, so that it can learn how far to trust both.
        sides: Also predict both sides of each edge. ``extras["sharp_depth"]`` then has each pixel on one of them.
    """

    default_weights = "refiner"

    def __init__(
        self,
        passes: Sequence[Sequence[int]] = ((32, 48, 64, 96, 128), (32, 48, 64)),
        cross_validate: bool = False,
        sides: bool = False,
    ) -> None:
        super().__init__()
        first_widths, *later_widths = passes
        width = first_widths[0]
        self.passes = nn.ModuleList([FitPass(SCENE_CHANNELS, first_widths)])
        self.passes.extend(FitPass(width, widths) for widths in later_widths)
        self.finish = ConvexUpsampler(width, sides)
        self.trust = _trust_encoder(width) if cross_validate else None
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        with torch.no_grad(), full_precision(sparse):
            problem = LocalProblem(image, prior, sparse)
            estimate, scatter = problem.baseline()
            features = scene_features(problem)
        hint = self._hint(problem)
        for fit_pass in self.passes:
            features, estimate, scatter = fit_pass(problem, features, estimate, scatter, hint)
        return self.finish(problem, features, estimate, scatter)

    def add_parts_of(self, weights: Weights) -> None:
        """Turn on each option whose tensors are among ``weights``, as if the constructor had been given it."""
        width = self.finish.controls.in_channels
        device = self.finish.controls.weight.device
        added = {}
        if self.trust is None and _has_part(weights, TRUST_PREFIX):
            self.trust = _trust_encoder(width).to(device).to(memory_format=torch.channels_last)
            added["cross_validate"] = True
        if self.finish.sides is None and _has_part(weights, SIDES_PREFIX):
            self.finish.sides = EdgeSides(width).to(device).to(memory_format=torch.channels_last)
            added["sides"] = True
        self._arguments |= added
        self.settings |= added

    def with_own_parts(self, weights: Weights) -> Weights:
        """``weights``, and this network's own tensors for each optional part that they wholly lack."""
        lacking = tuple(prefix for prefix in (TRUST_PREFIX, SIDES_PREFIX) if not _has_part(weights, prefix))
        return weights | {name: value for name, value in self.state_dict().items() if name.startswith(lacking)}

    def _hint(self, problem: LocalProblem) -> Tensor | None:
        """(B, width, 2h, 2w) features of the cross-validation, if there is one."""
        if self.trust is None:
            return None
        with torch.no_grad(), full_precision(problem.points):
            errors = trust_features(problem).contiguous(memory_format=torch.channels_last)
        return F.interpolate(self.trust(errors), scale_factor=2)


def _has_part(weights: Weights, prefix: str) -> bool:
    return any(name.startswith(prefix) for name in weights)


def _trust_encoder(width: int) -> nn.Module:
    """Its output starts at 0, so that adding it to a trained network changes nothing at first."""
    last = nn.Conv2d(width, width, 1)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.Conv2d(TRUST_CHANNELS, width, 3, padding=1, padding_mode="replicate"), nn.ReLU(), last)
