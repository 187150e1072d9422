"""What every network shares."""

from typing import Any, ClassVar

from torch import nn

from depthsuite.runtime.specs import Configurable
from depthsuite.weights.tensors import Weights


class Network(Configurable, nn.Module):
    """A module that a checkpoint can rebuild, provided that its constructor takes plain data.

    Attributes:
        settings: The constructor's arguments, and any that it passed on to this one.
    """

    # True for a method with nothing to train, which a checkpoint's network must never stand in for.
    is_baseline: ClassVar[bool] = False

    # The next two describe one class's exact tensors, so a subclass does not inherit them.
    # What ``test`` loads when no checkpoint is named.
    default_weights: ClassVar[str | None] = None
    # True skips the random start of weights that are about to be loaded. All state must be in the state dict.
    builds_empty: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.default_weights = vars(cls).get("default_weights")
        cls.builds_empty = vars(cls).get("builds_empty", False)

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = self.arguments() | settings

    def reconcile(self, weights: Weights) -> Weights:
        """The tensors to load, given those of a file. A network with optional parts may add to itself or to them."""
        return weights

    def fetched_modules(self) -> list[str]:
        """The names of the submodules that the constructor fills with pretrained weights.

        An export leaves out those of their tensors that training has not changed.
        """
        return []
