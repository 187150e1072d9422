"""Tables as booktabs LaTeX that fits a two-column paper.

A table takes one column if it fits there, else both. One that is wider or longer than a page is cut into several.
Widths are estimated, so LaTeX shrinks a table that still sticks out, as it may in a narrower style.
"""

import math
import textwrap
from dataclasses import replace

from experiments.reports.latex_text import escape_latex
from experiments.reports.tables import BEST, SECOND, Cell, Column, Row, Table

PREAMBLE = "% Needs \\usepackage{booktabs,graphicx}."

# In points, for CVPR's page and \small type.
COLUMN_WIDTH = 237
PAGE_WIDTH = 496
CHARACTER_WIDTH = 4.6
DETAIL_CHARACTER_WIDTH = 3.5
COLUMN_GAP = 8

NAME_CHARACTERS = 30  # a longer name wraps
HEADING_CHARACTERS = 12
LEAST_GROUP_CHARACTERS = 16
MOST_LINES = 40


def latex_tables(table: Table, title: str, label: str) -> list[str]:
    """Floats labelled ``label``, and then ``label-2`` and so on."""
    table = _without_idle_seeds(table)
    parts = [replace(table, columns=columns) for columns in _split_columns(table)]
    pieces = [(part, rows) for part in parts for rows in _split_rows(part)]
    opening = f"{title}. " if title else ""
    floats = []
    for number, (part, (measured, published)) in enumerate(pieces, start=1):
        count = f" Part {number} of {len(pieces)}." if len(pieces) > 1 else ""
        caption = escape_latex(f"{opening}{table.caption}{count}", breakable=True)
        environment = "table" if _width(part) <= COLUMN_WIDTH else "table*"
        lines = [
            rf"\begin{{{environment}}}[tp]",
            r"\sloppy\centering",
            rf"\caption{{{caption}}}",
            rf"\label{{{label if number == 1 else f'{label}-{number}'}}}",
            r"\smallskip",
            rf"\small\setlength{{\tabcolsep}}{{{COLUMN_GAP // 2}pt}}",
            r"\sbox0{%",
            *_tabular(part, measured, published),
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
            rf"\end{{{environment}}}",
        ]
        floats.append("\n".join(lines))
    return floats


def _without_idle_seeds(table: Table) -> Table:
    """A column that says the same in every row is not worth its width, unless it tells of missing seeds."""
    counts = set(table.seeds.values())
    if len(counts) != 1 or not (count := counts.pop()).isdecimal():
        return table
    return replace(table, seeds={}, caption=f"{table.caption} {'One seed' if count == '1' else f'{count} seeds'} each.")


def _tabular(table: Table, measured: list[Row], published: list[Row]) -> list[str]:
    leading = ["Method", "Seeds"] if table.seeds else ["Method"]
    layout = "l" + "c" * (len(leading) - 1 + len(table.columns))
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
    if any(table.groups):
        lines += _group_headings(table, len(leading))
    lines.append(_line(leading + [_stacked(_heading_lines(column), "c", "t") for column in table.columns]))
    for rows, mark in ((measured, ""), (published, "†")):
        if rows:
            lines += [r"\midrule", *(_row(row, mark, table) for row in rows)]
    return [*lines, r"\bottomrule", r"\end{tabular}}"]


