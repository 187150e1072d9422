"""Dense errors of layered depth. Predictions and targets are (B, 4, H, W), nearest first, 0 where no layer."""

from typing import Any

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from depthsuite.layered.tuples import LAYER_IDS
from depthsuite.metrics.dense import FrameMean, completion_metrics
from depthsuite.nn.losses import masked_mean
from depthsuite.nn.selection import zero_unless

LEAST_VARIANCE = 1e-20  # keeps the slope finite for a constant prediction
LEAST_ALIGNED_DEPTH = 1e-3  # a layer that the fit puts behind the camera still counts as predicted


def align_layers(preds: Tensor, target: Tensor) -> Tensor:
    """``a * preds + b``, with one least-squares fit to the truth for all of an image's layers.

    Example:
        >>> preds = torch.tensor([3.0, 5.0, 0.0, 0.0]).view(1, 4, 1, 1)
        >>> target = torch.tensor([1.0, 2.0, 0.0, 0.0]).view(1, 4, 1, 1)
        >>> align_layers(preds, target).flatten().tolist()
        [1.0, 2.0, 0.0, 0.0]
    """
    predicted = preds > 0
    in_both = predicted & (target > 0)

    def mean(values: Tensor) -> Tensor:
        return masked_mean(values, in_both).view(-1, 1, 1, 1)

    centred = preds - mean(preds)
    slope = mean(centred * target) / mean(centred.square()).clamp_min(LEAST_VARIANCE)
    aligned = (slope * centred + mean(target)).clamp_min(LEAST_ALIGNED_DEPTH)
    return zero_unless(predicted, aligned)


def count_error(preds: Tensor, target: Tensor) -> Tensor:
    """(B,) means of |predicted number of layers - true number|, over the pixels that have a true layer.

    Example:
        >>> preds = torch.tensor([1.0, 0.0, 0.0, 0.0]).view(1, 4, 1, 1)
        >>> target = torch.tensor([1.0, 2.0, 3.0, 0.0]).view(1, 4, 1, 1)
        >>> count_error(preds, target)
        tensor([2.])
    """
    predicted_count = (preds > 0).sum(1)
    true_count = (target > 0).sum(1)
    return masked_mean((predicted_count - true_count).abs().float(), true_count > 0)


class LayerErrors(nn.Module):
    """Errors of (B, 4, H, W) layers, computed for each image and then averaged over images.

    - ``layerK/rmse``, ``rel`` and ``delta1``: after ``align_layers``, where both maps have layer K.
    - ``layerK/found``: the share of the true layer's pixels at which the prediction has it too.
    - ``count_error``: see the function of that name.

    K is the benchmark's id: 1, 3, 5 or 7. A layer that never occurs scores NaN.

    Example:
        >>> preds = torch.tensor([3.0, 5.0, 0.0, 0.0]).view(1, 4, 1, 1)
        >>> target = torch.tensor([1.0, 2.0, 4.0, 0.0]).view(1, 4, 1, 1)
        >>> errors = LayerErrors()
        >>> errors.update(preds, target)
        >>> values = errors.compute()
        >>> float(values["layer3/rmse"]), float(values["layer5/found"]), float(values["count_error"])
        (0.0, 0.0, 1.0)
    """

    NAMES = ("rmse", "rel", "delta1")

    def __init__(self) -> None:
        super().__init__()
        self.errors: Any = nn.ModuleList(completion_metrics(names=self.NAMES) for _ in LAYER_IDS)
        self.found: Any = nn.ModuleList(FrameMean() for _ in LAYER_IDS)
        self.count_error = FrameMean()

    def update(self, preds: Tensor, target: Tensor) -> None:
        aligned = align_layers(preds, target)
        for layer, (errors, found) in enumerate(zip(self.errors, self.found, strict=True)):
            depth = aligned[:, layer : layer + 1]
            truth = target[:, layer : layer + 1]
            predicted = depth > 0
            errors.update(depth, zero_unless(predicted, truth))
            found.update(masked_mean(predicted.float(), truth > 0), scored=_has_truth(truth))
        self.count_error.update(count_error(preds, target), scored=_has_truth(target))

    def compute(self) -> dict[str, Tensor]:
        values = {"count_error": self.count_error.compute()}
        for layer_id, errors, found in zip(LAYER_IDS, self.errors, self.found, strict=True):
            scores = errors.compute() | {"found": found.compute()}
            values |= {f"layer{layer_id}/{name}": value for name, value in scores.items()}
        return values

    def reset(self) -> None:
        for metric in self.modules():
            if isinstance(metric, Metric):
                metric.reset()


def _has_truth(target: Tensor) -> Tensor:
    """Bool (B,): whether an image has any pixel with a true depth."""
    return torch.any((target > 0).flatten(1), dim=1)
