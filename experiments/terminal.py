"""Tables on the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from depthsuite.records.results import Results, with_unit


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    table = Table(*headings, title=title and Text(title), box=box.SIMPLE_HEAD, title_justify="left")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=max(Console().width, 120)).print(table)


def print_results(results: Results) -> None:
    rows = []
    for key, value in results.items():
        heading, factor = with_unit(key, results.get("protocol/data"))
        rows.append((heading, f"{value * factor:.5g}" if isinstance(value, float) else str(value)))
    if rows:
        print_table(("result", "value"), rows)
