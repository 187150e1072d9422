"""A study's runs, arranged as methods by column groups."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depthsuite.errors import InputError, reading
from experiments.reports.intervals import Interval, difference_interval
from experiments.reports.metrics import Metric, describe_metric
from experiments.reports.naming import name_rows
from experiments.reports.protocols import Protocol, column_labels, pattern_label, split_by_protocol
from experiments.reports.runs import Run, find_runs, group_seeds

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


@dataclass(frozen=True)
class Entry:
    """One method under one protocol.

    Attributes:
        runs: Its tested seeds.
        started: How many seeds there are, with those that failed or are still going.
    """

    runs: list[Run]
    started: int

    def values(self, metric: str) -> list[float]:
        """One for each seed that has it, as recorded."""
        return [value for run in self.runs if (value := run.value(metric)) is not None]

    def seeds(self, metrics: list[str]) -> str:
        """How many seeds its means cover, as ``2 of 3`` if some have no score."""
        recorded = [metric for metric in metrics if any(run.records(metric) for run in self.runs)]
        return self.out_of_started(min((len(self.values(metric)) for metric in recorded), default=len(self.runs)))

    def out_of_started(self, scored: int) -> str:
        return str(scored) if scored == self.started else f"{scored} of {self.started}"


@dataclass(frozen=True)
class ColumnGroup:
    """The methods that were scored under one protocol, and the metrics that they have."""

    label: str
    entries: dict[str, Entry]
    metrics: list[str]

    @property
    def first(self) -> Run:
        return next(iter(self.entries.values())).runs[0]

    @property
    def protocol(self) -> Protocol:
        return self.first.record.protocol

    @property
    def label_without_points(self) -> str:
        return self.label.replace(f", {pattern_label(str(self.protocol.get('points')))}", "", 1)

    def metric(self, key: str) -> Metric:
        return describe_metric(key, self.protocol.get("data"))

    def values(self, method: str, metric: str) -> list[float]:
        """One for each seed that has it, in the table's unit."""
        recorded = self.entries[method].values(metric) if method in self.entries else []
        return [value * self.metric(metric).factor for value in recorded]

    def interval(self, method: str, reference: str, metric: str) -> Interval | None:
        """Of the method less the reference, in the table's unit; None without both methods' scores by frame."""
        if method == reference or not {method, reference} <= self.entries.keys():
            return None
        own, other = (
            [run for run in self.entries[name].runs if run.value(metric) is not None] for name in (method, reference)
        )
        if not own or not other or not all(metric in run.frames for run in own + other):
            return None
        _check_same_frames(own + other)
        scores = np.stack([run.frames.numbers(metric) for run in own + other]) * self.metric(metric).factor
        return difference_interval(scores[: len(own)], scores[len(own) :])


@dataclass(frozen=True)
class Summary:
    """One study.

    Attributes:
        name: As its runs give it; empty for those that belong to no study.
        subject: The title that the study gives itself, if any.
        methods: The rows, in order.
        unscored: The variants none of whose runs has a score.
    """

    name: str
    subject: str
    methods: list[str]
    groups: list[ColumnGroup]
    reference: str
    published: dict[str, dict[str, float]]
    unscored: list[str]

    @property
    def title(self) -> str:
        return f"{self.subject} [{self.name}]".strip() if self.name else "Runs"

    @property
    def shows_published(self) -> bool:
        """A study does not say which column group its published figures belong to, and none is of rendered scenes."""
        return len(self.groups) == 1 and "scenes" not in self.groups[0].protocol


def summarise(folders: list[Path], metrics: list[str] | None, reference: str | None) -> list[Summary]:
    """A summary for each study among the tested runs below ``folders``."""
    runs = find_runs(folders)
    studies = dict.fromkeys(run.record.study for run in runs if run.record.tested)
    if not studies:
        raise InputError(f"No tested run under {', '.join(map(str, folders))}. Run 'test', 'run' or 'sweep' first.")
    by_study = [[run for run in runs if run.record.study == study] for study in studies]
    summaries = [_summarise(own, metrics, reference) for own in by_study]
    methods = dict.fromkeys(method for summary in summaries for method in summary.methods)
    if reference is not None and reference not in methods:
        raise InputError(f"There is no variant '{reference}' for --reference. Expected one of: {', '.join(methods)}.")
    return summaries


