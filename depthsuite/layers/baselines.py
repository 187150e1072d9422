"""What a layered model has to beat."""

import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.priors import Prior, make_prior
from depthsuite.completion.refiner import unit_range
from depthsuite.layers.decoding import Components
from depthsuite.layers.network import STEPS, LayeredNetwork


class OpaqueLayer(LayeredNetwork):
    """A monocular prior's depth as the only layer."""

    def __init__(self, prior: str = "compact") -> None:
        super().__init__(prior=prior)
        self._prior: Prior | None = None

    def components(self, image: Tensor) -> Components:
        self._prior = self._prior or make_prior(self.settings["prior"], str(image.device))
        depth = F.pad(1 / (unit_range(self._prior(image)) + 0.2), (0, 0, 0, 0, 0, STEPS - 1))
        return Components(depth, 0 * depth, presence=depth.sign())
