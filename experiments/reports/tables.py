"""A summary as tables of formatted numbers, which Markdown, LaTeX and the page each set in their own way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from depthsuite.records.units import TUPLE_COUNT
from experiments.reports.intervals import Interval
from experiments.reports.metrics import TUPLE_KINDS, Metric
from experiments.reports.protocols import details, pattern_label
from experiments.reports.sparsity import PUBLISHED_KEY, published_by_pattern, sparsity_errors
from experiments.reports.summary import ColumnGroup, Summary

SIGNIFICANT_DIGITS = 4  # of a column's largest value
LEAST_DIGITS = 3  # of its smallest
USUAL_DECIMALS = 4
MOST_DECIMALS = 6
BEST = 1
SECOND = 2
MINUS = "\N{MINUS SIGN}"
NO_SCORE = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    """A number, and what follows it in smaller type.

    Attributes:
        value: To sort by.
        rank: ``BEST``, ``SECOND`` or 0.
        padding: Characters to leave blank after ``text``, so that a figure with fewer decimals lines up.
    """

    text: str = NO_SCORE
    detail: str = ""
    value: float | None = None
    rank: int = 0
    padding: str = ""


@dataclass(frozen=True)
class Column:
    """``cells`` and ``published`` are by the names of their rows."""

    group: str
    metric: Metric
    cells: dict[str, Cell]
    published: dict[str, Cell] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    name: str
    seeds: str
    cells: list[Cell]


@dataclass(frozen=True)
class Table:
    """``kind`` tells it from the study's other tables. ``seeds`` is by method, and empty for no such column."""

    kind: str
    caption: str
    methods: list[str]
    columns: list[Column]
    seeds: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> list[Row]:
        return [
            Row(name, self.seeds.get(name, ""), [column.cells.get(name, Cell()) for column in self.columns])
            for name in self.methods
        ]

    @property
    def published_rows(self) -> list[Row]:
        names = dict.fromkeys(name for column in self.columns for name in column.published)
        return [Row(name, "", [column.published.get(name, Cell()) for column in self.columns]) for name in names]

    @property
    def groups(self) -> dict[str, list[Column]]:
        groups: dict[str, list[Column]] = {}
        for column in self.columns:
            groups.setdefault(column.group, []).append(column)
        return groups


def tables_of(summary: Summary) -> list[Table]:
    by_pattern = [_by_pattern(summary, group, number) for number, group in enumerate(summary.groups, start=1)]
    tables = [_measured(summary), _differences(summary), *by_pattern, _published(summary)]
    return [table for table in tables if table.rows or table.published_rows]


def _measured(summary: Summary) -> Table:
    columns = []
    for group in summary.groups:
        for key in group.metrics:
            values = {method: group.values(method, key) for method in summary.methods}
            published = _published_values(summary, key) if summary.shows_published else {}
            columns.append(_column(group.label, group.metric(key), values, published))
    sentences = [_measured_on(summary.groups), *_legend(columns)]
    if summary.unscored:
        sentences.append(f"Failed or not finished: {', '.join(summary.unscored)}.")
    seeds = {method: _seeds(summary, method) for method in summary.methods}
    return Table("results", " ".join(sentences), summary.methods, columns, seeds)


def _differences(summary: Summary) -> Table:
    columns = []
    has_lone_seed = False
    for group in summary.groups:
        for key in group.metrics:
            found = {method: group.interval(method, summary.reference, key) for method in summary.methods}
            intervals = {method: interval for method, interval in found.items() if interval}
            if intervals:
                decimals = _decimals([value for method in group.entries for value in group.values(method, key)])
                cells = {method: _interval_cell(interval, decimals) for method, interval in intervals.items()}
                columns.append(Column(group.label, group.metric(key), cells))
                has_lone_seed |= any(len(group.values(name, key)) == 1 for name in (*intervals, summary.reference))
    caption = f"Difference from '{summary.reference}', with a 95% interval over seeds and frames."
    if has_lone_seed:
        caption += " Where a method has one seed, the interval does not cover the variation of its training."
    methods = [method for method in summary.methods if any(method in column.cells for column in columns)]
    return Table("differences", caption, methods, columns)


def _by_pattern(summary: Summary, group: ColumnGroup, number: int) -> Table:
    errors = sparsity_errors(group)
    patterns = dict.fromkeys(pattern for own in errors.values() for pattern in own)
    all_published = published_by_pattern(summary, group)
    columns = []
    for pattern in patterns:
        values = {method: own.get(pattern, []) for method, own in errors.items()}
        published = {name: own[pattern] for name, own in all_published.items() if pattern in own}
        columns.append(_column(pattern_label(pattern), group.metric("rmse"), values, published))
    caption = " ".join([f"By sparse pattern, on {group.label_without_points}.", *_legend(columns)])
    seeds = {
        method: entry.out_of_started(min(map(len, errors[method].values())))
        for method, entry in group.entries.items()
        if method in errors
    }
    return Table(f"sparsity-{number}", caption, list(errors), columns, seeds)


