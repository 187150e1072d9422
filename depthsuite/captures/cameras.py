"""Camera calibration files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from depthsuite.errors import InputError, reading
from depthsuite.files.tables import parse_table, read_text

_ACCEPTED = "intrinsics: 'fx fy cx cy', a 3x3 or 3x4 matrix, YAML with those names, or KITTI's calibration"
_UNNAMED = ""  # the field of a file's bare numbers
_PINHOLE_NAMES = ("fx", "fy", "cx", "cy")
_SIZE_NAMES = (("yres", "xres"), ("height", "width"), ("image_height", "image_width"))
_LIDAR_NAMES = ("tr_velo_to_cam", "tr")
_RECTIFICATION_NAMES = ("r_rect_00", "r0_rect")

Fields = dict[str, list[float]]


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
        height, width = size
        cx, cy = self.intrinsics[:2, 2]
        other_size = self.size is not None and self.size != size
        centre_inside = 0 <= cx <= width and 0 <= cy <= height
        if other_size or not centre_inside:
            made_for = f"a {self.size[1]:g}x{self.size[0]:g} photo" if self.size else f"a centre at ({cx:g}, {cy:g})"
            raise InputError(
                f"The intrinsics are for {made_for}, but the photo is {width}x{height}. Give this photo's."
            )
        return self.intrinsics


def read_calibration(path: Path, extrinsics: Path | None = None, camera: int = 2) -> Calibration:
    """Read intrinsics, and optionally a lidar-to-camera transform. ``camera`` is KITTI's number."""
    fields = _fields(path, _ACCEPTED)
    matrix = _camera_matrix(fields, camera, path)
    intrinsics = matrix[:, :3]
    pose = np.eye(4)
    if matrix.shape[1] == 4:  # a projection matrix, K [I | t]
        pose[:3, 3] = np.linalg.solve(intrinsics, matrix[:, 3])
    lidar = None
    if extrinsics:
        lidar = _transform(_fields(extrinsics, "a transform"), extrinsics)
    elif any(name in fields for name in _LIDAR_NAMES):
        lidar = _transform(fields, path)
    if lidar is not None:
        pose = pose @ _rectification(fields, path) @ lidar
    return Calibration(intrinsics, pose, knows_lidar=lidar is not None, size=_photo_size(fields))


def _camera_matrix(fields: Fields, camera: int, origin: Path) -> np.ndarray:
    """(3, 3) intrinsics, or a (3, 4) projection matrix."""
    if all(fields.get(name) for name in _PINHOLE_NAMES):
        values = [fields[name][0] for name in _PINHOLE_NAMES]
    else:
        values = _first_of(fields, (f"p_rect_0{camera}", f"p{camera}", "camera_matrix", "intrinsics", "k", _UNNAMED))
    if len(values) == len(_PINHOLE_NAMES):
        fx, fy, cx, cy = values
        values = [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    if len(values) in (9, 12):
        matrix = np.reshape(values, (3, -1))
        if np.isfinite(matrix).all() and matrix.diagonal().min() > 0 and np.allclose(matrix[2, :3], (0, 0, 1)):
            return matrix
    raise InputError(
        f"{origin} holds {len(values)} usable numbers that form no camera; expected {_ACCEPTED}, row by row."
    )


def _transform(fields: Fields, origin: Path) -> np.ndarray:
    """(4, 4), from a rotation R and a translation T, or from one matrix."""
    if len(fields.get("r", [])) == 9 and len(fields.get("t", [])) == 3:
        values = np.column_stack([np.reshape(fields["r"], (3, 3)), fields["t"]]).ravel().tolist()
    else:
        values = _first_of(fields, (*_LIDAR_NAMES, _UNNAMED))
    if len(values) not in (12, 16):
        raise InputError(
            f"{origin} holds no transform; expected a 3x4 or 4x4 matrix, or KITTI's calib_velo_to_cam.txt."
        )
    return np.vstack([np.reshape(values[:12], (3, 4)), (0, 0, 0, 1)])


def _rectification(fields: Fields, origin: Path) -> np.ndarray:
    """(4, 4) rotation from KITTI's reference camera to its rectified frame; the identity if there is none."""
    rectification = np.eye(4)
    if any(name in fields for name in _RECTIFICATION_NAMES):
        values = _first_of(fields, _RECTIFICATION_NAMES)
        if len(values) != 9:
            raise InputError(
                f"{origin} holds a rectifying rotation of {len(values)} numbers; expected a 3x3 matrix, row by row."
            )
        rectification[:3, :3] = np.reshape(values, (3, 3))
    return rectification


def _photo_size(fields: Fields) -> tuple[float, float] | None:
    for height, width in _SIZE_NAMES:
        if fields.get(height) and fields.get(width):
            return fields[height][0], fields[width][0]
    return None


def _first_of(fields: Fields, names: Iterable[str]) -> list[float]:
    """The numbers under the first of ``names`` that the file has; none if it has none of them."""
    return next((fields[name] for name in names if name in fields), [])


def _fields(path: Path, expected: str) -> Fields:
    """The file's numbers by lower-case name."""
    text = read_text(path, expected)
    if ":" not in text:
        return _table_fields(text, path)
    # OpenCV's version line is not valid YAML. BaseLoader ignores its tags, and leaves every value as text.
    text = text.replace("%YAML:1.0", "").expandtabs(2)
    with reading(path, expected, yaml.YAMLError, RecursionError):  # PyYAML recurses once for each open bracket
        document = yaml.load(text, yaml.BaseLoader)
    return _yaml_fields(document)


def _table_fields(text: str, origin: Path) -> Fields:
    """All of a table's numbers as one unnamed field, and each by its own name if a header names them all."""
    table = parse_table(text, origin)
    values = [row.number(column) for row in table.rows for column in range(len(row.cells))]
    fields: Fields = {}
    for header in table.headers:
        if len(header) == len(values):
            fields |= {name: [value] for name, value in zip(header, values, strict=True)}
    fields[_UNNAMED] = values
    return fields


def _yaml_fields(node: Any, name: str = _UNNAMED) -> Fields:
    """The numbers at any depth below ``node``, each under its innermost key. Values with words are left out."""
    if isinstance(node, dict):
        fields: Fields = {}
        for key, child in node.items():
            # OpenCV and ROS keep a matrix's numbers under 'data', below the matrix's name.
            fields |= _yaml_fields(child, name if key == "data" else key.lower())
        return fields
    try:
        words = " ".join(str(item) for item in np.ravel(node)).split()
        return {name: [float(word) for word in words]}
    except ValueError:
        return {}
