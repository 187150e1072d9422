"""LayeredDepth's score: the share of its ordinal tuples that a prediction gets right."""

import torch
from torch import Tensor
from torchmetrics import Metric

from depthsuite.layered.tuples import KINDS, LAYER_IDS, MAX_POINTS, PADDING
from depthsuite.nn.selection import all_rows, zero_unless

# A tuple belongs to a layer's group if all of its points lie on that layer, and otherwise to the first.
GROUPS = ("mixed", "layer1", "layer3", "layer5", "layer7")
OUTCOMES = ("wrong", "right")


class TupleAccuracy(Metric):
    """Right tuples / scored tuples, pooled over images, by kind of tuple and by the layers it touches.

    A real tuple is right if all of its points exist in the prediction, with depths that increase in
    the order listed. A fake one is right if none of its points exists. A tuple with a point outside
    the image, or on an unknown layer, is not scored.

    Example:
        One pixel with two layers, and a pair of points in the right order and in the wrong one:

        >>> preds = torch.tensor([1.0, 2.0, 0.0, 0.0]).view(1, 4, 1, 1)
        >>> front, back, unused = [0, 0, 1], [0, 0, 3], [PADDING] * 3
        >>> tuples = torch.tensor([[[front, back, unused, unused], [back, front, unused, unused]]])
        >>> TupleAccuracy()(preds, tuples, torch.tensor([[True, True]]))
        {'pairs/all': tensor(0.5000), 'pairs/mixed': tensor(0.5000)}
    """

    full_state_update = False
    higher_is_better = True
    tally: Tensor  # numbers of tuples, with an axis each for KINDS, GROUPS and OUTCOMES

    def __init__(self) -> None:
        super().__init__()
        self.add_state("tally", torch.zeros(len(KINDS), len(GROUPS), len(OUTCOMES), dtype=torch.long), "sum")

    def update(self, preds: Tensor, tuples: Tensor, real: Tensor) -> None:
        """Score a batch.

        Args:
            preds: (B, 4, H, W) depth, nearest first, and 0 where there is no layer.
            tuples: Integer (B, T, 4, 3) points, as in ``depthsuite.layered.tuples``.
            real: Bool (B, T).
        """
        batch, layer_count, height, width = preds.shape
        # Each is (4, B * T): a row for each of a tuple's points, and a column for each tuple.
        x, y, layer_id = tuples.flatten(0, 1).permute(2, 1, 0).contiguous()
        layer = _layer_index(layer_id)
        is_padding = layer_id == PADDING
        readable = (x >= 0) & (x < width) & (y >= 0) & (y < height) & _is_layer_id(layer_id)

        image = torch.arange(batch, device=preds.device).repeat_interleave(tuples.shape[1])
        flat_index = (image * layer_count + layer) * (height * width) + y * width + x
        depth = preds.take(zero_unless(readable, flat_index))
        right = _is_right(depth, is_padding, real.flatten())

        on_one_layer = all_rows((layer_id[1:] == layer_id[0]) | is_padding[1:])
        group = zero_unless(on_one_layer, GROUPS.index("layer1") + layer[0])
        # Padding comes last, so a tuple has two points or more unless its second is padding.
        scored = all_rows(readable | is_padding) & ~is_padding[1]
        size = MAX_POINTS - is_padding[2].int() - is_padding[3].int()
        kind = size - KINDS["pairs"]

        # Never in place: a reset under inference mode leaves a state that can't be changed outside it.
        self.tally = self.tally + self._count(kind, group, right, scored)

    def counts(self) -> dict[str, tuple[int, int]]:
        """(right, total) under names such as ``quads/all`` and ``pairs/layer3``."""
        counts = {}
        for kind, by_group in zip(KINDS, self.tally.cpu(), strict=True):
            outcomes = {"all": by_group.sum(0)} | dict(zip(GROUPS, by_group, strict=True))
            for group, outcome in outcomes.items():
                wrong, right = outcome.tolist()
                counts[f"{kind}/{group}"] = (right, wrong + right)
        return counts

    def compute(self) -> dict[str, Tensor]:
        """Accuracy from 0 to 1. A group with no tuples is left out."""
        return {name: torch.tensor(right / total) for name, (right, total) in self.counts().items() if total > 0}

    def _count(self, kind: Tensor, group: Tensor, right: Tensor, scored: Tensor) -> Tensor:
        """A tally of the ``scored`` tuples, from each tuple's position along its three axes."""
        cell = (kind * len(GROUPS) + group) * len(OUTCOMES) + right
        # Picking out the scored tuples is slow, so the others go to an extra first bin, which is dropped.
        bins = torch.bincount(zero_unless(scored, cell + 1), minlength=self.tally.numel() + 1)
        return bins[1:].view_as(self.tally)


def _is_right(depth: Tensor, is_padding: Tensor, real: Tensor) -> Tensor:
    """Bool (N,), from the (4, N) predicted depths of N tuples' points."""
    exists = depth > 0
    # If the first point exists and the depths increase, the other points exist too.
    in_order = exists[0] & all_rows((depth[1:] > depth[:-1]) | is_padding[1:])
    none_exists = all_rows(~exists | is_padding)
    return torch.where(real, in_order, none_exists)


def _layer_index(layer_id: Tensor) -> Tensor:
    """0, 1, 2 and 3 for the ids 1, 3, 5 and 7. On a CPU, this shift is far faster than ``// 2``."""
    return layer_id >> 1


def _is_layer_id(layer_id: Tensor) -> Tensor:
    """``layer_id in LAYER_IDS`` for each element, far faster than ``torch.isin``.

    The ids are the odd numbers below 8: setting the two bits in which they differ turns them, and
    no other number, into 7.
    """
    return (layer_id | 0b110) == LAYER_IDS[-1]
