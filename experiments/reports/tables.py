"""A summary as tables of text, and those as Markdown or LaTeX."""

import re
from statistics import mean, stdev
from typing import Any, NamedTuple

from experiments.reports.summary import Interval, Summary

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}


class TextTable(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]


def tables_of(summary: Summary) -> list[TextTable]:
    tables = [_measured(summary), _differences(summary), _by_pattern(summary), _published(summary)]
    return [table for table in tables if table.rows]


def _measured(summary: Summary) -> TextTable:
    protocol = summary.first.record.protocol
    details = ", ".join(f"{key} {value}" for key, value in protocol.items() if key not in ("frames", "content"))
    caption = f"Measured on {summary.first.value('frames') or 0:g} frames ({details}). Mean ± deviation over seeds."
    rows = [
        [name, summary.seeds(name), *(_spread(summary.values(name, metric)) for metric in summary.metrics)]
        for name in summary.variants
    ]
    return TextTable(caption, ["variant", "seeds", *map(summary.heading, summary.metrics)], rows)


def _differences(summary: Summary) -> TextTable:
    rows = []
    for name in summary.variants:
        intervals = [summary.interval(name, metric) for metric in summary.metrics]
        if any(intervals):
            rows.append([name, *("{:+.3g} [{:+.3g}, {:+.3g}]".format(*cell) if cell else "" for cell in intervals)])
    caption = f"Difference from '{summary.reference}', with a 95% paired bootstrap interval over frames."
    return TextTable(caption, ["variant", *map(summary.heading, summary.metrics)], rows)


def _by_pattern(summary: Summary) -> TextTable:
    cells = {(row["method"], row["pattern"]): f"{row['rmse']:.4g}" for row in summary.sparsity()}
    methods = dict.fromkeys(method for method, _ in cells)
    patterns = dict.fromkeys(pattern for _, pattern in cells)
    rows = [[method, *(cells.get((method, pattern), "") for pattern in patterns)] for method in methods]
    return TextTable(f"{summary.heading('rmse')} by sparse pattern.", ["method", *patterns], rows)


def _published(summary: Summary) -> TextTable:
    metrics = dict.fromkeys(metric for figures in summary.published.values() for metric in figures)
    rows = []
    for name, figures in summary.published.items():
        cells = {metric: f"{summary.in_table_unit(metric, value):.5g}" for metric, value in figures.items()}
        rows.append([f"{name} (published)", *(cells.get(metric, "") for metric in metrics)])
    caption = "Published by the paper for its full benchmark, and not measured here."
    return TextTable(caption, ["method", *map(summary.heading, metrics)], rows)


def records_of(summary: Summary) -> list[dict[str, Any]]:
    """One CSV row for each variant and metric."""
    records = []

    def add(source: str, variant: str, metric: str, values: list[float], interval: Interval | None = None) -> None:
        cells = {"study": summary.title, "source": source, "variant": variant, "metric": summary.heading(metric)}
        deviation = stdev(values) if len(values) > 1 else ""
        statistics = {"seeds": len(values), "mean": mean(values), "deviation": deviation}
        records.append(cells | statistics | (interval._asdict() if interval else dict.fromkeys(Interval._fields, "")))

    for variant in summary.variants:
        for metric in summary.metrics:
            if values := summary.values(variant, metric):
                add("measured", variant, metric, values, summary.interval(variant, metric))
    for row in summary.sparsity():
        add("measured", f"{row['method']} at {row['pattern']}", "rmse", [float(row["rmse"])])
    for variant, published in summary.published.items():
        for metric, value in published.items():
            add("published", variant, metric, [summary.in_table_unit(metric, value)])
    return records


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>&]|\](?=\()|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def markdown(table: TextTable) -> str:
    header, *rows = ("| " + " | ".join(map(escape_markdown, row)) + " |" for row in [table.headings, *table.rows])
    return "\n".join([escape_markdown(table.caption), "", header, "|---" * len(table.headings) + "|", *rows])


def latex(table: TextTable, title: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\~^±<>|\[\]&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), text)

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in [table.headings, *table.rows])
    columns = "l" + "r" * (len(table.headings) - 1)
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join(
        [r"\begin{table}", r"\centering", rf"\caption{{{escape(f'{title}. {table.caption}')}}}", *body, r"\end{table}"]
    )


def _spread(values: list[float]) -> str:
    if not values:
        return ""
    return f"{mean(values):.4g}" + (f" ± {stdev(values):.2g}" if len(values) > 1 else "")
