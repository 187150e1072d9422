"""Metrics of layered depth. Predictions are (B, 4, H, W), nearest first, 0 where no layer."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from depthsuite.layered.tuples import KINDS, PADDING
from depthsuite.metrics.dense import FrameMean, completion_metrics
from depthsuite.nn.losses import masked_mean

GROUPS = ("mixed", "layer1", "layer3", "layer5", "layer7")


class TupleAccuracy(Metric):
    """LayeredDepth's score, pooled over images, by kind of tuple and by the layers it touches."""

    full_state_update = False
    higher_is_better = True
    tally: Tensor  # (kind, group, wrong or right)

    def __init__(self) -> None:
        super().__init__()
        self.add_state("tally", torch.zeros(len(KINDS), len(GROUPS), 2, dtype=torch.long), "sum")

    def update(self, preds: Tensor, tuples: Tensor, real: Tensor) -> None:
        """``tuples`` is (B, T, 4, 3) and ``real`` (B, T), as in ``depthsuite.layered.tuples``."""
        _, _, height, width = preds.shape
        x, y, layer = tuples.flatten(0, 1).permute(2, 1, 0).contiguous()
        unused = layer == PADDING
        usable = (x >= 0) & (x < width) & (y >= 0) & (y < height) & (layer & ~6 == 1)
        frame = torch.arange(len(preds), device=preds.device).repeat_interleave(tuples.shape[1])
        depth = preds.take(((frame * 4 + (layer >> 1)) * height * width + y * width + x) * usable)
        exists = depth > 0
        in_order = _every((depth[1:] > depth[:-1]) | unused[1:]) & exists[0]
        right = torch.where(real.flatten(), in_order, _every(~exists | unused))
        group = (1 + (layer[0] >> 1)) * _every((layer[1:] == layer[0]) | unused[1:])
        kind = 2 - unused[2].int() - unused[3].int()
        scored = _every(usable | unused) & ~unused[1]
        cell = ((kind * len(GROUPS) + group) * 2 + right + 1) * scored
        self.tally += torch.bincount(cell, minlength=self.tally.numel() + 1)[1:].view_as(self.tally)

    def counts(self) -> dict[str, tuple[int, int]]:
        """(right, total) under names such as ``quads/all`` and ``pairs/layer3``."""
        cells = torch.cat([self.tally.sum(1, keepdim=True), self.tally], 1).tolist()
        return {
            f"{kind}/{group}": (right, wrong + right)
            for kind, row in zip(KINDS, cells, strict=True)
            for group, (wrong, right) in zip(("all", *GROUPS), row, strict=True)
        }

    def compute(self) -> dict[str, Tensor]:
        """Accuracy from 0 to 1. A group with no tuples is left out."""
        return {name: torch.tensor(right / total) for name, (right, total) in self.counts().items() if total}


def _every(conditions: Tensor) -> Tensor:
    """``all`` over the short first axis, which PyTorch would reduce slowly."""
    return functools.reduce(torch.logical_and, conditions.unbind())


def align_layers(preds: Tensor, target: Tensor) -> Tensor:
    """``preds`` under the one affine map that best fits all of an image's layers to the truth."""
    both = (preds > 0) & (target > 0)

    def mean(values: Tensor) -> Tensor:
        return masked_mean(values, both).view(-1, 1, 1, 1)

    centred = preds - mean(preds)
    slope = mean(centred * target) / mean(centred.square()).clamp_min(1e-20)
    return (slope * centred + mean(target)).clamp_min(1e-3) * (preds > 0)


def count_error(preds: Tensor, target: Tensor) -> Tensor:
    """(B,) mean absolute error of the number of layers, over pixels that have any."""
    true_count = (target > 0).sum(1)
    return masked_mean(((preds > 0).sum(1) - true_count).abs().float(), true_count > 0)


class LayerErrors(nn.Module):
    """Dense errors of each layer where both have it, the share of it found, and the count's error."""

    NAMES = ("rmse", "rel", "delta1")

    def __init__(self) -> None:
        super().__init__()
        self.errors: Any = nn.ModuleList(completion_metrics(names=self.NAMES) for _ in range(4))
        self.found: Any = nn.ModuleList(FrameMean() for _ in range(4))
        self.count_error = FrameMean()

    def update(self, preds: Tensor, target: Tensor) -> None:
        aligned = align_layers(preds, target)
        for layer, (errors, found) in enumerate(zip(self.errors, self.found, strict=True)):
            depth, truth = aligned[:, layer : layer + 1], target[:, layer : layer + 1]
            errors.update(depth, truth * (depth > 0))
            found.update(masked_mean((depth > 0).float(), truth > 0), (truth > 0).flatten(1).any(1))
        self.count_error.update(count_error(preds, target), (target > 0).flatten(1).any(1))

    def compute(self) -> dict[str, Tensor]:
        values = {"count_error": self.count_error.compute()}
        for layer, (errors, found) in enumerate(zip(self.errors, self.found, strict=True)):
            scores = errors.compute() | {"found": found.compute()}
            values |= {f"layer{2 * layer + 1}/{name}": value for name, value in scores.items()}
        return values

    def reset(self) -> None:
        for metric in self.modules():
            if isinstance(metric, Metric):
                metric.reset()
