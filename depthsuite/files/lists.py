"""Depth as text: a list of u, v and depth, or a whole map with one row of pixels a line."""

import re
from pathlib import Path

import numpy as np

from depthsuite.errors import InputError
from depthsuite.files.images import MIN_SIDE
from depthsuite.files.tables import Header, Table

LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})

_COLUMN_NAMES = ({"u", "x", "col", "column"}, {"v", "y", "row"}, {"depth", "z", "d"})
_MAX_SHARE_OUTSIDE = 0.1
# Coordinates in metres, or normalised ones, huddle in the photo's top left corner when taken as pixels.
_MAX_POINTS_IN_CORNER = 4
_CORNER = 0.03  # as a share of each side
_CORNER_OF_XYZ = 0.25  # for fractions under the header x, y, z


def is_map(table: Table) -> bool:
    """Whether the rows are too long for a list, and no header says that they are one."""
    named = any(_named_columns(header) for header in table.headers)
    return table.first is not None and len(table.first.cells) >= MIN_SIDE and not named and not _padded(table)


def _padded(table: Table) -> bool:
    """Whether the first row is three numbers and a spreadsheet's empty cells."""
    return table.first is not None and len(table.first.filled()) == len(_COLUMN_NAMES) and all(table.first.filled())


def parse_map(table: Table, size: tuple[int, int]) -> np.ndarray:
    """The (h, w) values of a table that shows a photo of ``size``. Empty cells are NaN."""
    assert table.first is not None
    width = len(table.first.cells)
    rows = []
    for row in table.rows:
        if len(row.cells) != width:
            raise InputError(f"{row.place}: expected {width} values, as in the first row, found {len(row.cells)}.")
        rows.append(np.array([row.number(column) for column in range(width)], np.float32))
    values = np.stack(rows)
    # pandas numbers the columns and the rows, and some programs end each line with a separator.
    if np.array_equal(values[1:, 0], np.arange(len(values) - 1)):
        values = values[:, 1:]
    if np.array_equal(values[0], np.arange(values.shape[1])):
        values = values[1:]
    if np.isnan(values[:, -1]).all() and (values.shape[1] - 1) * size[0] == len(values) * size[1]:
        values = values[:, :-1]
    return values


def parse_list(table: Table, size: tuple[int, int], origin: Path) -> np.ndarray:
    """(N, 3) rows of u, v and depth, in the pixels of a photo of ``size``."""
    for header in reversed(table.headers):
        if columns := _named_columns(header):
            points = table.columns(columns, most=len(header.cells))
            _check_in_pixels(points, size, origin, [header.cells[column] for column in columns])
            return points
    for header in table.headers:
        if _names_columns(header, table):
            raise InputError(
                f"{origin} has the header '{', '.join(header.cells)[:100]}'; expected columns named u (or x, col), "
                "v (or y, row) and depth (or z). Rename them. Depth is measured along the optical axis, so convert "
                "a range or distance that is measured along the ray."
            )
    points = table.columns([0, 1, 2], most=3)
    _check_in_pixels(points, size, origin, [])
    return points


def _words(cell: str) -> set[str]:
    return set(re.findall(r"[a-z]+", cell))  # "depth (m)" and "pixel_x" hold a name


def _named_columns(header: Header) -> list[int] | None:
    """The columns of u, v and depth, if the header names each once. u wins over x, and depth over z."""
    columns = []
    for names, own_name in zip(_COLUMN_NAMES, ("u", "v", "depth"), strict=True):
        matches = [column for column, cell in enumerate(header.cells) if _words(cell) & names]
        exact = [column for column in matches if header.cells[column] == own_name]
        if len(exact or matches) != 1:
            return None
        columns += exact or matches
    return columns if len(set(columns)) == len(columns) else None


def _names_columns(header: Header, table: Table) -> bool:
    """Whether a line of words is meant to name the columns, and is not a title."""
    if table.first is None or len(header.cells) < len(table.first.filled()):
        return False
    known = sum(any(_words(cell) & names for names in _COLUMN_NAMES) for cell in header.cells)
    same_layout = header.separator == table.first.separator and len(header.cells) == len(table.first.filled())
    return known >= 2 or (same_layout and header.separator is not None and not header.is_comment)


def _check_in_pixels(points: np.ndarray, size: tuple[int, int], origin: Path, names: list[str]) -> None:
    """Raise unless the (N, 3) points' u and v could be pixels of a photo of ``size``."""
    height, width = size
    u, v, _ = points[np.isfinite(points[:, :2]).all(1)].T
    outside = (u < -0.5) | (u >= width - 0.5) | (v < -0.5) | (v >= height - 0.5)
    too_many_outside = outside.sum() > _MAX_SHARE_OUTSIDE * len(u) + 1
    like_3d = bool(names) and all(axis in _words(name) for axis, name in zip("xyz", names, strict=True))
    corner = _CORNER_OF_XYZ if like_3d and (u != u.round()).any() else _CORNER
    in_corner = len(u) > _MAX_POINTS_IN_CORNER and u.max() <= max(corner * width, 1)
    if too_many_outside or (in_corner and v.max() <= max(corner * height, 1)):
        header = f", under the header '{', '.join(names)}'," if names else ""
        raise InputError(
            f"The points of {origin}{header} span u {u.min():g}..{u.max():g} and v {v.min():g}..{v.max():g}, which "
            f"does not fit the {width}x{height} photo. Give u (column) and v (row) in its pixels. If they are 3D "
            "points, end the file's name in .xyz and give --intrinsics."
        )
