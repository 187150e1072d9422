"""The errors of a dense depth map, as pure functions.

Each takes the (B, N) predictions p and targets t of B images, and ``mean``, which averages (B, N)
values over each image's valid pixels. It returns (B,) values. Units are for depth in metres.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

LEAST_DEPTH = 1e-4  # the completion benchmarks' threshold for a valid value
DELTA_BASE = 1.25  # the threshold of ``delta1``; those of ``delta2`` and ``delta3`` are its powers

Mean = Callable[[Tensor], Tensor]
Formula = Callable[[Tensor, Tensor, Mean], Tensor]


def rmse(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """Root mean squared error, in metres: sqrt(mean((p - t)^2)).

    >>> rmse(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([1.4142])
    """
    return mean((preds - target).square()).sqrt()


def mae(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """Mean absolute error, in metres: mean(|p - t|).

    >>> mae(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([1.])
    """
    return mean((preds - target).abs())


def irmse(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """RMSE of inverse depth, in 1/m: sqrt(mean((1/p - 1/t)^2)).

    >>> irmse(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([0.1768])
    """
    return mean(inverse_error(preds, target).square()).sqrt()


def imae(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """MAE of inverse depth, in 1/m: mean(|1/p - 1/t|).

    >>> imae(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([0.1250])
    """
    return mean(inverse_error(preds, target).abs())


def rel(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """Mean absolute relative error: mean(|p - t| / t).

    >>> rel(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([0.5000])
    """
    return mean((preds - target).abs() / target)


def silog(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """Scale-invariant log error: the variance of ln(p / t).

    >>> silog(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([0.1201])
    """
    error = log_error(preds, target)
    centred = error - mean(error)[:, None]
    return mean(centred.square())


def silog_kitti(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    """The square root of ``silog``: the standard deviation of ln(p / t).

    >>> silog_kitti(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1))
    tensor([0.3466])
    """
    return silog(preds, target, mean).sqrt()


def delta(preds: Tensor, target: Tensor, mean: Mean, threshold: float = DELTA_BASE) -> Tensor:
    """The share of pixels with p > 0 and max(p / t, t / p) < ``threshold``.

    >>> delta(torch.tensor([[4.0, 1.0]]), torch.tensor([[2.0, 1.0]]), partial(torch.mean, dim=1), threshold=1.25)
    tensor([0.5000])
    """
    ratio = torch.maximum(preds / target, target / preds)
    accurate = (ratio < threshold) & (preds > 0)
    return mean(accurate.to(preds))


FORMULAS: dict[str, Formula] = {
    "rmse": rmse,
    "mae": mae,
    "irmse": irmse,
    "imae": imae,
    "rel": rel,
    "silog": silog,
    "silog_kitti": silog_kitti,
    "delta1": partial(delta, threshold=DELTA_BASE),
    "delta2": partial(delta, threshold=DELTA_BASE**2),
    "delta3": partial(delta, threshold=DELTA_BASE**3),
}


def inverse_error(preds: Tensor, target: Tensor) -> Tensor:
    """1/p - 1/t at each pixel. A hole in the prediction counts as infinitely far."""
    return torch.where(preds <= LEAST_DEPTH, 0, 1 / preds) - 1 / target


def log_error(preds: Tensor, target: Tensor) -> Tensor:
    """ln(p / t) at each pixel. A hole in the prediction counts as ``LEAST_DEPTH``."""
    return (preds.clamp_min(LEAST_DEPTH) / target).log()
