"""Compiling only the functions that gain from it.

On a CPU, ``torch.compile`` of a whole network folds gathers and resizes into the loops that read them, which undoes
what it gains elsewhere. Functions that only do arithmetic along rows of memory become several times as fast.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_fusing = ContextVar("fusing", default=False)


def fusable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Marks a function that runs through ``torch.compile`` inside ``fused_kernels``, and as it is elsewhere."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not torch.compiler.is_compiling() and _fusing.get():
            return _compiled(function)(*args, **kwargs)
        return function(*args, **kwargs)

    return call


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False)


@contextmanager
def fused_kernels() -> Iterator[None]:
    token = _fusing.set(True)
    try:
        yield
    finally:
        _fusing.reset(token)
