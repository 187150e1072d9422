"""Rays against solids. Each solid is tested only inside its own box on the screen."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from depthsuite.scenes.textures import TILE, foliage
from depthsuite.scenes.world import Shape, Solid, Viewpoint

NEAR = 0.03  # metres to the near plane
NEAR_TOLERANCE = 0.999  # a point computed to lie on the near plane may round to just before it
EPSILON = 1e-12  # keeps a divisor from being 0

FOLIAGE_SPAN = 3  # the holes repeat after this many of a solid's half sizes
FOLIAGE_SHIFT = 37  # texels from one object's holes to the next one's, so that no two look alike

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
# Pairs of indices of the corners that differ along one axis.
_EDGES = np.array([(a, b) for a, b in combinations(range(8), 2) if np.count_nonzero(_CORNERS[a] != _CORNERS[b]) == 1])
_CURVED_AXES = {Shape.BOX: (), Shape.BALL: (0, 1, 2), Shape.TUBE: (0, 2)}

Window = tuple[slice, slice]  # rows and columns of the picture


@dataclass(frozen=True)
class Hit:
    """Where rays in ``window`` enter and leave a solid, as z-depth; ``enter`` is inf on a miss."""

    solid: int  # its index
    window: Window
    enter: np.ndarray
    leave: np.ndarray


def pixel_slopes(camera: Viewpoint, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """x / z as (1, W) and y / z as (H, 1) for the ray through each pixel's centre."""
    height, width = size
    focal = camera.focal(width)
    across = (np.arange(width, dtype=np.float32) - (width - 1) / 2) / focal
    up = ((height - 1) / 2 - np.arange(height, dtype=np.float32)) / focal
    return across[None], up[:, None]


def ray_directions(from_camera: np.ndarray, across: np.ndarray, up: np.ndarray) -> list[np.ndarray]:
    """The (H, W) x, y and z of the rays (across, up, 1), under the (3, 3) matrix ``from_camera``."""
    # As Python floats, the matrix's entries keep the result in float32.
    return [of_x * across + (of_y * up + of_z) for of_x, of_y, of_z in from_camera.tolist()]


def cast(solids: list[Solid], camera: Viewpoint, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, list[Hit]]:
    """Cast a ray through each pixel of a picture of ``size`` (height, width).

    Returns:
        The (H, W) depth of the nearest opaque solid in metres, inf for the sky; that solid's
        (H, W) index; and a ``Hit`` for each glass solid that may be in view.
    """
    depth = np.full(size, np.inf, np.float32)
    nearest = np.zeros(size, np.intp)
    glass = []
    across, up = pixel_slopes(camera, size)
    for index, window in _windows(solids, camera, size):
        solid = solids[index]
        rows, columns = window
        enter, leave = _intersect(solid, camera, across[:, columns], up[rows])
        if solid.material.glass:
            glass.append(Hit(index, window, enter, leave))
        else:
            np.copyto(nearest[window], index, where=enter < depth[window])
            np.minimum(depth[window], enter, out=depth[window])
    return depth, nearest, glass


def _windows(solids: list[Solid], camera: Viewpoint, size: tuple[int, int]) -> Iterator[tuple[int, Window]]:
    """The index of each solid that may be in view, and the pixels that its bounding box covers."""
    spans = np.array([solid.axes * solid.half_size for solid in solids])
    centres = np.array([solid.centre for solid in solids]) - camera.position
    corners = (centres[:, None] + _CORNERS @ spans.transpose(0, 2, 1)) @ camera.axes

    # A solid that reaches behind the camera is bounded by where its edges cross the near plane.
    start = corners[:, _EDGES[:, 0]]
    end = corners[:, _EDGES[:, 1]]
    along = (NEAR - start[..., 2:]) / (end[..., 2:] - start[..., 2:] + EPSILON)
    crossings = start + along.clip(0, 1) * (end - start)
    points = np.concatenate([corners, crossings], axis=1)  # (solids, points, 3), in the camera's frame

    y_and_x = points[..., [1, 0]]
    z = points[..., 2:]
    scale = np.array([-1, 1]) * camera.focal(size[1])  # rows count downwards, and y points up
    pixels = y_and_x / np.maximum(z, NEAR) * scale + np.divide(size, 2)
    ahead = z > NEAR * NEAR_TOLERANCE
    top_left = np.floor(np.where(ahead, pixels, np.inf).min(1)).clip(0, size).astype(int)
    bottom_right = np.ceil(np.where(ahead, pixels, -np.inf).max(1)).clip(0, size).astype(int)
    in_view = (bottom_right > top_left).all(1)
    for index in np.flatnonzero(in_view).tolist():
        top, left = top_left[index].tolist()
        bottom, right = bottom_right[index].tolist()
        yield index, (slice(top, bottom), slice(left, right))


def _intersect(solid: Solid, camera: Viewpoint, across: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The depths at which rays enter and leave a solid; the first is inf on a miss.

    In its own frame, a solid is the intersection of a unit sphere or circle, over its curved axes,
    with a slab from -1 to 1 along each other axis.
    """
    to_local = solid.axes.T / solid.half_size[:, None]
    origin = (to_local @ (camera.position - solid.centre)).tolist()
    ray = ray_directions(to_local @ camera.axes, across, up)
    curved = _CURVED_AXES[solid.shape]
    enter = np.float32(-np.inf)
    leave = np.float32(np.inf)
    # A ray along a slab divides by 0, and one that misses the sphere takes a negative root.
    with np.errstate(divide="ignore", invalid="ignore"):
        if curved:
            squared_length = sum(ray[axis] * ray[axis] for axis in curved)
            closest = sum(ray[axis] * -origin[axis] for axis in curved) / squared_length
            squared_distance = sum(np.square(closest * ray[axis] + origin[axis]) for axis in curved)
            half_chord = np.sqrt((1 - squared_distance) / squared_length)
            enter = closest - half_chord
            leave = closest + half_chord
        for axis in range(3):
            if axis not in curved:
                at_low_face = (-1 - origin[axis]) / ray[axis]
                at_high_face = (1 - origin[axis]) / ray[axis]
                enter = np.maximum(enter, np.minimum(at_low_face, at_high_face))
                leave = np.minimum(leave, np.maximum(at_low_face, at_high_face))
        hit = (enter < leave) & (enter > NEAR)
    if solid.material.holes > 0:
        depth = np.where(hit, enter, 0)
        x, y, z = (depth * ray[axis] + origin[axis] for axis in range(3))
        hit &= _is_leaf(solid, x + z, y)
    return np.where(hit, enter, np.inf), np.asarray(leave)


def _is_leaf(solid: Solid, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """False where foliage has a hole, at surface coordinates in the solid's own frame."""

    def texel(coordinate: np.ndarray) -> np.ndarray:
        return ((coordinate * TILE / FOLIAGE_SPAN).astype(int) + solid.object_id * FOLIAGE_SHIFT) % TILE

    return foliage()[texel(u), texel(v)] > solid.material.holes
