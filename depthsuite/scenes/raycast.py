"""Rays against solids. Each solid is tested only inside its own box on the screen."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from depthsuite.scenes.textures import TILE, foliage
from depthsuite.scenes.world import Camera, Shape, Solid

NEAR = 0.03
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Hit:
    """Where rays in ``window`` enter and leave a solid, as z-depth; ``enter`` is inf on a miss."""

    solid: int
    window: Window
    enter: np.ndarray
    leave: np.ndarray


def pixel_slopes(camera: Camera, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """x / z as (1, W) and y / z as (H, 1) for the ray through each pixel's centre."""
    height, width = size
    focal = camera.focal(width)
    across = (np.arange(width, dtype=np.float32) - (width - 1) / 2) / focal
    up = ((height - 1) / 2 - np.arange(height, dtype=np.float32)) / focal
    return across[None], up[:, None]


def cast(solids: list[Solid], camera: Camera, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, list[Hit]]:
    """Returns the opaque depth (inf for sky), the index of the solid there, and the glass hits."""
    depth = np.full(size, np.inf, np.float32)
    nearest = np.zeros(size, np.intp)
    glass = []
    across, up = pixel_slopes(camera, size)
    for index, window in _windows(solids, camera, size):
        solid = solids[index]
        enter, leave = _intersect(solid, camera, across[:, window[1]], up[window[0]])
        if solid.material.glass:
            glass.append(Hit(index, window, enter, leave))
        else:
            np.copyto(nearest[window], index, where=enter < depth[window])
            np.minimum(depth[window], enter, out=depth[window])
    return depth, nearest, glass


def _windows(solids: list[Solid], camera: Camera, size: tuple[int, int]) -> Iterator[tuple[int, Window]]:
    spans = np.array([solid.axes * solid.half_size for solid in solids])
    centres = np.array([solid.centre for solid in solids]) - camera.position
    corners = (centres[:, None] + _CORNERS @ spans.transpose(0, 2, 1)) @ camera.axes
    # A solid that reaches behind the camera is bounded by where its edges cross the near plane.
    start, end = corners[:, _EDGES[:, 0]], corners[:, _EDGES[:, 1]]
    along = (NEAR - start[..., 2:]) / (end[..., 2:] - start[..., 2:] + 1e-12)
    points = np.concatenate([corners, start + along.clip(0, 1) * (end - start)], axis=1)
    ahead = points[..., 2:] > NEAR * 0.999
    scale = np.array([-1, 1]) * camera.focal(size[1])
    pixels = points[..., 1::-1] / np.maximum(points[..., 2:], NEAR) * scale + np.divide(size, 2)
    low = np.floor(np.where(ahead, pixels, np.inf).min(1)).clip(0, size).astype(int)
    high = np.ceil(np.where(ahead, pixels, -np.inf).max(1)).clip(0, size).astype(int)
    for index in np.flatnonzero((high > low).all(1)).tolist():
        yield index, (slice(low[index, 0], high[index, 0]), slice(low[index, 1], high[index, 1]))


def _intersect(solid: Solid, camera: Camera, across: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every solid is a meeting of slabs and one unit sphere or circle, in its own frame."""
    to_local = solid.axes.T / solid.half_size[:, None]
    origin = (to_local @ (camera.position - solid.centre)).tolist()
    ray = [a * across + (b * up + c) for a, b, c in (to_local @ camera.axes).tolist()]
    curved = {Shape.BOX: (), Shape.BALL: (0, 1, 2), Shape.TUBE: (0, 2)}[solid.shape]
    enter, leave = np.float32(-np.inf), np.float32(np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        if curved:
            speed = sum(ray[i] * ray[i] for i in curved)
            closest = sum(ray[i] * -origin[i] for i in curved) / speed
            miss = sum(np.square(closest * ray[i] + origin[i]) for i in curved)
            half_chord = np.sqrt((1 - miss) / speed)
            enter, leave = closest - half_chord, closest + half_chord
        for i in range(3):
            if i not in curved:
                first, second = (-1 - origin[i]) / ray[i], (1 - origin[i]) / ray[i]
                enter = np.maximum(enter, np.minimum(first, second))
                leave = np.minimum(leave, np.maximum(first, second))
        hit = (enter < leave) & (enter > NEAR)
    if solid.material.holes:
        depth = np.where(hit, enter, 0)
        x, y, z = (depth * ray[i] + origin[i] for i in range(3))
        u, v = (((t * TILE / 3).astype(int) + solid.object_id * 37) % TILE for t in (x + z, y))
        hit &= foliage()[u, v] > solid.material.holes
    return np.where(hit, enter, np.inf), np.asarray(leave)
