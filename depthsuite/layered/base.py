"""The interface of everything that estimates layers."""

from typing import ClassVar

from torch import Tensor, nn

from depthsuite.batches import Layers
from depthsuite.errors import InputError
from depthsuite.layered.decoding import Components, decode
from depthsuite.nn.dpt import upsample
from depthsuite.nn.resizing import size_of
from depthsuite.weights.network import Network

COMPONENTS = 4


class LayeredNetwork(Network):
    """A trained model or a baseline. A subclass implements ``forward``."""

    size_multiple: ClassVar[int] = 1  # of the sides of a training image

    def forward(self, image: Tensor) -> Components:
        """The (B, 4, h, w) components of a (B, 3, H, W) photo in 0..255. They may be coarser than it."""
        raise NotImplementedError

    def components(self, image: Tensor) -> Components:
        """The inference path: the components of a photo of any size, at that size."""
        return checked(self, self(image)).map(lambda values: upsample(values.float(), size_of(image)))

    def estimate(self, image: Tensor) -> Layers:
        return decode(self.components(image))

    def low_precision_modules(self) -> list[nn.Module]:
        """The parts whose weights may be stored in bfloat16 for inference."""
        return []


def checked(network: LayeredNetwork, output: object) -> Components:
    """``output``, once it is known to be components that can be decoded."""
    name = type(network).__name__
    if not isinstance(output, Components):
        raise InputError(f"{name}.forward returned a {type(output).__name__}; expected depthsuite.Components.")
    if output.depth.ndim != 4 or output.depth.shape[1] != COMPONENTS:
        raise InputError(f"{name}.forward returned depth shaped {tuple(output.depth.shape)}; expected (B, 4, h, w).")
    if output.presence is None and output.weight_logit is None:
        raise InputError(f"{name}.forward does not say which components exist. Give Components a weight_logit.")
    return output