def _summarise(runs: list[Run], asked: list[str] | None, reference: str | None) -> Summary:
    tested = [run for run in runs if run.record.tested]
    unfinished = [run for run in runs if not run.record.finished]
    study = _read_study(tested[0])
    order = {name: place for place, name in enumerate(study.get("variants", []))}
    tested.sort(key=lambda run: order.get(run.record.variant, len(order)))
    metrics = _choose_metrics(tested, asked, study.get("metrics"))
    columns = split_by_protocol(tested)
    rows_by_column = name_rows([group_seeds(column) for column in columns])
    labels = column_labels([column[0].record.protocol for column in columns])
    groups = []
    counted: set[Path] = set()
    for label, column, rows in zip(labels, columns, rows_by_column, strict=True):
        entries = {}
        for name, seeds in rows.items():
            lost = {run.folder for run in unfinished if run.differs_in_seed_alone(seeds[0])}
            entries[name] = Entry(seeds, len(seeds) + len(lost))
            counted |= lost
        groups.append(ColumnGroup(label, entries, [key for key in metrics if any(run.records(key) for run in column)]))
    methods = list(dict.fromkeys(name for rows in rows_by_column for name in rows))
    never_started = [variant for variant in order if all(run.record.variant != variant for run in runs)]
    failed = Counter(run.record.variant or run.folder.name for run in unfinished if run.folder not in counted)
    return Summary(
        name=tested[0].record.study or "",
        subject=study.get("title", ""),
        methods=methods,
        groups=groups,
        reference=reference if reference and reference in methods else methods[0],
        published=study.get("published", {}),
        unscored=[f"{variant} (0 of {count})" for variant, count in failed.items()] + never_started,
    )


def _read_study(trial: Run) -> dict[str, Any]:
    """What a sweep wrote about its study, two folders above each trial."""
    path = trial.folder.parent.parent / "study.json"
    if not trial.record.study or not path.exists():
        return {}
    with reading(path, "a sweep's record"):
        study = json.loads(path.read_text("utf-8-sig"))
    if not isinstance(study, dict):
        raise InputError(f"{path} holds a {type(study).__name__}; expected a mapping. Run the sweep again to write it.")
    for name, figures in study.get("published", {}).items():
        if not isinstance(figures, dict) or not all(map(_is_number, figures.values())):
            raise InputError(
                f"In {path}, the published figures of '{name}' are {figures!r}; expected numbers by metric, such as "
                "{rmse: 0.171}. Correct the study, and run the sweep again."
            )
    return study


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _choose_metrics(runs: list[Run], asked: list[str] | None, of_study: list[str] | None) -> list[str]:
    wanted = [metric.removeprefix("test/") for metric in asked or of_study or DEFAULT_METRICS]
    present = [metric for metric in wanted if any(run.value(metric) is not None for run in runs)]
    if not present or (asked and present != wanted):
        absent = ", ".join(metric for metric in wanted if metric not in present)
        scores = [key.removeprefix("test/") for key in runs[0].record.scores if key.startswith("test/")]
        known = ", ".join(key for key in scores if key not in ("frames", "skipped"))
        raise InputError(f"No run has {absent}. Choose --metrics from: {known}.")
    return present


def _check_same_frames(runs: list[Run]) -> None:
    for run in runs[1:]:
        if run.frames.cells.get("frame") != runs[0].frames.cells.get("frame"):
            raise InputError(
                f"{runs[0].frames.path} and {run.frames.path} list different frames, so their runs can't be compared. "
                "Test them again on the same frames, or report them separately."
            )
