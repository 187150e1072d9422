"""A summary as tables of text, and those as Markdown or LaTeX."""

import re
from statistics import mean, stdev
from typing import Any, NamedTuple

from experiments.reports.summary import Summary

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}


class Table(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]


def tables_of(summary: Summary) -> list[Table]:
    headings = [summary.unit(metric)[0] for metric in summary.metrics]
    protocol = ", ".join(f"{k} {v}" for k, v in summary.first.protocol.items() if k != "frames")
    measured = [
        [name, str(len(runs)), *(_spread(summary.values(name, metric)) for metric in summary.metrics)]
        for name, runs in summary.variants.items()
    ]
    frames = summary.first.value("frames") or 0
    tables = [
        Table(
            f"Measured on {frames:g} frames ({protocol}). Mean ± deviation over seeds.",
            ["variant", "seeds", *headings],
            measured,
        )
    ]

    paired = {name: [summary.interval(name, metric) for metric in summary.metrics] for name in summary.variants}
    rows = [
        [name, *("{:+.3g} [{:+.3g}, {:+.3g}]".format(*cell) if cell else "" for cell in cells)]
        for name, cells in paired.items()
        if any(cells)
    ]
    caption = f"Difference from '{summary.reference}', with a 95% paired bootstrap interval over frames."
    tables.append(Table(caption, ["variant", *headings], rows))

    cells = {(row["method"], row["pattern"]): f"{row['rmse']:.4g}" for row in summary.sparsity()}
    methods, patterns = (list(dict.fromkeys(key[i] for key in cells)) for i in (0, 1))
    rows = [[method, *(cells.get((method, pattern), "") for pattern in patterns)] for method in methods]
    tables.append(Table(f"{summary.unit('rmse')[0]} by sparse pattern.", ["method", *patterns], rows))

    metrics = list(dict.fromkeys(metric for row in summary.published.values() for metric in row))
    rows = [
        [f"{name} (published)", *(f"{row[m] * summary.unit(m)[1]:.5g}" if m in row else "" for m in metrics)]
        for name, row in summary.published.items()
    ]
    caption = "Published by the paper for its full benchmark, and not measured here."
    tables.append(Table(caption, ["method", *(summary.unit(metric)[0] for metric in metrics)], rows))
    return [table for table in tables if table.rows]


def records_of(summary: Summary) -> list[dict[str, Any]]:
    """One CSV row for each variant and metric."""
    records = []

    def add(source: str, variant: str, metric: str, values: list[float], interval: Any = None) -> None:
        cells = {"study": summary.title, "source": source, "variant": variant, "metric": summary.unit(metric)[0]}
        statistics = {"seeds": len(values), "mean": mean(values), "deviation": stdev(values) if values[1:] else ""}
        records.append(cells | statistics | dict(zip(("difference", "low", "high"), interval or [""] * 3, strict=True)))

    for variant in summary.variants:
        for metric in summary.metrics:
            if values := summary.values(variant, metric):
                add("measured", variant, metric, values, summary.interval(variant, metric))
    for row in summary.sparsity():
        add("measured", f"{row['method']} at {row['pattern']}", "rmse", [float(row["rmse"])])
    for variant, published in summary.published.items():
        for metric, value in published.items():
            add("published", variant, metric, [value * summary.unit(metric)[1]])
    return records


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>&]|\](?=\()|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def markdown(table: Table) -> str:
    header, *rows = ("| " + " | ".join(map(escape_markdown, row)) + " |" for row in [table.headings, *table.rows])
    return "\n".join([escape_markdown(table.caption), "", header, "|---" * len(table.headings) + "|", *rows])


def latex(table: Table, title: str) -> str:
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
