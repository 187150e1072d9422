"""Tables as Markdown."""

import re

from experiments.reports.tables import BEST, SECOND, Cell, Row, Table


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>&$~]|\](?=\()|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def markdown_table(table: Table) -> str:
    """Markdown has one row of headings, so each names its column group, if there are several."""
    headings = [column.metric.heading for column in table.columns]
    if len(table.groups) > 1:
        headings = [f"{column.group}: {column.metric.heading}" for column in table.columns]
    leading = ["Method", "Seeds"] if table.seeds else ["Method"]
    lines = [[escape_markdown(heading) for heading in leading + headings]]
    lines.append([":--"] + ["--:"] * (len(lines[0]) - 1))
    lines += [_cells(row, "", table) for row in table.rows]
    lines += [_cells(row, " (published) †", table) for row in table.published_rows]
    return "\n".join([escape_markdown(table.caption), "", *(f"| {' | '.join(line)} |" for line in lines)])


def _cells(row: Row, mark: str, table: Table) -> list[str]:
    seeds = [row.seeds] if table.seeds else []
    return [escape_markdown(row.name) + mark, *seeds, *map(_cell, row.cells)]


def _cell(cell: Cell) -> str:
    text = {BEST: f"**{cell.text}**", SECOND: f"<ins>{cell.text}</ins>"}.get(cell.rank, cell.text)
    return f"{text} {cell.detail}".strip()
