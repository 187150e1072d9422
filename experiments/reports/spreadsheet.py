"""A summary's numbers, unrounded, as the rows of report.csv."""

from statistics import fmean, stdev
from typing import Any

from depthsuite.records.units import with_unit
from experiments.reports.intervals import Interval
from experiments.reports.sparsity import sparsity_errors
from experiments.reports.summary import ColumnGroup, Summary

_COLUMNS = (
    "study",
    "source",
    "variant",
    "metric",
    "seeds",
    "mean",
    "deviation",
    *Interval._fields,
    "seeds_started",
    "protocol",
)


def csv_rows(summary: Summary) -> list[dict[str, Any]]:
    """One for each method, column group and metric."""
    rows = []
    for group in summary.groups:
        measured = {"source": "measured", "protocol": group.label}
        for method, entry in group.entries.items():
            for metric in group.metrics:
                if any(run.records(metric) for run in entry.runs):
                    row = measured | _statistics(group, method, metric, group.values(method, metric))
                    interval = group.interval(method, summary.reference, metric)
                    rows.append(row | {"seeds_started": entry.started} | (interval._asdict() if interval else {}))
        for method, errors in sparsity_errors(group).items():
            started = {"seeds_started": group.entries[method].started} if method in group.entries else {}
            for pattern, values in errors.items():
                rows.append(measured | started | _statistics(group, f"{method} at {pattern}", "rmse", values))
    first = summary.groups[0]
    for method, figures in summary.published.items():
        for metric, value in figures.items():
            in_unit = value * first.metric(metric).factor
            rows.append({"source": "published"} | _statistics(first, method, metric, [in_unit]) | {"seeds": ""})
    blank = dict.fromkeys(_COLUMNS, "")
    return [blank | {"study": summary.title} | row for row in rows]


def _statistics(group: ColumnGroup, method: str, metric: str, values: list[float]) -> dict[str, Any]:
    return {
        "variant": method,
        "metric": with_unit(metric, group.protocol.get("data"))[0],
        "seeds": len(values),
        "mean": fmean(values) if values else "",
        "deviation": stdev(values) if len(values) > 1 else "",
    }
