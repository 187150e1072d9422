"""Where the camera of each frame of a sequence stood. Poses are (4, 4), from the camera's frame to the world's."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from depthsuite.captures.calibration import naming
from depthsuite.captures.calibration_formats import FormatError, rigid_transform
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.captures.sequences import nearest_in_time, time_stamps
from depthsuite.errors import InputError
from depthsuite.files.tables import parse_table, read_text

_ACCEPTED = "poses: a folder of 4x4 matrices, TUM's groundtruth.txt or Redwood's .log"
_TUM_COLUMNS = 8  # time, x, y, z, and a quaternion with its scalar last
_LOG_ROW_LENGTHS = [3, 4, 4, 4, 4]  # three frame numbers, then the matrix


def read_poses(path: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The poses of those frames that have one. ``names`` are all the frames of the sequence."""
    if path.is_dir():
        poses = _read_folder(path, names)
    else:
        rows = _read_rows(path)
        with naming(path):
            poses = _from_log(rows, names) if path.suffix.lower() == ".log" else _from_tum(rows, names)
    if not poses:
        raise InputError(f"{path} holds no pose for any frame, such as '{names[0]}'; expected {_ACCEPTED}.")
    return poses


def _read_rows(path: Path) -> list[list[float]]:
    rows = parse_table(read_text(path, _ACCEPTED), path).rows
    return [[row.number(column) for column in range(len(row.filled()))] for row in rows]


def _read_folder(folder: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    files = {re.sub(r"[._-]pose$", "", name): paths for name, paths in files_by_name(folder, {".txt"}).items()}
    poses = {}
    for name in files.keys() & set(names):
        path = only_file(files, name, f"pose in {folder}")
        values = [value for row in _read_rows(path) for value in row]
        if np.isfinite(values).all():  # ScanNet writes -inf where it lost track
            with naming(path):
                poses[name] = rigid_transform(values)
    return poses


def _from_tum(rows: list[list[float]], names: Sequence[str]) -> dict[str, np.ndarray]:
    if not rows or any(len(row) != _TUM_COLUMNS or not np.isfinite(row).all() or not any(row[4:]) for row in rows):
        raise FormatError(f"its rows are not 'time x y z qx qy qz qw'; expected {_ACCEPTED}")
    times = time_stamps(names)
    if times is None:
        raise FormatError(f"its poses have time stamps, but '{names[0]}' is none. Name the photos by their time")
    poses = {}
    for name, index in zip(names, nearest_in_time(times, np.array(rows)[:, 0]), strict=True):
        if index is not None:
            poses[name] = np.eye(4)
            poses[name][:3, :3] = Rotation.from_quat(rows[index][4:]).as_matrix()
            poses[name][:3, 3] = rows[index][1:4]
    return poses


def _from_log(rows: list[list[float]], names: Sequence[str]) -> dict[str, np.ndarray]:
    """Redwood lists one pose for each frame, in their order."""
    lines = len(_LOG_ROW_LENGTHS)
    if [len(row) for row in rows] != _LOG_ROW_LENGTHS * len(names):
        raise FormatError(
            f"it holds {len(rows)} lines; expected three numbers and a 4x4 matrix for each of {len(names)} frames"
        )
    in_order = sorted(names, key=lambda name: (len(name), name))  # 9 before 10
    matrices = [np.ravel(rows[start + 1 : start + lines]).tolist() for start in range(0, len(rows), lines)]
    return {name: rigid_transform(matrix) for name, matrix in zip(in_order, matrices, strict=True)}