def _published(summary: Summary) -> Table:
    """The published figures that the main table has no place for."""
    group = summary.groups[0]
    keys = dict.fromkeys(key for figures in summary.published.values() for key in figures)
    shown = group.metrics if summary.shows_published else []
    left = [key for key in keys if key not in shown and not PUBLISHED_KEY.fullmatch(key)]
    columns = [_column("", group.metric(key), {}, _published_values(summary, key)) for key in left]
    return Table("published", " ".join(_legend(columns)), [], columns)


def _published_values(summary: Summary, key: str) -> dict[str, float]:
    factor = summary.groups[0].metric(key).factor
    return {name: figures[key] * factor for name, figures in summary.published.items() if key in figures}


def _measured_on(groups: list[ColumnGroup]) -> str:
    labels: dict[str, list[str]] = {}
    for group in groups:
        frames = group.first.value("frames")
        facts = [f"{frames:.0f} frames"] if frames else []
        for kind, plural in TUPLE_KINDS.items():
            if tuples := group.first.value(f"layer_all/{kind}/all/{TUPLE_COUNT}"):
                facts.append(f"{tuples:.0f} {plural.lower()}")
        labels.setdefault(", ".join(facts + details(group.protocol, group.label)), []).append(group.label)
    if len(labels) == 1 and len(groups) > 1:
        return f"Measured with {next(iter(labels)) or 'one protocol'}."
    return " ".join(f"{' and '.join(names)}: {facts or 'measured here'}." for facts, names in labels.items())


def _legend(columns: list[Column]) -> list[str]:
    cells = [cell for column in columns for cell in column.cells.values()]
    sentences = []
    if any(cell.detail for cell in cells):
        sentences.append("Mean ± standard deviation over seeds.")
    if any(cell.rank == SECOND for cell in cells):
        sentences.append("The best is bold, and the second underlined.")
    elif any(cell.rank == BEST for cell in cells):
        sentences.append("The best is bold.")
    if any(column.published for column in columns):
        sentences.append("† Published for the full benchmark, and neither measured nor ranked here.")
    return sentences


def _seeds(summary: Summary, method: str) -> str:
    """One count, or one for each of the method's column groups if they differ."""
    counts = [group.entries[method].seeds(group.metrics) for group in summary.groups if method in group.entries]
    return counts[0] if len(set(counts)) == 1 else " / ".join(counts)


def _column(group: str, metric: Metric, values: Mapping[str, list[float]], published: Mapping[str, float]) -> Column:
    means = {name: fmean(own) for name, own in values.items() if own}
    decimals = _decimals([*means.values(), *published.values()])
    ranks = _ranks({name: round(mean, decimals) for name, mean in means.items()}, metric)
    cells = {}
    for name, mean in means.items():
        deviation = f"± {_number(stdev(values[name]), decimals)}" if len(values[name]) > 1 else ""
        cells[name] = Cell(_number(mean, decimals), deviation, mean, ranks.get(name, 0))
    return Column(group, metric, cells, {name: _published_cell(value, decimals) for name, value in published.items()})


def _ranks(shown: Mapping[str, float], metric: Metric) -> dict[str, int]:
    """Values that print alike share a rank. The last place is never marked."""
    if not metric.direction:
        return {}
    distinct = sorted(set(shown.values()), reverse=metric.direction == "↑")
    marked = dict(zip(distinct[:-1], (BEST, SECOND), strict=False))
    return {name: marked.get(value, 0) for name, value in shown.items()}


def _published_cell(value: float, decimals: int) -> Cell:
    """Without trailing zeros, which would claim digits that the paper never gave."""
    padded = _number(value, decimals)
    text = padded.rstrip("0").removesuffix(".")
    return Cell(text, value=value, padding=padded.removeprefix(text))


def _interval_cell(interval: Interval, decimals: int) -> Cell:
    difference, low, high = (_number(value, decimals, sign="+") for value in interval)
    return Cell(difference, f"[{low}, {high}]", interval.difference)


def _decimals(values: Sequence[float]) -> int:
    """One number of decimals for a whole column."""
    exponents = [math.floor(math.log10(abs(value))) for value in values if value] or [0]
    for_largest = min(SIGNIFICANT_DIGITS - 1 - max(exponents), USUAL_DECIMALS)
    for_smallest = min(LEAST_DIGITS - 1 - min(exponents), MOST_DECIMALS)
    return max(for_largest, for_smallest, 1)


def _number(value: float, decimals: int, sign: str = "") -> str:
    return f"{value:{sign}.{decimals}f}".replace("-", MINUS)
