"""Sparse depth from any accepted file, and point clouds."""

import io
import re
from pathlib import Path

import numpy as np

from depthsuite.captures.cameras import Calibration
from depthsuite.captures.projection import project, rasterise
from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_bytes
from depthsuite.files.depth import DEPTH_SUFFIXES, read_depth
from depthsuite.files.tables import parse_table, read_text
from depthsuite.nn.resizing import Size

LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
CLOUD_SUFFIXES = frozenset({".bin", ".ply"})
SPARSE_SUFFIXES = DEPTH_SUFFIXES | LIST_SUFFIXES | CLOUD_SUFFIXES
MAX_CLOUD_BYTES = 2**30

_VERTEX = [("x", "f4"), ("y", "f4"), ("z", "f4"), ("red", "u1"), ("green", "u1"), ("blue", "u1")]
_COLUMN_ALIASES = {"u": {"u", "x", "col", "column"}, "v": {"v", "y", "row"}, "depth": {"depth", "z", "d"}}
_CLOUD = "3D points: a PLY file, or KITTI's float32 x, y, z, reflectance"
# In a lidar's own frame z is up, so most of a scan, the ground, has z < 0. In a camera's, at most about half has.
_MAX_SHARE_BEHIND = 0.6
_MAX_SHARE_OUTSIDE = 0.1
_MAX_POINTS_IN_CORNER = 4  # more than this with u and v at most 1 are normalised coordinates, not pixels


def read_sparse(path: Path, size: Size, calibration: Calibration | None = None, scale: float = 1.0) -> np.ndarray:
    """A float32 map with 0 where missing. A depth map keeps its size; points land on ``size``."""
    suffix = path.suffix.lower()
    if suffix in LIST_SUFFIXES:
        return rasterise(_read_list(path, size), size)
    if suffix not in CLOUD_SUFFIXES:
        return read_depth(path, scale)
    if calibration is None:
        raise InputError(f"{path} holds 3D points, which need the camera's intrinsics. Give --intrinsics.")
    points = _read_cloud(path)
    mostly_behind = len(points) > 0 and np.mean(points[:, 2] < 0) > _MAX_SHARE_BEHIND
    if suffix == ".bin" and mostly_behind and not calibration.knows_lidar:
        raise InputError(
            f"Most points of {path} have z < 0, so they are in the lidar's frame, not the camera's. "
            "Give --extrinsics, such as KITTI's calib_velo_to_cam.txt."
        )
    rotation, translation = calibration.pose[:3, :3], calibration.pose[:3, 3]
    return project(points @ rotation.T + translation, calibration.intrinsics_for(size), size)


def write_cloud(path: Path, depth: np.ndarray, image: np.ndarray, intrinsics: np.ndarray) -> None:
    """Save every pixel that has a depth as a coloured binary PLY, in the depth's unit."""
    from plyfile import PlyData, PlyElement

    rows, columns = np.nonzero(depth > 0)
    rays = np.linalg.inv(intrinsics).astype("f4") @ np.array([columns, rows, np.ones_like(rows)], "f4")
    x, y, z = rays * depth[rows, columns]
    red, green, blue = image[rows, columns].T
    vertices = np.rec.fromarrays([x, y, z, red, green, blue], np.dtype(_VERTEX))
    content = io.BytesIO()
    PlyData([PlyElement.describe(vertices, "vertex")]).write(content)
    write_bytes(path, content.getbuffer())


def _read_list(path: Path, size: Size) -> np.ndarray:
    """(N, 3) rows of u, v and depth."""
    table = parse_table(read_text(path, "a list of u, v, depth"), path)
    columns, count = _find_columns(table.headers)
    for row in table.rows:
        if not max(columns) < len(row.cells) <= count:
            raise InputError(
                f"{path}, line {row.line}: expected {count} values with u, v and depth, found {len(row.cells)}. "
                "Use decimal points, and name the columns in a header if there are more."
            )
    points = np.array([[row.number(column) for column in columns] for row in table.rows]).reshape(-1, 3)
    _check_in_pixels(points, size, path)
    return points


def _find_columns(headers: list[list[str]]) -> tuple[list[int], int]:
    """The columns of u, v and depth, and how many there are in all, by the last header that names each once."""
    for header in reversed(headers):
        names = [re.split(r"[^a-z]", cell)[0] for cell in header]  # "depth (m)" is "depth"
        columns = []
        for aliases in _COLUMN_ALIASES.values():
            matches = [column for column, name in enumerate(names) if name in aliases]
            if len(matches) == 1:
                columns.append(matches[0])
        if len(columns) == len(_COLUMN_ALIASES):
            return columns, len(names)
    return [0, 1, 2], 3


def _check_in_pixels(points: np.ndarray, size: Size, origin: Path) -> None:
    """Raise unless the (N, 3) points' u and v could be pixels of a photo of ``size``."""
    height, width = size
    u, v, _ = points.T
    outside = (u < -0.5) | (u >= width - 0.5) | (v < -0.5) | (v >= height - 0.5)
    too_many_outside = outside.sum() > _MAX_SHARE_OUTSIDE * len(points) + 1
    normalised = len(points) > _MAX_POINTS_IN_CORNER and np.nanmax([u, v]) <= 1
    if too_many_outside or normalised:
        raise InputError(
            f"The points of {origin} span u {u.min():g}..{u.max():g} and v {v.min():g}..{v.max():g}, which does "
            f"not fit the {width}x{height} photo. Give u (column) and v (row) in its pixels."
        )


def _read_cloud(path: Path) -> np.ndarray:
    """(N, 3) x, y and z."""
    from plyfile import PlyData, PlyParseError

    # OverflowError: a number too large for its declared type. MemoryError: a header that overstates the count.
    with reading(path, _CLOUD, PlyParseError, OverflowError, MemoryError):
        if path.stat().st_size > MAX_CLOUD_BYTES:
            raise InputError(f"{path} is past the limit of 1 GB for a cloud. Crop or thin it.")
        if path.suffix.lower() == ".bin":
            return np.frombuffer(path.read_bytes(), "<f4").reshape(-1, 4)[:, :3].astype(float)
        elements = PlyData.read(path)
        if "vertex" not in elements:
            raise InputError(f"{path} has no 'vertex' element; expected {_CLOUD}. Export its points as vertices.")
        return np.stack([elements["vertex"][axis] for axis in "xyz"], 1).astype(float)
