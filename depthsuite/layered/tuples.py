"""LayeredDepth's ordinal tuples as arrays.

A tuple is four points of (x, y, layer); a pair or triplet ends in ``PADDING``. Layers are the
benchmark's ids 1, 3, 5 and 7. A real tuple lists its points nearest first; none of a fake one's
points exists.
"""

from typing import Any, NamedTuple

import numpy as np

KINDS = {"pairs": 2, "trips": 3, "quads": 4}
PADDING = -1
LEAST_RATIO = 1.08  # between consecutive points, so that people could tell them apart too
FAKE_SHARE = 0.1


class Tuples(NamedTuple):
    """``points`` is int32 (T, 4, 3) and ``real`` is bool (T,)."""

    points: np.ndarray
    real: np.ndarray


def from_benchmark(groups: dict[str, Any] | None) -> Tuples:
    """One subset of ``tuples.json``: a mapping from ``pairs``, ``trips`` and ``quads`` to lists."""
    rows = [(size, row) for kind, size in KINDS.items() for row in (groups or {}).get(kind) or ()]
    points = [[row[f"p{i + 1}"] if i < size else [PADDING] * 3 for i in range(4)] for size, row in rows]
    return Tuples(np.array(points, np.int32).reshape(-1, 4, 3), np.array([row["is_real"] for _, row in rows], bool))


def to_benchmark(tuples: Tuples) -> dict[str, list[dict[str, Any]]]:
    """The inverse of ``from_benchmark``."""
    sizes = (tuples.points[..., 2] != PADDING).sum(1)
    return {
        kind: [
            {**{f"p{i + 1}": points[i].tolist() for i in range(size)}, "is_real": bool(real)}
            for points, real in zip(tuples.points[sizes == size], tuples.real[sizes == size], strict=True)
        ]
        for kind, size in KINDS.items()
    }


def draw_tuples(layers: np.ndarray, count: int, seed: int) -> Tuples:
    """Up to ``count`` tuples of each kind from (L, H, W) truth. Each has a point on a glass pixel.

    A real tuple's other points lie on glass pixels half of the time, on any of their layers.
    """
    rng, exists = np.random.default_rng(seed), layers > 0
    glass = exists.sum(0) > 1
    pools = {"glass": np.argwhere(exists & glass), "any": np.argwhere(exists), "absent": np.argwhere(~exists & glass)}

    def pick(pool: str, *shape: int) -> np.ndarray:
        return pools[pool][rng.integers(len(pools[pool]), size=shape)]

    points, real = [np.empty((0, 4, 3), np.int32)], [np.empty(0, bool)]
    for size in KINDS.values() if glass.any() else ():
        on_glass = (rng.random((20 * count, size, 1)) < 0.5) | (np.arange(size)[:, None] == 0)
        drawn = np.where(on_glass, pick("glass", 20 * count, size), pick("any", 20 * count, size))
        depth = layers[tuple(drawn.T)].T
        drawn, depth = np.take_along_axis(drawn, depth.argsort(1)[..., None], 1), np.sort(depth, 1)
        drawn = drawn[(depth[:, 1:] > LEAST_RATIO * depth[:, :-1]).all(1)][: round(count * (1 - FAKE_SHARE))]
        fakes = round(len(drawn) * FAKE_SHARE / (1 - FAKE_SHARE)) if len(pools["absent"]) else 0
        both = np.concatenate([drawn, pick("absent", fakes, size)]) if fakes else drawn
        both = both[..., ::-1] * (1, 1, 2) + (0, 0, 1)
        points.append(np.pad(both, ((0, 0), (0, 4 - size), (0, 0)), constant_values=PADDING))
        real.append(np.arange(len(both)) < len(drawn))
    return Tuples(np.concatenate(points).astype(np.int32), np.concatenate(real))
