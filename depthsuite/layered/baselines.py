"""What a layered model has to beat."""

import torch
from torch import Tensor

from depthsuite.layered.base import COMPONENTS, LayeredNetwork
from depthsuite.layered.decoding import Components
from depthsuite.nn.resizing import unit_range
from depthsuite.priors import make_prior
from depthsuite.runtime.hardware import full_precision

DISPARITY_SHIFT = 0.2  # the prior's is unknown, and any shift keeps the order of its depths


class OpaqueLayer(LayeredNetwork):
    """A monocular prior's depth as the only layer."""

    is_baseline = True

    def __init__(self, prior: str = "compact") -> None:
        super().__init__()
        self.prior = make_prior(prior)

    def forward(self, image: Tensor) -> Components:
        with full_precision(image):  # the prior loads its weights here, and chooses its own precision
            disparity = self.prior.to(image.device)(image)
        first = 1 / (unit_range(disparity) + DISPARITY_SHIFT)
        depth = torch.cat([first, torch.zeros_like(first).expand(-1, COMPONENTS - 1, -1, -1)], 1)
        return Components(depth, scale=torch.zeros_like(depth), presence=depth.sign())