def _group_headings(table: Table, leading: int) -> list[str]:
    cells = [""] * leading
    rules = []
    last = leading
    for label, columns in table.groups.items():
        first = last + 1
        last += len(columns)
        heading = _stacked(_group_lines(label, columns), "c", "b")
        cells.append(rf"\multicolumn{{{len(columns)}}}{{c}}{{{heading}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
    return [_line(cells), "".join(rules)]


def _row(row: Row, mark: str, table: Table) -> str:
    name = _stacked(textwrap.wrap(row.name, NAME_CHARACTERS), "l", "t") + escape_latex(mark)
    seeds = [row.seeds] if table.seeds else []
    return _line([name, *seeds, *map(_cell, row.cells, table.columns)])


def _cell(cell: Cell, column: Column) -> str:
    """Padded to the width of the column's longest, so that the decimal points of a centred column line up."""
    text = _signed(cell.text)
    if cell.value is None:
        return text
    if cell.rank == BEST:
        text = rf"{{\fontseries{{b}}\selectfont {text}}}"  # \textbf's digits may be wider, and would not line up
    elif cell.rank == SECOND:
        text = rf"\underline{{{text}}}"
    longest_number, longest_detail = _longest(column)
    before = longest_number[: len(longest_number) - len(cell.text + cell.padding)]
    text = _blank(before) + text + _blank(cell.padding)
    if not longest_detail:
        return text
    after = "0" * (len(longest_detail) - len(cell.detail)) if cell.detail else longest_detail
    return rf"{text}\,{{\scriptsize {_signed(cell.detail)}{_blank(after)}}}"


def _longest(column: Column) -> tuple[str, str]:
    """Of the column's numbers, and of what follows them."""
    cells = [*column.cells.values(), *column.published.values(), Cell()]
    return max((cell.text + cell.padding for cell in cells), key=len), max((cell.detail for cell in cells), key=len)


def _blank(text: str) -> str:
    return rf"\phantom{{{_signed(text)}}}" if text else ""


def _signed(number: str) -> str:
    return escape_latex(number.replace("± ", "±")).replace("+", "$+$")


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stacked(lines: list[str], alignment: str, anchor: str) -> str:
    text = r" \\ ".join(escape_latex(line) for line in lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}" if len(lines) > 1 else text


def _heading_lines(column: Column) -> list[str]:
    metric = column.metric
    lines = textwrap.wrap(metric.name, HEADING_CHARACTERS) or [""]
    lines[-1] = f"{lines[-1]} {metric.direction}".strip()
    return [*lines, f"({metric.unit})"] if metric.unit else lines


def _group_lines(label: str, columns: list[Column]) -> list[str]:
    """On one line if there is room, and else broken at its commas."""
    room = max(int(sum(map(_column_width, columns)) / CHARACTER_WIDTH), LEAST_GROUP_CHARACTERS)
    if len(label) <= room:
        return [label]
    return [line for part in label.split(", ") for line in textwrap.wrap(part, room)]


def _column_width(column: Column) -> float:
    number, detail = _longest(column)
    heading = max(map(len, _heading_lines(column))) * CHARACTER_WIDTH
    return max(len(number) * CHARACTER_WIDTH + len(detail) * DETAIL_CHARACTER_WIDTH, heading) + COLUMN_GAP


def _width(table: Table) -> float:
    longest_name = max(len(row.name) for row in table.rows + table.published_rows)
    width = min(longest_name, NAME_CHARACTERS) * CHARACTER_WIDTH + COLUMN_GAP
    if table.seeds:
        width += max(map(len, ["Seeds", *table.seeds.values()])) * CHARACTER_WIDTH + COLUMN_GAP
    for label, columns in table.groups.items():
        heading = max(map(len, _group_lines(label, columns))) * CHARACTER_WIDTH + COLUMN_GAP
        width += max(sum(map(_column_width, columns)), heading)
    return width


def _split_columns(table: Table) -> list[list[Column]]:
    """As few parts as fit a page. A column group is cut only if it is too wide by itself."""

    def fits(columns: list[Column]) -> bool:
        return _width(replace(table, columns=columns)) <= PAGE_WIDTH

    parts: list[list[Column]] = []
    for group in table.groups.values():
        for block in [group] if fits(group) else [[column] for column in group]:
            if parts and fits(parts[-1] + block):
                parts[-1] = parts[-1] + block
            else:
                parts.append(block)
    return parts


def _split_rows(table: Table) -> list[tuple[list[Row], list[Row]]]:
    """The measured and the published rows of each part."""
    parts: list[tuple[list[Row], list[Row]]] = []
    lines = math.inf
    for side, rows in enumerate((table.rows, table.published_rows)):
        for row in rows:
            height = len(textwrap.wrap(row.name, NAME_CHARACTERS))
            if lines + height > MOST_LINES:
                parts.append(([], []))
                lines = 0
            parts[-1][side].append(row)
            lines += height
    return parts
