"""Points as sparse depth maps. Pixel centres have whole coordinates, and the nearer of two points in a pixel wins."""

import numpy as np
import torch

from depthsuite.nn.resizing import Size, scatter_points


def project(points: np.ndarray, intrinsics: np.ndarray, size: Size) -> np.ndarray:
    """(N, 3) camera-frame points as a float32 (H, W) map in their unit, 0 where none lands."""
    in_front = points[:, 2] > 0
    pixels = points[in_front] @ intrinsics.T
    pixels[:, :2] /= pixels[:, 2:]
    return rasterise(pixels, size)


def rasterise(pixels: np.ndarray, size: Size) -> np.ndarray:
    """(N, 3) rows of u (column), v (row) and depth as a float32 (H, W) map. Rows that are not finite are dropped."""
    finite = np.isfinite(pixels).all(1)
    u, v, depth = torch.from_numpy(pixels[finite]).T
    rows = (v + 0.5).floor()
    columns = (u + 0.5).floor()
    return scatter_points(rows, columns, depth.float(), size).numpy()
