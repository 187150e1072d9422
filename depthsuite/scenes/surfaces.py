"""The geometry that shading needs. A map of vectors is float32 (3, H, W)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from depthsuite.scenes.world import Shape, Solid

EPSILON = 1e-12  # keeps the length of a zero vector above 0
ON_CAP = 0.98  # a point this far through the bevel at a tube's end lies on its flat cap


class Surface(NamedTuple):
    """Unit (3, H, W) normals in the world's frame, and (H, W) texture coordinates in metres."""

    normal: np.ndarray
    u: np.ndarray
    v: np.ndarray


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors) + EPSILON)


def everywhere(vector: np.ndarray) -> np.ndarray:
    """One vector as a (3, 1, 1) map, which broadcasts to every pixel."""
    return np.asarray(vector, np.float32).reshape(3, 1, 1)


def per_pixel(per_solid: Sequence[ArrayLike], index: np.ndarray) -> np.ndarray:
    """A value for each solid, as (..., H, W) maps. ``index`` is the (H, W) solid at each pixel."""
    return np.take(np.moveaxis(np.array(per_solid, np.float32), 0, -1), index, axis=-1)


def surface_at(solids: list[Solid], index: np.ndarray, points: np.ndarray) -> Surface:
    """The surface at (3, H, W) world ``points``, each of which lies on the solid that ``index`` names."""
    axes = per_pixel([solid.axes for solid in solids], index)
    half_size = per_pixel([solid.half_size for solid in solids], index)
    shape = per_pixel([solid.shape for solid in solids], index)
    bevel = per_pixel([solid.material.bevel_metres for solid in solids], index)
    offset = points - per_pixel([solid.centre for solid in solids], index)
    local = np.stack([dot(axes[:, axis], offset) for axis in range(3)])

    # Along a flat axis, the normal grows from 0 to 1 over the last ``bevel`` metres before a face.
    to_face = half_size - abs(local)
    flat_normal = np.copysign(np.maximum(1 - to_face / np.minimum(bevel, half_size), 0), local)
    is_curved = np.stack([shape != Shape.BOX, shape == Shape.BALL, shape != Shape.BOX])  # along x, y and z
    curved_normal = unit(np.where(is_curved, local, 0) / (half_size * half_size))
    normal = np.where(is_curved, curved_normal, flat_normal)
    on_cap = (shape == Shape.TUBE) & (abs(flat_normal[1]) >= ON_CAP)
    normal[0][on_cap] = 0
    normal[2][on_cap] = 0

    # The texture is projected along the axis that the surface faces most.
    x, y, z = abs(normal)
    u = np.where(x > np.maximum(y, z), local[2], local[0])
    v = np.where(y > np.maximum(x, z), local[2], local[1])
    world_normal = np.stack([dot(axes[axis], normal) for axis in range(3)])
    return Surface(unit(world_normal), u, v)
