"""Camera calibration files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from depthsuite.errors import InputError, reading
from depthsuite.files.tables import parse_table, read_text

_ACCEPTED = "intrinsics: 'fx fy cx cy', a 3x3 or 3x4 matrix, YAML with those names, or KITTI's calibration"


@dataclass(frozen=True)
class Calibration:
    """Where a 3D point lands in the photo.

    Attributes:
        intrinsics: (3, 3) in pixels.
        pose: (4, 4) from the points' frame to the camera's (x right, y down, z forward).
        knows_lidar: Whether ``pose`` includes a lidar-to-camera transform.
        size: The (height, width) that the file was made for, if it says.
    """

    intrinsics: np.ndarray
    pose: np.ndarray
    knows_lidar: bool = False
    size: tuple[float, float] | None = None

    def intrinsics_for(self, size: tuple[int, int]) -> np.ndarray:
        """The intrinsics, once they are known to belong to a photo of ``size``."""
        (height, width), (cx, cy) = size, self.intrinsics[:2, 2]
        if (self.size or size) != size or not (0 <= cx <= width and 0 <= cy <= height):
            made_for = f"a {self.size[1]:g}x{self.size[0]:g} photo" if self.size else f"a centre at ({cx:g}, {cy:g})"
            raise InputError(
                f"The intrinsics are for {made_for}, but the photo is {width}x{height}. Give this photo's."
            )
        return self.intrinsics


def read_calibration(path: Path, extrinsics: Path | None = None, camera: int = 2) -> Calibration:
    """Read intrinsics, and optionally a lidar-to-camera transform. ``camera`` is KITTI's number."""
    fields = _fields(path, _ACCEPTED)
    names = f"p_rect_0{camera}", f"p{camera}", "camera_matrix", "intrinsics", "k", ""
    values = next((fields[name] for name in names if name in fields), [])
    if {"fx", "fy", "cx", "cy"} <= fields.keys():
        values = [fields[name][0] for name in ("fx", "fy", "cx", "cy")]
    if len(values) == 4:
        values = [values[0], 0, values[2], 0, values[1], values[3], 0, 0, 1]
    matrix = np.reshape(values, (3, -1)) if len(values) in (9, 12) else np.zeros((3, 3))
    if not (np.isfinite(matrix).all() and matrix.diagonal().min() > 0 and np.allclose(matrix[2, :3], (0, 0, 1))):
        raise InputError(
            f"{path} holds {len(values)} usable numbers that form no camera; expected {_ACCEPTED}, row by row."
        )
    pose = np.eye(4)
    if matrix.shape[1] == 4:
        pose[:3, 3] = np.linalg.solve(matrix[:, :3], matrix[:, 3])
    lidar = _transform(_fields(extrinsics, "a transform"), extrinsics) if extrinsics else None
    if lidar is None and fields.keys() & {"tr_velo_to_cam", "tr"}:
        lidar = _transform(fields, path)
    if lidar is not None:
        rectify = np.eye(4)
        rectify[:3, :3] = np.reshape(fields.get("r_rect_00", fields.get("r0_rect", np.eye(3))), (3, 3))
        pose = pose @ rectify @ lidar
    sizes = ("yres", "xres"), ("height", "width"), ("image_height", "image_width")
    size = next(((fields[h][0], fields[w][0]) for h, w in sizes if h in fields and w in fields), None)
    return Calibration(matrix[:, :3], pose, lidar is not None, size)


def _transform(fields: dict[str, list[float]], origin: Path) -> np.ndarray:
    values = next((fields[name] for name in ("tr_velo_to_cam", "tr", "") if name in fields), [])
    if len(fields.get("r", [])) == 9 and len(fields.get("t", [])) == 3:
        values = np.c_[np.reshape(fields["r"], (3, 3)), fields["t"]].ravel().tolist()
    if len(values) not in (12, 16):
        raise InputError(
            f"{origin} holds no transform; expected a 3x4 or 4x4 matrix, or KITTI's calib_velo_to_cam.txt."
        )
    return np.vstack([np.reshape(values[:12], (3, 4)), (0, 0, 0, 1)])


def _fields(path: Path, expected: str) -> dict[str, list[float]]:
    """The file's numbers by lower-case name. Bare numbers have the name ''."""
    text = read_text(path, expected)
    if ":" not in text:
        table = parse_table(text, path)
        values = [row.number(column) for row in table.rows for column in range(len(row.cells))]
        named = [
            pair for names in table.headers if len(names) == len(values) for pair in zip(names, values, strict=True)
        ]
        return {name: [value] for name, value in named} | {"": values}
    with reading(path, expected):
        return _flatten(yaml.load(text.replace("%YAML:1.0", "").expandtabs(2), yaml.BaseLoader))


def _flatten(node: Any, name: str = "") -> dict[str, list[float]]:
    if isinstance(node, dict):
        parts = [_flatten(child, name if key == "data" else key.lower()) for key, child in node.items()]
        return {key: values for part in parts for key, values in part.items()}
    try:
        return {name: [float(word) for item in np.ravel(node) for word in str(item).split()]}
    except ValueError:
        return {}
