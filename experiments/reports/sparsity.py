"""The results of the sparsity ablation, across a column group's runs."""

import math
import re

import numpy as np

from experiments.reports.summary import ColumnGroup, Summary

ByPattern = dict[str, list[float]]  # the RMSE of each seed, in the table's unit

PUBLISHED_KEY = re.compile(r"sparsity/(.+)/rmse")
MODEL = "model"  # in sparsity.csv, as against a baseline's name
SAME_SCORE = 1e-4  # the relative difference that other hardware may make


def sparsity_errors(group: ColumnGroup) -> dict[str, ByPattern]:
    """By method. A baseline appears once, unless it scored differently beside different methods, as priors make it."""
    factor = group.metric("rmse").factor
    errors: dict[str, ByPattern] = {}
    baselines: dict[str, dict[str, ByPattern]] = {}
    for method, entry in group.entries.items():
        for run in entry.runs:
            table = run.table("sparsity.csv")
            for scored, pattern, rmse in zip(
                table.texts("method"), table.texts("pattern"), table.numbers("rmse"), strict=True
            ):
                if not math.isfinite(rmse):
                    continue
                if scored == MODEL:
                    errors.setdefault(method, {}).setdefault(pattern, []).append(float(rmse) * factor)
                else:  # every seed repeats it
                    baselines.setdefault(scored.replace("_", " "), {}).setdefault(method, {})[pattern] = [
                        float(rmse) * factor
                    ]
    for baseline, beside in baselines.items():
        first, *others = beside.values()
        if all(_agree(first, other) for other in others):
            errors[f"{baseline} (baseline)" if baseline in group.entries else baseline] = first
        else:
            errors |= {f"{baseline} (beside {method})": own for method, own in beside.items()}
    return errors


def published_by_pattern(summary: Summary, group: ColumnGroup) -> dict[str, dict[str, float]]:
    """The study's figures named ``sparsity/PATTERN/rmse``, in the table's unit, if they belong beside this group."""
    factor = group.metric("rmse").factor
    found: dict[str, dict[str, float]] = {}
    for name, figures in summary.published.items() if summary.shows_published else ():
        for key, value in figures.items():
            if match := PUBLISHED_KEY.fullmatch(key):
                found.setdefault(name, {})[match[1]] = value * factor
    return found


def _agree(first: ByPattern, second: ByPattern) -> bool:
    if first.keys() != second.keys():
        return False
    return all(np.allclose(first[pattern], second[pattern], rtol=SAME_SCORE, atol=0) for pattern in first)
