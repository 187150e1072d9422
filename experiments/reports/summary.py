"""From runs to numbers: means over seeds, and paired intervals over frames."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.records.units import with_unit
from experiments.reports.runs import Run, check_one_protocol, find_runs, group_seeds

RESAMPLES = 2000
DEFAULT_METRICS = (
    "rmse",
    "mae",
    "rel",
    "delta1",
    "layer_all/pairs/all",
    "layer_all/trips/all",
    "layer_all/quads/all",
    "count_error",
)


class Interval(NamedTuple):
    """A mean difference, and the ends of its 95% interval."""

    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Summary:
    """One study's runs by variant, all under one protocol.

    Attributes:
        unfinished: The study's runs that have no scores, since they failed or are still going.
    """

    title: str
    variants: dict[str, list[Run]]
    metrics: list[str]
    reference: str
    published: dict[str, dict[str, float]]
    unfinished: list[Run]

    @property
    def first(self) -> Run:
        return self.variants[self.reference][0]

    def heading(self, metric: str) -> str:
        return with_unit(metric, self.first.record.protocol.get("data"))[0]

    def in_table_unit(self, metric: str, value: float) -> float:
        return value * with_unit(metric, self.first.record.protocol.get("data"))[1]

    def values(self, variant: str, metric: str) -> list[float]:
        """One for each seed that has it, in the table's unit."""
        found = (run.value(metric) for run in self.variants[variant])
        return [self.in_table_unit(metric, value) for value in found if value is not None]

    def seeds(self, variant: str) -> str:
        """How many seeds the variant's means cover, as ``2 of 3`` if some have no score."""
        runs = self.variants[variant]
        counts = [len(self.values(variant, metric)) for metric in self.metrics]
        scored = min(filter(None, counts), default=0)
        started = len(runs) + sum(run.differs_in_seed_alone(runs[0]) for run in self.unfinished)
        return str(scored) if scored == started else f"{scored} of {started}"

    def interval(self, variant: str, metric: str) -> Interval | None:
        """The difference from the reference, over resampled frames."""
        own = _by_frame(self.variants[variant], metric)
        other = _by_frame(self.variants[self.reference], metric)
        if variant == self.reference or own is None or other is None:
            return None
        differences = (own - other)[np.isfinite(own - other)] * self.in_table_unit(metric, 1)
        if len(differences) < 2:
            return None
        rng = np.random.default_rng(0)
        means = [rng.choice(differences, len(differences)).mean() for _ in range(RESAMPLES)]
        low, high = np.percentile(means, (2.5, 97.5))
        return Interval(float(differences.mean()), float(low), float(high))

    def sparsity(self) -> list[dict[str, Any]]:
        """The sparsity ablation's RMSE in the table's unit, averaged over seeds."""
        cells: dict[tuple[str, str], list[float]] = {}
        for variant, runs in self.variants.items():
            for row in (row for run in runs for row in run.table("sparsity")):
                method = variant if row["method"] == "model" else row["method"]
                cells.setdefault((row["pattern"], method), []).append(self.in_table_unit("rmse", float(row["rmse"])))
        return [
            {"pattern": pattern, "method": method, "rmse": np.mean(values)}
            for (pattern, method), values in cells.items()
        ]


def summarise(folders: list[Path], metrics: list[str] | None, reference: str | None) -> list[Summary]:
    """A summary for each study among the tested runs below ``folders``."""
    runs = find_runs(folders)
    studies = dict.fromkeys(run.record.study for run in runs if run.record.tested)
    if not studies:
        raise InputError(f"No tested run under {', '.join(map(str, folders))}. Run 'test', 'run' or 'sweep' first.")
    return [_summarise([run for run in runs if run.record.study == study], metrics, reference) for study in studies]


def _summarise(runs: list[Run], metrics: list[str] | None, reference: str | None) -> Summary:
    tested = [run for run in runs if run.record.tested]
    check_one_protocol(tested)
    study = _read_study(tested[0])
    order = {name: place for place, name in enumerate(study.get("variants", []))}
    variants = group_seeds(sorted(tested, key=lambda run: order.get(run.record.variant, len(order))))
    if reference is not None and reference not in variants:
        raise InputError(f"There is no variant '{reference}'. Expected one of: {', '.join(variants)}.")
    name = tested[0].record.study
    return Summary(
        title=f"{study.get('title', '')} [{name}]".strip() if name else "Runs",
        variants=variants,
        metrics=_choose_metrics(tested, metrics, study.get("metrics")),
        reference=reference or next(iter(variants)),
        published=study.get("published", {}),
        unfinished=[run for run in runs if not run.record.finished],
    )


def _read_study(trial: Run) -> dict[str, Any]:
    """What a sweep wrote about its study, two folders above each trial."""
    path = trial.folder.parent.parent / "study.json"
    with reading(path, "a sweep's record"):
        return json.loads(path.read_text()) if trial.record.study and path.exists() else {}


def _choose_metrics(runs: list[Run], asked: list[str] | None, of_study: list[str] | None) -> list[str]:
    wanted = asked or of_study or DEFAULT_METRICS
    present = [metric for metric in wanted if any(run.value(metric) is not None for run in runs)]
    if not present or (asked and present != asked):
        absent = ", ".join(metric for metric in wanted if metric not in present)
        known = ", ".join(key.removeprefix("test/") for key in runs[0].record.scores if key.startswith("test/"))
        raise InputError(f"No run has {absent}. Choose --metrics from: {known}.")
    return present


def _by_frame(runs: list[Run], metric: str) -> np.ndarray | None:
    """Each frame's score, averaged over seeds. One protocol means the same frames in the same order."""
    tables = [run.table("frames") for run in runs if run.value(metric) is not None]
    if not tables or not all(table and metric in table[0] for table in tables):
        return None
    return np.mean([[float(row[metric]) for row in table] for table in tables], axis=0)
