"""Depth completion and layered depth in plain PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from depthsuite.errors import InputError

if TYPE_CHECKING:
    from depthsuite.completion.completer import Completer
    from depthsuite.layers.estimator import LayerEstimator

__all__ = ["Completer", "InputError", "LayerEstimator"]
__version__ = "0.1.0"

# Loaded on first use, so that the command line starts without PyTorch.
_HOMES = {"Completer": "completion.completer", "LayerEstimator": "layers.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'depthsuite' has no attribute {name!r}")
    return getattr(import_module(f"depthsuite.{_HOMES[name]}"), name)
