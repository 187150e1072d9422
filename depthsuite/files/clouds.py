"""Files of 3D points."""

import struct
from collections.abc import Iterable
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile

import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import atomic_path
from depthsuite.files.tables import parse_table, read_text

CLOUD_SUFFIXES = frozenset({".bin", ".ply", ".pcd", ".xyz"})
MAX_CLOUD_BYTES = 2**30
MAX_TEXT_PLY_BYTES = 256 * 2**20
MAX_TEXT_PLY_LINES = 6_000_000  # trimesh holds each line as an array of its own

_ACCEPTED = "3D points: PLY, PCD, .xyz text, or a KITTI or nuScenes .bin scan"
_KITTI_FLOATS = 4  # x, y, z, reflectance
_NUSCENES_FLOATS = 5  # x, y, z, intensity, ring
_VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])
_PLY_HEADER = """ply
format binary_little_endian 1.0
element vertex {count}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def read_cloud(path: Path) -> np.ndarray:
    """(N, 3) x, y and z, in the file's own type of number."""
    readers = {".bin": _read_scan, ".ply": _read_ply, ".pcd": _read_pcd, ".xyz": _read_xyz}
    with reading(path, _ACCEPTED):
        if path.stat().st_size > MAX_CLOUD_BYTES:
            raise InputError(f"{path} is past the limit of 1 GB for a cloud. Crop or thin it.")
        return readers[path.suffix.lower()](path)


def write_cloud(path: Path, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> int:
    """Save parts of (N, 3) positions and uint8 (N, 3) colours as one binary PLY, and return the number of points.

    Only one part is in memory at a time, which no PLY library offers.
    """
    count = 0
    with atomic_path(path) as partial, TemporaryFile(dir=path.parent) as body, partial.open("wb") as file:
        for positions, colours in parts:
            vertices = np.empty(len(positions), _VERTEX)
            vertices["position"] = positions
            vertices["colour"] = colours
            body.write(vertices.tobytes())
            count += len(vertices)
        file.write(_PLY_HEADER.format(count=count).encode())
        body.seek(0)
        copyfileobj(body, file)
    return count


def _read_scan(path: Path) -> np.ndarray:
    """A scan has no header. Read with the wrong stride, signed coordinates land in the intensity and the ring."""
    floats = np.fromfile(path, "<f4")
    for stride in (_NUSCENES_FLOATS, _KITTI_FLOATS):  # whole rings are the stricter test
        if path.stat().st_size % (stride * floats.itemsize) == 0:
            rows = floats.reshape(-1, stride)
            rings = rows[:, _KITTI_FLOATS:]
            if not (rows[:, 3:] < 0).any() and (rings == rings.round()).all():
                return rows[:, :3]
    raise ValueError("its float32 values are not rows of x, y, z, intensity and, for nuScenes, ring")


def _read_ply(path: Path) -> np.ndarray:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        if file.readline(16).strip() != b"ply":
            raise ValueError("it does not start with 'ply'")
        if b"ascii" in file.readline(64) and (
            path.stat().st_size > MAX_TEXT_PLY_BYTES or sum(1 for _ in file) > MAX_TEXT_PLY_LINES
        ):
            raise InputError(
                f"{path} is past the limit of {MAX_TEXT_PLY_BYTES // 2**20} MB and {MAX_TEXT_PLY_LINES:,} lines "
                "for a text PLY. Save it as binary."
            )
        file.seek(0)
        # trimesh uses the header's words and counts unchecked.
        with reading(path, _ACCEPTED, KeyError, IndexError, TypeError, OverflowError, SyntaxError, UnboundLocalError):
            content = load_ply(file, fix_texture=False, skip_materials=True)
    if "vertices" not in content:
        raise InputError(f"{path} has no vertices; expected {_ACCEPTED}. Export its points as vertices.")
    declared = content["metadata"]["_ply_raw"]["vertex"]["length"]
    points = np.asarray(content["vertices"])
    if points.shape != (declared, 3) or points.dtype.kind not in "uif":
        raise ValueError(f"it does not hold the {declared} whole points that it declares")
    return points


def _read_pcd(path: Path) -> np.ndarray:
    from pypcd4 import PointCloud

    with reading(path, _ACCEPTED, KeyError, IndexError, TypeError, RuntimeError, MemoryError, struct.error):
        cloud = PointCloud.from_path(path)
        points = cloud.numpy(("x", "y", "z"))
    if len(points) != cloud.points:
        raise ValueError(f"it declares {cloud.points} points and holds {len(points)}")
    return points


def _read_xyz(path: Path) -> np.ndarray:
    return parse_table(read_text(path, _ACCEPTED), path).columns([0, 1, 2])
