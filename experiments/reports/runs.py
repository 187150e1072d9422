"""Finding the runs to report, and telling which are seeds of one experiment."""

import csv
import os
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError, reading
from depthsuite.records.folder import EARLIER, EVALUATIONS, RESULTS_FILE, RunFolder
from depthsuite.records.record import Record
from depthsuite.records.settings import SEED, differences


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    config: dict[str, Any]

    def value(self, metric: str) -> float | None:
        return self.record.scores.get(f"test/{metric}", self.record.scores.get(metric))

    def table(self, name: str) -> list[dict[str, str]]:
        path = self.folder / f"{name}.csv"
        if not path.exists():
            return []
        with reading(path, "a run's table", csv.Error):
            return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))

    def differs_in_seed_alone(self, other: "Run") -> bool:
        ours, theirs = self.record, other.record
        if ours.seed == theirs.seed or (ours.variant, ours.weights_training) != (
            theirs.variant,
            theirs.weights_training,
        ):
            return False
        # Evaluations of different seeds' checkpoints read different files, which were trained alike.
        expected = set() if ours.trains else {"weights"}
        same_inputs = set(ours.changed_inputs(theirs.inputs)) <= expected
        return same_inputs and differences(self.config, other.config).keys() <= {SEED}


def find_runs(folders: list[Path]) -> list[Run]:
    """The runs in or below ``folders``. A tested run stands for itself: its later evaluations have to be named."""
    runs: dict[Path, Run] = {}
    passed_over = []
    for folder in folders:
        for parent, children, files in os.walk(folder):
            children[:] = sorted(name for name in children if not name.startswith("."))
            if RESULTS_FILE not in files:
                continue
            run = RunFolder(Path(parent).resolve())
            record = run.read_record()
            assert record is not None
            runs[run.path] = Run(run.path, record, run.read_config())
            if record.tested and EVALUATIONS in children:
                passed_over.append(Path(parent, EVALUATIONS))
            skipped = (EARLIER, EVALUATIONS) if record.tested else (EARLIER,)
            children[:] = [name for name in children if name not in skipped]
    for path in passed_over:
        if not any(run.is_relative_to(path.resolve()) for run in runs):
            print(f"The later evaluations in {path} are left out. Name that folder to report them.", file=sys.stderr)
    return [runs[path] for path in sorted(runs)]


def group_seeds(runs: list[Run]) -> dict[str, list[Run]]:
    """The rows of a table, by name. Rows that would share one are told apart by their folders."""
    groups: list[list[Run]] = []
    for run in runs:
        group = next((group for group in groups if all(run.differs_in_seed_alone(other) for other in group)), None)
        if group is None:
            groups.append([run])
        else:
            group.append(run)
    names = [group[0].record.variant or group[0].folder.name for group in groups]
    root = os.path.commonpath([run.folder.parent for run in runs])
    rows = {}
    for name, group in zip(names, groups, strict=True):
        place = group[0].folder.relative_to(root).as_posix()
        if names.count(name) == 1:
            rows[name] = group
        else:
            rows[f"{name} ({place})" if group[0].record.variant else place] = group
    return rows


def check_one_protocol(runs: list[Run]) -> None:
    for first, run in pairwise(runs):
        ours, theirs = first.record.protocol, run.record.protocol
        keys = ours.keys() | theirs.keys()
        if not ("content" in ours and "content" in theirs):  # older records lack it
            keys.discard("content")
        gaps = [
            f"{key} is {ours.get(key)} and {theirs.get(key)}"
            for key in sorted(keys)
            if ours.get(key) != theirs.get(key)
        ]
        if gaps:
            raise InputError(
                f"{first.folder} and {run.folder} have different protocols ({'; '.join(gaps)}), so they "
                "can't share a table. Report them separately."
            )
