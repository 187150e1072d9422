"""Tables on the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from depthsuite.records.record import Record
from depthsuite.records.units import TUPLE_COUNT, with_unit


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    table = Table(*headings, title=title and Text(title), box=box.SIMPLE_HEAD, title_justify="left")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=max(Console().width, 120)).print(table)


def print_record(record: Record | None) -> None:
    """Its scores and its protocol. Training losses are left out once there is a test to show."""
    if record is None or not record.scores:
        return
    rows = []
    for key, value in sorted(record.scores.items()):
        if value is not None and not (record.tested and key.startswith(("train/", "val"))):
            heading, factor = with_unit(key, record.protocol.get("data"))
            is_count = key.endswith(f"/{TUPLE_COUNT}")
            rows.append((heading, f"{value:.0f}" if is_count else f"{value * factor:.5g}"))
    rows += [(f"protocol {name}", str(value)) for name, value in record.protocol.items()]
    details = {"weights": record.weights_file, "weights step": record.weights_step, "prior": record.prior}
    rows += [(name, str(value)) for name, value in details.items() if value is not None]
    print_table(("result", "value"), rows)
