"""Numbers in text files, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError, reading

MAX_TEXT_BYTES = 256 * 2**20
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """``header`` is the last line of words above the rows. Each row has its line number."""

    header: list[str]
    rows: list[tuple[int, list[float]]]


def read_text(path: Path, expected: str) -> str:
    with reading(path, f"{expected} in UTF-8 text"):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_TEXT_BYTES >> 20} MB for text. Save it as .npy.")
        return path.read_text("utf-8-sig")


def parse_table(text: str, origin: Path) -> Table:
    """Rows split by commas, semicolons, tabs, bars or spaces. An empty cell is NaN."""
    header: list[str] = []
    rows: list[tuple[int, list[float]]] = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = _split(line.strip(" #\u00a0"))
        if not any(cells):
            continue
        try:
            values = [_number(cell, origin, number) for cell in cells]
        except InputError:
            raise
        except ValueError:
            comment = line.lstrip().startswith("#")
            if rows and not comment and [cell.lower() for cell in cells] != header:
                raise InputError(
                    f"{origin}, line {number}: expected numbers, found '{line.strip()[:60]}'. Fix or delete the line."
                ) from None
            header = header if rows else [cell.lower() for cell in cells]
        else:
            if not line.lstrip().startswith("#"):
                rows.append((number, values))
    return Table(header, rows)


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
    cells = [cell.strip(" \"'\u00a0") for cell in line.split(separator)]
    while cells and not cells[-1] and len(cells) > 3:
        cells.pop()
    return cells


def _number(cell: str, origin: Path, line: int) -> float:
    if cell.lower() in _BLANKS:
        return float("nan")
    if _GROUPED.fullmatch(cell):
        raise InputError(
            f"{origin}, line {line}: '{cell}' could be a decimal or a thousand. Save the file with "
            "decimal points and no thousands separators."
        )
    return float(cell.replace(",", ".").replace("\u2212", "-"))
