"""Sparse depth from any accepted file, and point clouds."""

import io
import re
from pathlib import Path

import numpy as np
import torch

from depthsuite.captures.cameras import Calibration
from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_bytes
from depthsuite.files.depth import DEPTH_SUFFIXES, read_depth
from depthsuite.files.tables import parse_table, read_text
from depthsuite.nn.resizing import Size, scatter_points

LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
CLOUD_SUFFIXES = frozenset({".bin", ".ply"})
SPARSE_SUFFIXES = DEPTH_SUFFIXES | LIST_SUFFIXES | CLOUD_SUFFIXES
MAX_CLOUD_BYTES = 2**30

_VERTEX = [(axis, "f4") for axis in "xyz"] + [(band, "u1") for band in ("red", "green", "blue")]
_COLUMNS = ({"u", "x", "col", "column"}, {"v", "y", "row"}, {"depth", "z", "d"})


def read_sparse(path: Path, size: Size, calibration: Calibration | None = None, scale: float = 1.0) -> np.ndarray:
    """A float32 map with 0 where missing. A depth map keeps its size; points land on ``size``."""
    suffix = path.suffix.lower()
    if suffix in LIST_SUFFIXES:
        return _rasterise(_read_list(path, size), size)
    if suffix not in CLOUD_SUFFIXES:
        return read_depth(path, scale)
    if calibration is None:
        raise InputError(f"{path} holds 3D points, which need the camera's intrinsics. Give --intrinsics.")
    points = _read_cloud(path)
    if suffix == ".bin" and not calibration.knows_lidar and len(points) and np.mean(points[:, 2] < 0) > 0.6:
        raise InputError(
            f"Most points of {path} have z < 0, so they are in the lidar's frame, not the camera's. "
            "Give --extrinsics, such as KITTI's calib_velo_to_cam.txt."
        )
    return project(
        points @ calibration.pose[:3, :3].T + calibration.pose[:3, 3], calibration.intrinsics_for(size), size
    )


def project(points: np.ndarray, intrinsics: np.ndarray, size: Size) -> np.ndarray:
    """(N, 3) camera-frame points as an (H, W) map. Pixel centres have whole coordinates."""
    pixels = points[points[:, 2] > 0] @ intrinsics.T
    pixels[:, :2] /= pixels[:, 2:]
    return _rasterise(pixels, size)


def write_cloud(path: Path, depth: np.ndarray, image: np.ndarray, intrinsics: np.ndarray) -> None:
    """Save every pixel that has a depth as a coloured binary PLY, in the depth's unit."""
    from plyfile import PlyData, PlyElement

    rows, columns = np.nonzero(depth > 0)
    rays = np.linalg.inv(intrinsics).astype("f4") @ np.array([columns, rows, np.ones_like(rows)], "f4")
    fields = [*(rays * depth[rows, columns]), *image[rows, columns].T]
    vertices = np.rec.fromarrays(fields, np.dtype(_VERTEX))
    content = io.BytesIO()
    PlyData([PlyElement.describe(vertices, "vertex")]).write(content)
    write_bytes(path, content.getbuffer())


def _rasterise(pixels: np.ndarray, size: Size) -> np.ndarray:
    u, v, depth = torch.from_numpy(pixels[np.isfinite(pixels).all(1)]).T
    return scatter_points((v + 0.5).floor(), (u + 0.5).floor(), depth.float(), size).numpy()


def _read_list(path: Path, size: Size) -> np.ndarray:
    table = parse_table(read_text(path, "a list of u, v, depth"), path)
    columns, count = [0, 1, 2], 3
    for header in table.headers:
        names = [re.split(r"[^a-z]", name)[0] for name in header]
        found = [[i for i, name in enumerate(names) if name in aliases] for aliases in _COLUMNS]
        if all(len(places) == 1 for places in found):
            columns, count = [places[0] for places in found], len(names)
    for row in table.rows:
        if not max(columns) < len(row.cells) <= count:
            raise InputError(
                f"{path}, line {row.line}: expected {count} values with u, v and depth, found {len(row.cells)}. "
                "Use decimal points, and name the columns in a header if there are more."
            )
    points = np.array([[row.number(i) for i in columns] for row in table.rows]).reshape(-1, 3)
    outside = ((points[:, :2] < -0.5) | (points[:, :2] >= np.subtract(size[::-1], 0.5))).any(1)
    if outside.sum() > 0.1 * len(points) + 1 or (len(points) > 4 and np.nanmax(points[:, :2]) <= 1):
        raise InputError(
            f"The points of {path} span u {points[:, 0].min():g}..{points[:, 0].max():g} and v "
            f"{points[:, 1].min():g}..{points[:, 1].max():g}, which does not fit the {size[1]}x{size[0]} "
            "photo. Give u (column) and v (row) in its pixels."
        )
    return points


def _read_cloud(path: Path) -> np.ndarray:
    from plyfile import PlyData

    with reading(path, "3D points: a PLY file, or KITTI's float32 x, y, z, reflectance"):
        if path.stat().st_size > MAX_CLOUD_BYTES:
            raise InputError(f"{path} is past the limit of 1 GB for a cloud. Crop or thin it.")
        if path.suffix.lower() == ".bin":
            return np.frombuffer(path.read_bytes(), "<f4").reshape(-1, 4)[:, :3].astype(float)
        vertices = PlyData.read(path)["vertex"]
        return np.stack([vertices[axis] for axis in "xyz"], 1).astype(float)
