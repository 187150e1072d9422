"""Numbers in text files, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from depthsuite.errors import InputError, reading

MAX_TEXT_BYTES = 64 * 2**20
MAX_LINE_CHARACTERS = 2**20
MAX_HEADER_LINES = 1000
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
_NUMBER = re.compile(r"[+-]?((\d++([.,]\d*+)?|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_SEPARATORS = ";\t|,"  # the comma comes last, since beside any other it is a decimal mark
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_MIN_CELLS = 3  # u, v and depth: a blank depth is a missing value, not a spreadsheet's padding


class Row(NamedTuple):
    """A line of a table. ``line`` counts from 1, and a ``separator`` of None is white space."""

    origin: Path
    line: int
    cells: list[str]
    separator: str | None

    @property
    def place(self) -> str:
        return f"{self.origin}, line {self.line}"

    def filled(self) -> list[str]:
        """The cells without the empty ones that a spreadsheet pads a row with."""
        return _without_padding(self.cells)

    def number(self, column: int) -> float:
        """The cell's value; NaN if it is empty."""
        cell = self.cells[column]
        if _NUMBER.fullmatch(cell):
            if "," in cell and _GROUPED.fullmatch(cell):
                raise InputError(
                    f"{self.place}: '{cell}' could be a decimal or a thousand. Save the file with decimal points "
                    "and no thousands separators."
                )
            return float(cell.replace(",", "."))
        if cell.lower() in _BLANKS:
            return float("nan")
        raise InputError(f"{self.place}: expected a plain number, found '{cell[:40]}'. Fix or delete the line.")


class Header(NamedTuple):
    """A line of words above the rows, in lower case: a title, names or units."""

    cells: list[str]
    separator: str | None
    is_comment: bool


@dataclass(frozen=True)
class Table:
    """``rows`` begins with ``first`` and can be read once, so that a long table is never held as text cells."""

    headers: list[Header]
    first: Row | None
    rows: Iterator[Row]

    def columns(self, columns: Sequence[int], most: int | None = None) -> np.ndarray:
        """(N, len(columns)) numbers, from rows of at ``most`` so many cells."""
        values = array("d")
        least = max(columns) + 1
        for row in self.rows:
            if len(row.cells) < least or (most and len(row.filled()) > most):
                raise InputError(
                    f"{row.place}: expected {most or least} values, found {len(row.filled())}. Use decimal points, "
                    "and name the columns in a header if there are more."
                )
            values.extend([row.number(column) for column in columns])
        return np.array(values).reshape(-1, len(columns))


def read_text(path: Path, expected: str, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A byte that is not UTF-8 is harmless in a title, and is reported where it spoils a number."""
    with reading(path, f"{expected}, in UTF-8 text"):
        if path.stat().st_size > max_bytes:
            raise InputError(
                f"{path} is past the limit of {max_bytes // 2**20} MB for {expected}. Shorten it, or use a binary "
                "format."
            )
        text = path.read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise ValueError("it holds binary data")
    return text


def parse_table(text: str, origin: Path) -> Table:
    """Rows split by commas, semicolons, tabs, bars or spaces. A line that starts with # is no row."""
    headers: list[Header] = []
    rows = _rows(text, origin, headers)
    first = next(rows, None)
    return Table(headers, first, chain([first] if first else [], rows))


def _rows(text: str, origin: Path, headers: list[Header]) -> Iterator[Row]:
    """The rows of numbers. The lines above the first are appended to ``headers``."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    in_rows = False
    repeatable: set[tuple[str, ...]] = set()
    for line_number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if len(line) > MAX_LINE_CHARACTERS or len(headers) > MAX_HEADER_LINES:
            raise InputError(f"{origin}, line {line_number}: expected short rows of numbers, found other text.")
        cells, separator = _split(line.strip(" #\n"))
        if not any(cells):
            continue
        is_comment = line.lstrip().startswith("#")
        if not in_rows and (is_comment or not _is_numeric(cells)):
            headers.append(Header([cell.lower() for cell in _without_padding(cells)], separator, is_comment))
            repeatable.add(tuple(cells))
        elif not is_comment and tuple(cells) not in repeatable:
            in_rows = True
            yield Row(origin, line_number, cells, separator)


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """CSV in which text that a spreadsheet would run as a formula stays text."""
    columns = list(dict.fromkeys(column for row in rows for column in row))  # in order of first appearance
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_escape_formula(column) for column in columns)
    for row in rows:
        writer.writerow(_escape_formula(row.get(column, "")) for column in columns)
    return text.getvalue()


def _escape_formula(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def _is_numeric(cells: list[str]) -> bool:
    """Whether a line holds two numbers, or nothing but one. A title may well contain a single number."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    return len(numbers) >= min(2, len(cells))


def _split(line: str) -> tuple[list[str], str | None]:
    if line.startswith(("[", "(")):  # a row of a printed list or tuple
        line = line.strip("[]() ,")
    separator = next((mark for mark in _SEPARATORS if mark in line), None)
    return [cell.strip(" \t\"'") for cell in line.split(separator)], separator


def _without_padding(cells: list[str]) -> list[str]:
    end = len(cells)
    while end > _MIN_CELLS and not cells[end - 1]:
        end -= 1
    return cells[:end]
