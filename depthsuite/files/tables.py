"""Numbers in text files, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError, reading

MAX_TEXT_BYTES = 256 * 2**20
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
_NUMBER = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_SEPARATORS = ";\t|,"  # the comma comes last, since beside any other it is a decimal mark
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_REPEATABLE_HEADERS = 20  # only the first few are compared with each line, to keep the time linear
_MIN_CELLS = 3  # u, v and depth: a blank depth is a missing value, not a spreadsheet's padding


@dataclass(frozen=True)
class Row:
    """A line of a table. ``line`` counts from 1."""

    origin: Path
    line: int
    cells: list[str]

    def number(self, column: int) -> float:
        """The cell's value; NaN if it is empty."""
        cell = self.cells[column]
        place = f"{self.origin}, line {self.line}"
        if cell.lower() in _BLANKS:
            return float("nan")
        if _GROUPED.fullmatch(cell):
            raise InputError(
                f"{place}: '{cell}' could be a decimal or a thousand. Save the file with decimal points and no "
                "thousands separators."
            )
        if not _NUMBER.fullmatch(cell):
            raise InputError(f"{place}: expected a plain number, found '{cell[:40]}'. Fix or delete the line.")
        return float(cell.replace(",", "."))


@dataclass(frozen=True)
class Table:
    """``headers`` are the lines of words above the rows, in lower case: titles, names or units."""

    headers: list[list[str]]
    rows: list[Row]


def read_text(path: Path, expected: str) -> str:
    with reading(path, f"{expected} in UTF-8 text"):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_TEXT_BYTES // 2**20} MB for text. Save it as .npy.")
        return path.read_text("utf-8-sig")


def parse_table(text: str, origin: Path) -> Table:
    """Rows split by commas, semicolons, tabs, bars or spaces. A line that starts with # is no row."""
    table = Table(headers=[], rows=[])
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    for line_number, line in enumerate(text.splitlines(), start=1):
        cells = _split(line.strip(" #"))
        words = [cell.lower() for cell in cells]
        repeats_header = words in table.headers[:_REPEATABLE_HEADERS]
        if not any(cells) or repeats_header:
            continue
        is_comment = line.lstrip().startswith("#")
        if not table.rows and (is_comment or not _is_numeric(cells)):
            table.headers.append(words)
        elif not is_comment:
            table.rows.append(Row(origin, line_number, cells))
    return table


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


def _split(line: str) -> list[str]:
    if "[" in line or line.startswith("("):  # a row of a printed list or tuple
        line = line.strip("[]() ,")
    separator = next((mark for mark in _SEPARATORS if mark in line), None)
    cells = [cell.strip(" \"'") for cell in line.split(separator)]
    while len(cells) > _MIN_CELLS and not cells[-1]:
        cells.pop()
    return cells
