"""The default refiner: a network that steers the local fit instead of drawing depth itself.

It starts as the training-free fit, so it is useful from the first step, and it sees only ratios
of depths, so it has no unit.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.networks.features import SCENE_CHANNELS, scene_features
from depthsuite.completion.networks.fit_pass import FitPass
from depthsuite.completion.networks.upsampler import ConvexUpsampler
from depthsuite.completion.refiner import Refiner
from depthsuite.runtime.hardware import full_precision


class GuidedRefiner(Refiner):
    """Re-solves the local fit once for each entry of ``passes``, then upsamples along edges.

    Args:
        passes: Each pass's U-Net widths, from half size down. All begin with the same width.
    """

    default_weights = "refiner"

    def __init__(self, passes: Sequence[Sequence[int]] = ((32, 48, 64, 96, 128), (32, 48, 64))) -> None:
        super().__init__()
        first_widths, *later_widths = passes
        width = first_widths[0]
        self.passes = nn.ModuleList([FitPass(SCENE_CHANNELS, first_widths)])
        self.passes.extend(FitPass(width, widths) for widths in later_widths)
        self.finish = ConvexUpsampler(width)
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        with torch.no_grad(), full_precision(sparse):
            problem = LocalProblem(image, prior, sparse)
            estimate, scatter = problem.baseline()
            features = scene_features(problem)
        for fit_pass in self.passes:
            features, estimate, scatter = fit_pass(problem, features, estimate, scatter)
        return self.finish(problem, features, estimate, scatter)
