"""Compiling only the functions that gain from it.

On a CPU, ``torch.compile`` of a whole network folds gathers and resizes into the loops that read them, which undoes
what it gains elsewhere. Functions that only do arithmetic along rows of memory become several times as fast.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_fusing = ContextVar("fusing", default=False)


def fusable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Marks a function that runs through ``torch.compile`` inside ``fused_kernels``, and as it is elsewhere."""

    @cache
    def compiled() -> Callable[Arguments, Result]:
        return torch.compile(function, dynamic=False)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not torch.compiler.is_compiling() and _fusing.get():
            return compiled()(*args, **kwargs)
        return function(*args, **kwargs)

    return call


@contextmanager
def fused_kernels() -> Iterator[None]:
    token = _fusing.set(True)
    try:
        yield
    finally:
        _fusing.reset(token)
