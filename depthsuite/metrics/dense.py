"""Errors of a dense depth map, computed for each image and then averaged over images."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from depthsuite.errors import InputError
from depthsuite.nn.losses import masked_mean

LEAST_DEPTH = 1e-4  # the completion benchmarks' threshold for a valid value

# A formula takes (B, N) predictions and targets, and a function that averages over valid pixels.
Mean = Callable[[Tensor], Tensor]
Formula = Callable[[Tensor, Tensor, Mean], Tensor]


def _inverse_error(preds: Tensor, target: Tensor) -> Tensor:
    return torch.where(preds <= LEAST_DEPTH, 0, 1 / preds) - 1 / target


def _log_error(preds: Tensor, target: Tensor) -> Tensor:
    return (preds.clamp_min(LEAST_DEPTH) / target).log()


def _silog(preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    error = _log_error(preds, target)
    return mean((error - mean(error)[:, None]).square())


def _delta(threshold: float, preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
    return mean(((torch.maximum(preds / target, target / preds) < threshold) & (preds > 0)).to(preds))


FORMULAS: dict[str, Formula] = {
    "rmse": lambda preds, target, mean: mean((preds - target).square()).sqrt(),
    "mae": lambda preds, target, mean: mean((preds - target).abs()),
    "irmse": lambda preds, target, mean: mean(_inverse_error(preds, target).square()).sqrt(),
    "imae": lambda preds, target, mean: mean(_inverse_error(preds, target).abs()),
    "rel": lambda preds, target, mean: mean((preds - target).abs() / target),
    "silog": _silog,
    "silog_kitti": lambda preds, target, mean: _silog(preds, target, mean).sqrt(),
    **{f"delta{power}": partial(_delta, 1.25**power) for power in (1, 2, 3)},
}


def widest_float(device: torch.device) -> torch.dtype:
    return torch.float32 if device.type == "mps" else torch.float64


def _flatten(preds: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(B, N) values, both set to 1 wherever the (B, N) mask of valid truth is false."""
    if preds.shape != target.shape or preds.ndim != 4 or preds.shape[1] != 1:
        raise InputError(
            f"Expected preds and target shaped (B, 1, H, W); got {tuple(preds.shape)} and {tuple(target.shape)}."
        )
    valid = ((target > LEAST_DEPTH) & (target < torch.inf)).flatten(1)
    dtype = widest_float(preds.device)
    preds, target = (torch.where(valid, values.flatten(1).to(dtype), 1) for values in (preds, target))
    return preds, target, valid


def score_images(preds: Tensor, target: Tensor) -> dict[str, Tensor]:
    """Every metric as (B,) values; NaN for an image with no valid truth."""
    preds, target, valid = _flatten(preds, target)
    mean, empty = partial(masked_mean, mask=valid), ~valid.any(1)
    return {name: formula(preds, target, mean).masked_fill(empty, torch.nan) for name, formula in FORMULAS.items()}


class ImageMean(Metric):
    """The mean of one value an image. Images without valid truth are counted in ``skipped``."""

    full_state_update = False
    higher_is_better: bool | None = False
    total: Tensor
    images: Tensor
    skipped: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.tensor(0.0), "sum")
        self.add_state("images", torch.tensor(0), "sum")
        self.add_state("skipped", torch.tensor(0), "sum")

    def add(self, values: Tensor, scored: Tensor) -> None:
        # The state widens here rather than at birth, since not every device has float64.
        self.total = self.total.to(widest_float(values.device)) + torch.where(scored, values, 0).sum()
        self.images = self.images + scored.sum()
        self.skipped = self.skipped + (~scored).sum()

    def compute(self) -> Tensor:
        return self.total / self.images


class FrameMean(ImageMean):
    """The mean of any (B,) values, over the images that count."""

    def update(self, values: Tensor, scored: Tensor) -> None:
        self.add(values, scored)


class DepthMetric(ImageMean):
    """One of ``FORMULAS``, on (B, 1, H, W) depth with 0 where the truth is missing."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def formula(self, preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
        return FORMULAS[self.name](preds, target, mean)

    def update(self, preds: Tensor, target: Tensor) -> None:
        preds, target, valid = _flatten(preds, target)
        self.add(self.formula(preds, target, partial(masked_mean, mask=valid)), valid.any(1))


class Delta(DepthMetric):
    """The share of pixels whose ratio to the truth, either way up, is below ``threshold``."""

    higher_is_better = True

    def __init__(self, threshold: float = 1.25) -> None:
        super().__init__("delta")
        self.threshold = threshold

    def formula(self, preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
        return _delta(self.threshold, preds, target, mean)


class SegmentSILog(ImageMean):
    """SILog within each segment, averaged over an image's segments. Label 0 is no segment."""

    def update(self, preds: Tensor, target: Tensor, segments: Tensor) -> None:
        preds, target, valid = _flatten(preds, target)
        labels, error = segments.flatten(1).long() * valid, _log_error(preds, target)
        empty = error.new_zeros(len(error), int(labels.max()) + 1 if len(error) else 1)
        count, total, squares = (
            empty.scatter_add(1, labels, values)[:, 1:] for values in (torch.ones_like(error), error, error.square())
        )
        variance = squares / count.clamp_min(1) - (total / count.clamp_min(1)).square()
        self.add(masked_mean(variance.clamp_min(0), count > 0), (count > 0).any(1))


def completion_metrics(prefix: str | None = None, names: Iterable[str] = FORMULAS) -> MetricCollection:
    """rmse, mae, irmse, imae, rel, silog, silog_kitti and delta1 to delta3, for depth in metres."""
    metrics: dict[str, Metric | MetricCollection] = {
        name: Delta(1.25 ** int(name[-1])) if name.startswith("delta") else DepthMetric(name) for name in names
    }
    # Compute groups would merge metrics whose states happen to agree after the first batch.
    return MetricCollection(metrics, prefix=prefix, compute_groups=False)
