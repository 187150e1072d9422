"""The interface of a loss."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from depthsuite.runtime.specs import Configurable

# Takes the network's output, the target and the batch. Returns a scalar, or scalars by name with their ``total``.
LossFunction = Callable[..., Any]
Loss = Tensor | Mapping[str, Tensor]


class Criterion(Configurable, nn.Module):
    """A loss that a checkpoint can rebuild, with its settings and any parameters.

    Any function or callable object can be a loss, but a checkpoint then keeps only its name.
    """

    # Of a loss that returns named terms, the one that is reported as ``val/loss``.
    validation_term: ClassVar[str] = "total"

    def __init__(self) -> None:
        super().__init__()
