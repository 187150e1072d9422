"""LayeredDepth's ordinal tuples as arrays.

A tuple is four points of (x, y, layer); a pair or triplet ends in ``PADDING``. Layers are the
benchmark's ids 1, 3, 5 and 7. A real tuple lists its points nearest first; none of a fake one's
points exists.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

KINDS = {"pairs": 2, "trips": 3, "quads": 4}  # the number of points in each
MAX_POINTS = 4
LAYER_IDS = (1, 3, 5, 7)  # nearest first
PADDING = -1

LEAST_RATIO = 1.08  # of the depths of consecutive points, so that people could tell them apart too
FAKE_SHARE = 0.1
GLASS_SHARE = 0.5  # of a real tuple's points after the first, those that are drawn from glass pixels alone
CANDIDATES_PER_TUPLE = 20  # many are rejected, for points too close in depth


class Tuples(NamedTuple):
    """``points`` is int32 (T, 4, 3) and ``real`` is bool (T,)."""

    points: np.ndarray
    real: np.ndarray


def from_benchmark(groups: dict[str, Any] | None) -> Tuples:
    """One subset of ``tuples.json``: a mapping from ``pairs``, ``trips`` and ``quads`` to lists."""
    groups = groups or {}
    points, real = [], []
    for kind, size in KINDS.items():
        padding = [[PADDING, PADDING, PADDING]] * (MAX_POINTS - size)
        for entry in groups.get(kind) or ():
            points.append([entry[name] for name in _point_names(size)] + padding)
            real.append(entry["is_real"])
    return Tuples(np.array(points, np.int32).reshape(-1, MAX_POINTS, 3), np.array(real, bool))


def to_benchmark(tuples: Tuples) -> dict[str, list[dict[str, Any]]]:
    """The inverse of ``from_benchmark``."""
    layer_ids = tuples.points[..., 2]
    sizes = (layer_ids != PADDING).sum(1)
    groups: dict[str, list[dict[str, Any]]] = {}
    for kind, size in KINDS.items():
        groups[kind] = []
        for index in np.flatnonzero(sizes == size):
            entry = dict(zip(_point_names(size), tuples.points[index, :size].tolist(), strict=True))
            entry["is_real"] = bool(tuples.real[index])
            groups[kind].append(entry)
    return groups


@cache
def _point_names(size: int) -> tuple[str, ...]:
    return tuple(f"p{number}" for number in range(1, size + 1))


def draw_tuples(layers: np.ndarray, count: int, seed: int) -> Tuples:
    """Up to ``count`` tuples of each kind from (L, H, W) truth. Each has a point on a glass pixel.

    A real tuple's other points lie on glass pixels half of the time, on any of their layers.
    """
    exists = layers > 0
    glass = exists.sum(0) > 1
    if not glass.any():
        return Tuples(np.empty((0, MAX_POINTS, 3), np.int32), np.empty(0, bool))

    # Each is an (N, 3) list of indices into ``layers``: layer, y and x.
    on_glass = np.argwhere(exists & glass)
    anywhere = np.argwhere(exists)
    absent = np.argwhere(~exists & glass)
    rng = np.random.default_rng(seed)

    def sample(indices: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        return indices[rng.integers(len(indices), size=shape)]

    points, real = [], []
    for size in KINDS.values():
        shape = CANDIDATES_PER_TUPLE * count, size
        from_glass = rng.random(shape) < GLASS_SHARE
        from_glass[:, 0] = True
        candidates = np.where(from_glass[..., None], sample(on_glass, shape), sample(anywhere, shape))
        drawn = _clearly_ordered(candidates, layers)[: round(count * (1 - FAKE_SHARE))]
        points.append(_as_points(drawn))
        real.append(np.ones(len(drawn), bool))

        fake_count = round(len(drawn) * FAKE_SHARE / (1 - FAKE_SHARE))
        if fake_count > 0 and len(absent) > 0:
            points.append(_as_points(sample(absent, (fake_count, size))))
            real.append(np.zeros(fake_count, bool))
    return Tuples(np.concatenate(points), np.concatenate(real))


def _clearly_ordered(candidates: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Those of the (T, size, 3) indices whose depths are ``LEAST_RATIO`` apart, each sorted nearest first."""
    layer, y, x = np.moveaxis(candidates, -1, 0)
    depth = layers[layer, y, x]
    ordered = np.take_along_axis(candidates, depth.argsort(1)[..., None], 1)
    depth = np.sort(depth, 1)
    far_enough_apart = (depth[:, 1:] > LEAST_RATIO * depth[:, :-1]).all(1)
    return ordered[far_enough_apart]


def _as_points(indices: np.ndarray) -> np.ndarray:
    """(T, size, 3) indices of layer, y and x as the padded (T, 4, 3) points of ``Tuples``."""
    count, size, _ = indices.shape
    layer, y, x = np.moveaxis(indices, -1, 0)
    layer_id = 2 * layer + 1  # the odd numbers, as in LAYER_IDS
    points = np.full((count, MAX_POINTS, 3), PADDING, np.int32)
    points[:, :size] = np.stack([x, y, layer_id], -1)
    return points
