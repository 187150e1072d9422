"""From unordered components to layers, nearest first."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor

from depthsuite.batches import Layers

LEAST_PRESENCE = 0.01
LEAST_GAP = 0.02
# The expected share of a layer at which the counted model reports it; chosen on validation scenes.
LEAST_WEIGHT = 0.2
_BAND_PIXELS = 2**17  # bands this small stay in a CPU's cache and bound the memory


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
    """Sort (B, 4, H, W) maps along the second axis by ``key``. The carried maps must be finite.

    On a CPU, ``torch.sort`` and even ``torch.where`` are many times slower than this arithmetic.
    """
    keys, *planes = (list(values.unbind(1)) for values in (key, *carried))
    for first, second in ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2)):
        a, b = keys[first], keys[second]
        keys[first], keys[second] = torch.minimum(a, b), torch.maximum(a, b)
        swap = _exceeds(a, b)
        for plane in planes:
            plane[first], plane[second] = plane[first].lerp(plane[second], swap), plane[second].lerp(plane[first], swap)
    return [torch.stack(plane, 1) for plane in (keys, *planes)]


def decode(components: Components, least_weight: float = LEAST_WEIGHT) -> Layers:
    """The one decoding that validation, submissions and ``LayerEstimator`` all use."""
    height, width = components.depth.shape[-2:]
    in_bands = components.depth.is_cpu and not torch.compiler.is_compiling()
    rows = max(_BAND_PIXELS // width, 1) if in_bands else height
    bands = (components.rows(top, top + rows) for top in range(0, height, rows))
    decoded = [_pick(band, least_weight, band.scale * band.depth if band.counted else band.scale) for band in bands]
    return Layers(*(torch.cat(maps, 2) for maps in zip(*decoded, strict=True)))


def decode_tuples(components: Components, tuples: Tensor) -> tuple[Tensor, Tensor]:
    """Decode only the pixels that (B, T, 4, 3) tuples name, a tiny share of a photo's.

    Returns:
        (B, 4, 1, 4T) depth with a column for each point, and the tuples moved onto it. Padding, and
        points outside the photo, stay outside.
    """
    height, width = components.depth.shape[-2:]
    x, y, layer = tuples.flatten(1, 2).permute(2, 0, 1).contiguous()
    inside_x, inside_y = x.clamp(0, width - 1), y.clamp(0, height - 1)
    pixels = (inside_y * width + inside_x).long()[:, None].expand(-1, 4, -1)

    def at_points(values: Tensor | None) -> Any:
        return None if values is None else values.flatten(2).gather(2, pixels)[:, :, None]

    depth, _, *evidence = components
    sampled = at_points(depth)
    (layers,) = _pick(Components(sampled, sampled, *map(at_points, evidence)), LEAST_WEIGHT)  # the scale is not read
    columns = torch.arange(x.shape[1], dtype=x.dtype, device=x.device).expand_as(x)
    outside = (x - inside_x).abs() + (y - inside_y).abs()
    return layers, torch.stack([columns, outside, layer], 2).view_as(tuples)


def _pick(components: Components, least_weight: float, *carried: Tensor) -> list[Tensor]:
    """Each layer's depth, and its entries of the ``carried`` maps."""
    if components.presence is not None:
        ordered = sort_layers(components.depth * _exceeds(components.presence, LEAST_PRESENCE), *carried)
        return _at_counts(_stands_apart(ordered[0]), 0.5, ordered)
    # Ours: weights are expected numbers of layers, so it needs no threshold in depth.
    assert components.weight_logit is not None
    *ordered, weight = sort_layers(components.depth, *carried, components.weight_logit.detach().sigmoid())
    return _at_counts(weight.unbind(1), least_weight, ordered)


def _exceeds(values: Tensor, limit: Tensor | float) -> Tensor:
    """``values > limit`` as 0 or 1. On a CPU, only a comparison that keeps its type is vectorised."""
    with torch.no_grad():
        return values.clone().gt_(limit)


def _stands_apart(depth: Tensor) -> list[Tensor]:
    """The paper's rule, as 0 or 1: going outward from 0, drop what is too close to the last layer kept."""
    last, kept = torch.zeros_like(depth[:, 0]), []
    for candidate in depth.unbind(1):
        kept.append(_exceeds(candidate - last, LEAST_GAP))
        last = last.lerp(candidate, kept[-1])
    return kept


def _at_counts(weights: Sequence[Tensor], mark: float, ordered: list[Tensor]) -> list[Tensor]:
    """Layer k, from 0, is the sorted component at which the running weight passes k + ``mark``."""
    running, layers = list(accumulate(weights)), []
    planes = [values.unbind(1) for values in ordered]
    for layer in range(4):
        found = [torch.zeros_like(running[0])] * len(planes)
        # No weight is above 1, so an earlier component can't be this layer.
        for step in reversed(range(layer, 4)):
            passed = _exceeds(running[step], layer + mark)
            found = [farther.lerp(plane[step], passed) for farther, plane in zip(found, planes, strict=True)]
        layers.append(found)
    return [torch.stack(maps, 1) for maps in zip(*layers, strict=True)]
