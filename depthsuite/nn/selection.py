"""Comparing and selecting by arithmetic.

On a CPU, ``torch.where``, ``torch.sort`` and reductions of booleans are many times slower than
sums and products. Boolean indexing would make a GPU wait for Python. All values must be finite,
since 0 times infinity is NaN.
"""

from functools import reduce

import torch
from torch import Tensor


def zero_unless(condition: Tensor, values: Tensor) -> Tensor:
    """``torch.where(condition, values, 0)``, for a condition that is boolean or from ``exceeds``."""
    return values * condition


def exceeds(values: Tensor, limit: Tensor | float) -> Tensor:
    """``values > limit`` as 0 or 1. On a CPU, only a comparison that keeps its type is vectorised."""
    with torch.no_grad():
        return values.clone().gt_(limit)


def choose(condition: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
    """``torch.where(condition, if_true, if_false)``, for a condition from ``exceeds``."""
    return if_false.lerp(if_true, condition)


def all_rows(conditions: Tensor) -> Tensor:
    """``conditions.all(0)``, for a short first axis."""
    return reduce(torch.logical_and, conditions.unbind())
