"""Points as sparse depth maps. Pixel centres have whole coordinates, and the nearer of two points in a pixel wins."""

from collections.abc import Iterable, Iterator

import numpy as np

from depthsuite.captures.cameras import Camera
from depthsuite.completion.full_size import bands
from depthsuite.nn.resizing import Size

POINTS_AT_ONCE = 1_000_000


def project(points: np.ndarray, camera: Camera, size: Size) -> np.ndarray:
    """(N, 3) points as a float32 (H, W) map in their unit, 0 where none lands."""
    starts = range(0, len(points), POINTS_AT_ONCE)
    return rasterise((camera.project(points[start : start + POINTS_AT_ONCE]) for start in starts), size)


def rasterise(parts: Iterable[np.ndarray], size: Size) -> np.ndarray:
    """Parts of (N, 3) u (column), v (row) and depth as a float32 (H, W) map. Points off the map are dropped."""
    nearest = np.full(size, np.inf, np.float32)
    for pixels in parts:
        columns, rows = np.floor(pixels[:, :2] + 0.5).T
        depth = pixels[:, 2].clip(max=np.finfo(np.float32).max).astype(np.float32)
        kept = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1]) & (depth > 0)
        kept &= np.isfinite(pixels[:, 2])
        np.minimum.at(nearest.ravel(), rows[kept].astype(int) * size[1] + columns[kept].astype(int), depth[kept])
    nearest[np.isinf(nearest)] = 0
    return nearest


def unproject(depth: np.ndarray, camera: Camera, step: int = 1) -> Iterator[tuple[np.ndarray, tuple]]:
    """Band by band, the (N, 3) points of an (H, W) map in the camera's own frame, and their rows and columns.

    Args:
        step: Take every so many rows and columns.
    """
    thinned = depth[::step, ::step]
    for band in bands((thinned.shape[0], thinned.shape[1])):
        rows, columns = np.nonzero(thinned[band])
        rows, columns = (rows + band.start) * step, columns * step
        points = camera.unproject(np.column_stack([columns, rows]), depth[rows, columns])
        has_ray = np.isfinite(points).all(1)
        yield points[has_ray], (rows[has_ray], columns[has_ray])
