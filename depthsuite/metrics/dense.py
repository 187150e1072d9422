"""Errors of a dense depth map, computed for each image and then averaged over images."""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from depthsuite.errors import InputError
from depthsuite.metrics.formulas import DELTA_BASE, FORMULAS, LEAST_DEPTH, Mean, delta, log_error
from depthsuite.nn.losses import masked_mean
from depthsuite.nn.selection import zero_unless


def widest_float(device: torch.device) -> torch.dtype:
    """float64, on every device that has it."""
    return torch.float32 if device.type == "mps" else torch.float64


def _flatten(preds: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(B, 1, H, W) maps as (B, N) predictions, targets and a mask of valid truth.

    Both maps are 1 outside the mask, where every formula is then finite.
    """
    if preds.shape != target.shape or preds.ndim != 4 or preds.shape[1] != 1:
        raise InputError(
            f"Expected preds and target shaped (B, 1, H, W); got {tuple(preds.shape)} and {tuple(target.shape)}."
        )
    valid = ((target > LEAST_DEPTH) & (target < torch.inf)).flatten(1)
    dtype = widest_float(preds.device)
    preds = torch.where(valid, preds.flatten(1).to(dtype), 1)
    target = torch.where(valid, target.flatten(1).to(dtype), 1)
    return preds, target, valid


def score_images(preds: Tensor, target: Tensor) -> dict[str, Tensor]:
    """Each of ``FORMULAS`` as (B,) values, from (B, 1, H, W) depth; NaN for an image with no valid truth.

    Example:
        >>> target = torch.tensor([2.0, 0.0]).view(2, 1, 1, 1)
        >>> score_images(target + 0.5, target)["rmse"].tolist()
        [0.5, nan]
    """
    preds, target, valid = _flatten(preds, target)
    mean = partial(masked_mean, mask=valid)
    empty = ~valid.any(1)
    return {name: formula(preds, target, mean).masked_fill(empty, torch.nan) for name, formula in FORMULAS.items()}


class ImageMean(Metric):
    """The mean over images of one value each: ``total / images``. A subclass's ``update`` calls ``add``.

    Attributes:
        total: The sum of the scored images' values.
        images: The number of scored images.
        skipped: The number of images without valid truth.
    """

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
        """Add the (B,) ``values`` of the images for which the bool (B,) ``scored`` holds."""
        # Never in place: a reset under inference mode leaves states that can't be changed outside it.
        # The total widens here, once the device is known, since not every device has float64.
        self.total = self.total.to(widest_float(values.device)) + torch.where(scored, values, 0).sum()
        self.images = self.images + scored.sum()
        self.skipped = self.skipped + (~scored).sum()

    def compute(self) -> Tensor:
        return self.total / self.images


class FrameMean(ImageMean):
    """The mean of any (B,) values, over the images for which the bool (B,) ``scored`` holds.

    Example:
        >>> metric = FrameMean()
        >>> metric.update(torch.tensor([1.0, 2.0, 9.0]), scored=torch.tensor([True, True, False]))
        >>> float(metric.compute()), int(metric.skipped)
        (1.5, 1)
    """

    def update(self, values: Tensor, scored: Tensor) -> None:
        self.add(values, scored)


class DepthMetric(ImageMean):
    """One of ``FORMULAS``, on (B, 1, H, W) depth with 0 where the truth is missing.

    Example:
        >>> target = torch.tensor([2.0, 4.0, 0.0]).view(1, 1, 1, 3)
        >>> preds = torch.tensor([3.0, 4.0, 9.0]).view(1, 1, 1, 3)
        >>> float(DepthMetric("mae")(preds, target))
        0.5
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def formula(self, preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
        return FORMULAS[self.name](preds, target, mean)

    def update(self, preds: Tensor, target: Tensor) -> None:
        preds, target, valid = _flatten(preds, target)
        values = self.formula(preds, target, partial(masked_mean, mask=valid))
        self.add(values, scored=valid.any(1))


class Delta(DepthMetric):
    """The share of pixels with max(preds / target, target / preds) < ``threshold``, on (B, 1, H, W) depth.

    Example:
        >>> preds = torch.tensor([1.04, 1.06]).view(1, 1, 1, 2)
        >>> float(Delta(1.05)(preds, torch.ones(1, 1, 1, 2)))
        0.5
    """

    higher_is_better = True

    def __init__(self, threshold: float = DELTA_BASE) -> None:
        super().__init__("delta")
        self.threshold = threshold

    def formula(self, preds: Tensor, target: Tensor, mean: Mean) -> Tensor:
        return delta(preds, target, mean, self.threshold)


class SegmentSILog(ImageMean):
    """The variance of ln(preds / target) within each segment, averaged over an image's segments.

    It takes (B, 1, H, W) depth and integer labels of the same shape. Label 0 is no segment.

    Example:
        Each segment may have a scale of its own:

        >>> target = torch.tensor([1.0, 2.0, 3.0, 4.0]).view(1, 1, 1, 4)
        >>> preds = torch.tensor([1.0, 2.0, 6.0, 8.0]).view(1, 1, 1, 4)
        >>> segments = torch.tensor([1, 1, 2, 2]).view(1, 1, 1, 4)
        >>> round(float(SegmentSILog()(preds, target, segments)), 6)
        0.0
    """

    def update(self, preds: Tensor, target: Tensor, segments: Tensor) -> None:
        preds, target, valid = _flatten(preds, target)
        labels = zero_unless(valid, segments.flatten(1).long())
        error = log_error(preds, target)
        highest_label = int(labels.max()) if len(labels) > 0 else 0

        def sum_by_segment(values: Tensor) -> Tensor:
            sums = values.new_zeros(len(values), highest_label + 1).scatter_add(1, labels, values)
            return sums[:, 1:]  # without label 0

        pixels = sum_by_segment(torch.ones_like(error))
        mean_error = sum_by_segment(error) / pixels.clamp_min(1)
        mean_square = sum_by_segment(error.square()) / pixels.clamp_min(1)
        variance = (mean_square - mean_error.square()).clamp_min(0)
        has_pixels = pixels > 0
        self.add(masked_mean(variance, has_pixels), scored=has_pixels.any(1))


def completion_metrics(prefix: str | None = None, names: Iterable[str] = FORMULAS) -> MetricCollection:
    """rmse, mae, irmse, imae, rel, silog, silog_kitti and delta1 to delta3, for (B, 1, H, W) metres.

    Example:
        >>> metrics = completion_metrics("test/", names=["rel", "rmse"])
        >>> metrics.update(torch.full((1, 1, 4, 4), 2.5), torch.full((1, 1, 4, 4), 2.0))
        >>> {name: float(value) for name, value in metrics.compute().items()}
        {'test/rel': 0.25, 'test/rmse': 0.5}
    """
    metrics: dict[str, Metric | MetricCollection] = {}
    for name in names:
        if name.startswith("delta"):
            power = int(name.removeprefix("delta"))
            metrics[name] = Delta(DELTA_BASE**power)
        else:
            metrics[name] = DepthMetric(name)
    # Compute groups would merge metrics whose states happen to agree after the first batch.
    return MetricCollection(metrics, prefix=prefix, compute_groups=False)
