"""From unordered components to layers, nearest first."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from depthsuite.batches import Layers
from depthsuite.layered.tuples import LAYER_IDS
from depthsuite.nn.selection import choose, exceeds, zero_unless

MAX_LAYERS = len(LAYER_IDS)

# The paper's rule: a component is a layer if it is this present, and this far behind the layer before it.
LEAST_PRESENCE = 0.01
LEAST_GAP = 0.02
# The expected share of a layer at which the counted model reports it; chosen on validation scenes.
LEAST_WEIGHT = 0.2
# With this in its place, the number of layers is the sum of the weights, rounded to the nearest.
ROUNDING_WEIGHT = 0.5

_BAND_PIXELS = 2**17  # bands this small stay in a CPU's cache and bound the memory
# Ordering each of these pairs in turn sorts any four values.
_SORTING_NETWORK = ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2))


class Components(NamedTuple):
    """Float32 (B, 4, H, W) maps, in no particular order along the second axis.

    Attributes:
        depth: Relative depth.
        scale: The Laplace scale: in normalised depth, or in log depth for the counted model.
        presence: The paper's -ln(scale - 1); None for the counted model.
        weight_logit: The logit of each component's weight; None for the paper's model.
    """

    depth: Tensor
    scale: Tensor
    presence: Tensor | None = None
    weight_logit: Tensor | None = None

    @property
    def counted(self) -> bool:
        """Whether the weights, rather than ``presence``, say which layers exist."""
        return self.presence is None

    def map(self, change: Callable[[Tensor], Tensor]) -> "Components":
        """These components with ``change`` applied to every map that they have."""
        return Components(
            depth=change(self.depth),
            scale=change(self.scale),
            presence=None if self.presence is None else change(self.presence),
            weight_logit=None if self.weight_logit is None else change(self.weight_logit),
        )

    def rows(self, start: int, stop: int) -> "Components":
        return self.map(lambda values: values[:, :, start:stop])


def decode(components: Components, least_weight: float = LEAST_WEIGHT) -> Layers:
    """The one decoding that validation, submissions and ``LayerEstimator`` all use."""
    height, width = components.depth.shape[-2:]
    in_bands = components.depth.is_cpu and not torch.compiler.is_compiling()
    band_height = max(_BAND_PIXELS // width, 1) if in_bands else height
    tops = range(0, height, band_height)
    bands = [_decode_band(components.rows(top, top + band_height), least_weight) for top in tops]
    return Layers(
        depth=torch.cat([band.depth for band in bands], 2),
        uncertainty=torch.cat([band.uncertainty for band in bands], 2),
    )


def _decode_band(band: Components, least_weight: float) -> Layers:
    # The counted model's scale is in log depth, so it is a fraction of the depth.
    scale = band.scale * band.depth if band.counted else band.scale
    depth, uncertainty = _select_layers(band.depth, band.presence, band.weight_logit, least_weight, scale)
    return Layers(depth, uncertainty)


def decode_tuples(components: Components, tuples: Tensor) -> tuple[Tensor, Tensor]:
    """Decode only the pixels that (B, T, 4, 3) tuples name, a tiny share of a photo's.

    Returns:
        (B, 4, 1, 4T) depth, a picture one row high with a column for each point, and the tuples with
        their x and y moved onto it. Padding, and points outside the photo, lie outside that picture.
    """
    height, width = components.depth.shape[-2:]
    x, y, layer_id = tuples.flatten(1, 2).permute(2, 0, 1).contiguous()  # each (B, 4T)
    clamped_x = x.clamp(0, width - 1)
    clamped_y = y.clamp(0, height - 1)
    pixels = (clamped_y * width + clamped_x).long()[:, None].expand(-1, MAX_LAYERS, -1)

    def at_points(values: Tensor) -> Tensor:
        return values.flatten(2).gather(2, pixels)[:, :, None]

    # Not ``components.map``, which would also gather the scale that nothing here reads.
    presence = None if components.presence is None else at_points(components.presence)
    weight_logit = None if components.weight_logit is None else at_points(components.weight_logit)
    (depth,) = _select_layers(at_points(components.depth), presence, weight_logit, LEAST_WEIGHT)

    new_x = torch.arange(x.shape[1], dtype=x.dtype, device=x.device).expand_as(x)
    # The distance from the photo: 0, the only row, for the points inside it and for no others.
    new_y = (x - clamped_x).abs() + (y - clamped_y).abs()
    return depth, torch.stack([new_x, new_y, layer_id], 2).view_as(tuples)


def sort_layers(key: Tensor, *carried: Tensor) -> list[Tensor]:
    """Sort (B, 4, H, W) maps along the second axis by ``key``. The carried maps must be finite.

    On a CPU, ``torch.sort`` is many times slower than this sorting network.

    Returns:
        The sorted key, and then each carried map in the key's order.
    """
    keys = list(key.unbind(1))
    carried_planes = [list(values.unbind(1)) for values in carried]
    for first, second in _SORTING_NETWORK:
        a, b = keys[first], keys[second]
        keys[first] = torch.minimum(a, b)
        keys[second] = torch.maximum(a, b)
        swapped = exceeds(a, b)
        for planes in carried_planes:
            a, b = planes[first], planes[second]
            planes[first] = choose(swapped, b, a)
            planes[second] = choose(swapped, a, b)
    return [torch.stack(planes, 1) for planes in (keys, *carried_planes)]


def _select_layers(
    depth: Tensor, presence: Tensor | None, weight_logit: Tensor | None, least_weight: float, *carried: Tensor
) -> list[Tensor]:
    """Each layer's depth, and then its entries of the ``carried`` maps. All are (B, 4, H, W)."""
    if presence is not None:
        present_depth = zero_unless(exceeds(presence, LEAST_PRESENCE), depth)
        sorted_maps = sort_layers(present_depth, *carried)
        is_layer = _far_enough_apart(sorted_maps[0])
        return _layers_by_weight(is_layer, ROUNDING_WEIGHT, sorted_maps)
    # The counted model's weights are expected numbers of layers, so it needs no threshold in depth.
    assert weight_logit is not None
    *sorted_maps, weights = sort_layers(depth, *carried, weight_logit.detach().sigmoid())
    return _layers_by_weight(weights.unbind(1), least_weight, sorted_maps)


