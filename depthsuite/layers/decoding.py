"""From unordered components to layers, nearest first."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from depthsuite.batches import Layers

LEAST_PRESENCE = 0.01
LEAST_GAP = 0.02
# The expected share of a layer at which the counted model reports it; chosen on validation scenes.
LEAST_WEIGHT = 0.2
_BAND_PIXELS = 2**19  # bands this small stay in the cache and bound the memory


class Components(NamedTuple):
    """Float32 (B, 4, H, W) maps, in no particular order along the second axis.

    Attributes:
        depth: Relative depth.
        scale: The Laplace scale: in normalised depth, or in log depth for the counted model.
        presence: The paper's -ln(scale - 1); None for the counted model.
        weight_logit: Of the weighted and counted models.
    """

    depth: Tensor
    scale: Tensor
    presence: Tensor | None = None
    weight_logit: Tensor | None = None

    @property
    def counted(self) -> bool:
        return self.presence is None

    def map(self, change: Callable[[Tensor], Tensor]) -> "Components":
        optional = (None if values is None else change(values) for values in self[2:])
        return Components(change(self.depth), change(self.scale), *optional)

    def rows(self, start: int, stop: int) -> "Components":
        return self.map(lambda values: values[:, :, start:stop])


def sort_layers(key: Tensor, *carried: Tensor) -> list[Tensor]:
    """Sort (B, 4, H, W) maps along the second axis by ``key``; far faster than ``torch.sort`` here."""
    planes = [list(values.unbind(1)) for values in (key, *carried)]
    for first, second in ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2)):
        swap = planes[0][first] > planes[0][second]
        for plane in planes:
            a, b = plane[first], plane[second]
            plane[first], plane[second] = torch.where(swap, b, a), torch.where(swap, a, b)
    return [torch.stack(plane, 1) for plane in planes]


def decode(components: Components, least_weight: float = LEAST_WEIGHT) -> Layers:
    """The one decoding that validation, submissions and ``LayerEstimator`` all use."""
    height, width = components.depth.shape[-2:]
    band = max(_BAND_PIXELS // max(width, 1), 1)
    rule: Callable[[Components], Layers] = (
        partial(_by_count, least_weight=least_weight) if components.counted else _by_gap
    )
    bands = [rule(components.rows(top, top + band)) for top in range(0, height, band)]
    return Layers(*(torch.cat(maps, 2) for maps in zip(*bands, strict=True)))


def decode_tuples(components: Components, tuples: Tensor) -> tuple[Tensor, Tensor]:
    """Decode only the pixels that (B, T, 4, 3) tuples name, a tiny share of a photo's.

    Returns:
        (B, 4, 1, 4T) depth with a column for each point, and the tuples moved onto it. Padding, and
        points outside the photo, stay outside.
    """
    height, width = components.depth.shape[-2:]
    x, y, layer = tuples.flatten(1, 2).unbind(2)
    pixels = (y.clamp(0, height - 1) * width + x.clamp(0, width - 1)).long()[:, None].expand(-1, 4, -1)
    gathered = components.map(lambda values: values.flatten(2).gather(2, pixels)[:, :, None])
    columns = torch.arange(x.shape[1], dtype=x.dtype, device=x.device).expand_as(x)
    outside = (x < 0) | (x >= width) | (y < 0) | (y >= height)
    return decode(gathered).depth, torch.stack([columns, outside, layer], 2).view_as(tuples)


def _by_gap(components: Components) -> Layers:
    """The paper's rule: going outward, drop what is absent or too close to the last layer kept."""
    assert components.presence is not None
    present = (components.presence > LEAST_PRESENCE) & (components.depth > LEAST_GAP)
    depth, scale = sort_layers(components.depth.masked_fill(~present, torch.inf), components.scale)
    last, kept = torch.full_like(depth[:, 0], -torch.inf), []
    for candidate in depth.unbind(1):
        keep = (candidate - last > LEAST_GAP) & (candidate < torch.inf)
        last = torch.where(keep, candidate, last)
        kept.append(keep)
    return _at_counts(torch.stack(kept, 1).float(), depth, scale, 0.5)


def _by_count(components: Components, least_weight: float) -> Layers:
    """Ours: weights are expected numbers of layers, so it needs no threshold in depth."""
    assert components.weight_logit is not None
    depth, scale, weight = sort_layers(components.depth, components.scale, components.weight_logit.detach().sigmoid())
    return _at_counts(weight, depth, scale * depth, least_weight)


def _at_counts(weight: Tensor, depth: Tensor, uncertainty: Tensor, mark: float) -> Layers:
    """Layer k, from 0, is the sorted component at which the running weight passes k + ``mark``."""
    running = [weight[:, :1]]
    for step in range(1, 4):
        running.append(running[-1] + weight[:, step : step + 1])
    marks = torch.arange(4, device=weight.device).view(1, 4, 1, 1) + mark
    index = torch.stack([total <= marks for total in running]).sum(0)
    exists, index = index < 4, index.clamp_max(3)
    return Layers(*(torch.where(exists, values.gather(1, index), 0) for values in (depth, uncertainty)))
