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


@dataclass(frozen=True)
class Row:
    origin: Path
    line: int
    cells: list[str]

    def number(self, column: int) -> float:
        """The cell's value; NaN if it is empty."""
        cell, place = self.cells[column], f"{self.origin}, line {self.line}"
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
            raise InputError(f"{path} is past the limit of {MAX_TEXT_BYTES >> 20} MB for text. Save it as .npy.")
        return path.read_text("utf-8-sig")


def parse_table(text: str, origin: Path) -> Table:
    """Rows split by commas, semicolons, tabs, bars or spaces. A line that starts with # is no row."""
    table = Table([], [])
    for number, line in enumerate(unicodedata.normalize("NFKC", text).replace("\u2212", "-").splitlines(), 1):
        cells = _split(line.strip(" #"))
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        words, comment = [cell.lower() for cell in cells], line.lstrip().startswith("#")
        if not any(cells) or words in table.headers[:20]:
            continue
        if not table.rows and (comment or numbers < min(2, len(cells))):
            table.headers.append(words)
        elif not comment:
            table.rows.append(Row(origin, number, cells))
    return table


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """CSV in which text that a spreadsheet would run as a formula stays text."""

    def inert(value: Any) -> Any:
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else value
        )

    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([map(inert, columns), *([inert(row.get(column, "")) for column in columns] for row in rows)])
    return text.getvalue()


def _split(line: str) -> list[str]:
    line = line.strip("[]() ,") if "[" in line or line.startswith("(") else line
    separator = next((mark for mark in ";\t|," if mark in line), None)
    cells = [cell.strip(" \"'") for cell in line.split(separator)]
    while cells and not cells[-1] and len(cells) > 3:
        cells.pop()
    return cells