def _far_enough_apart(sorted_depth: Tensor) -> list[Tensor]:
    """The paper's rule: going outward from 0, drop what is too close to the last layer kept.

    Returns:
        For each component, a (B, H, W) map that is 1 where it is kept and 0 elsewhere.
    """
    last_kept = torch.zeros_like(sorted_depth[:, 0])
    kept = []
    for candidate in sorted_depth.unbind(1):
        keep = exceeds(candidate - last_kept, LEAST_GAP)
        last_kept = choose(keep, candidate, last_kept)
        kept.append(keep)
    return kept


def _layers_by_weight(weights: Sequence[Tensor], least_weight: float, sorted_maps: list[Tensor]) -> list[Tensor]:
    """Layer k, from 0, is the first component at which the cumulative weight exceeds k + ``least_weight``.

    Args:
        weights: A (B, H, W) map from 0 to 1 for each component, nearest first.
        sorted_maps: (B, 4, H, W) values of the components, nearest first.

    Returns:
        For each of ``sorted_maps``, the (B, 4, H, W) values of the layers; 0 where there is none.
    """
    cumulative = list(accumulate(weights))
    by_component = [values.unbind(1) for values in sorted_maps]
    by_layer = []
    for layer in range(MAX_LAYERS):
        chosen = [torch.zeros_like(cumulative[0])] * len(sorted_maps)
        # From far to near, so that the nearest wins. No weight is above 1, so no component before
        # the k-th can be layer k.
        for component in reversed(range(layer, MAX_LAYERS)):
            reached = exceeds(cumulative[component], layer + least_weight)
            chosen = [
                choose(reached, planes[component], farther)
                for planes, farther in zip(by_component, chosen, strict=True)
            ]
        by_layer.append(chosen)
    return [torch.stack(planes, 1) for planes in zip(*by_layer, strict=True)]
