"""Finding the runs to report, and reading their files."""

import csv
import io
import math
import os
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.records.folder import EARLIER, EVALUATIONS, RESULTS_FILE, RunFolder
from depthsuite.records.record import Record
from depthsuite.records.settings import SEED, differences
from depthsuite.runtime.device_number import with_device_number
from depthsuite.runtime.digests import files_digest

MOST_DIFFERENCES_SHOWN = 4


@dataclass(frozen=True)
class Columns:
    """One of a run's CSV files, by column. It is empty if the run lacks the file."""

    path: Path
    cells: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path, may_be_cut: bool = False) -> "Columns":
        """``may_be_cut`` is for a log, which a killed run can leave ending in half a line."""
        if not path.exists():
            return cls(path, {})
        with reading(path, "a run's table", csv.Error):
            text = path.read_text("utf-8-sig")
            if may_be_cut:
                text = text.rpartition("\n")[0]
            header, *rows = [row for row in csv.reader(io.StringIO(text)) if row] or [[]]
            if any(len(row) != len(header) for row in rows):
                raise ValueError(f"expected {len(header)} cells in every row")
        return cls(path, {name: [row[place] for row in rows] for place, name in enumerate(header)})

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def texts(self, name: str) -> list[str]:
        """Without the apostrophe that keeps a spreadsheet from running a name as a formula."""
        if self.cells and name not in self.cells:
            raise InputError(f"{self.path} has no column '{name}'. Replace it with an intact copy.")
        return [cell.removeprefix("'") for cell in self.cells.get(name, [])]

    def numbers(self, name: str) -> np.ndarray:
        """NaN for an empty cell."""
        with reading(self.path, "a run's table"):
            return np.array([float(cell or "nan") for cell in self.texts(name)])


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    config: dict[str, Any]
    stands_for: Path | None = None

    def value(self, metric: str) -> float | None:
        """None if the run lacks the score, or it is not finite."""
        score = self.record.scores.get(f"test/{metric}", self.record.scores.get(metric))
        return score if isinstance(score, int | float) and math.isfinite(score) else None

    def records(self, metric: str) -> bool:
        """Whether the run computed the score, even if it came out as NaN."""
        return f"test/{metric}" in self.record.scores or metric in self.record.scores

    def table(self, file: str) -> Columns:
        return Columns.read(self.folder / file)

    @cached_property
    def frames(self) -> Columns:
        """Each frame's scores."""
        return self.table("frames.csv")

    @property
    def place(self) -> Path:
        """The folder that it is known by. An evaluation that stands in for its run goes by the run's."""
        return self.stands_for or self.folder

    def differences_from(self, other: "Run") -> list[str]:
        """What sets the two apart, other than the seed."""
        ours, theirs = self.record, other.record
        changed = differences(with_device_number(self.config), with_device_number(other.config))
        found = [key for key in changed if key != SEED]
        # Evaluations of different seeds' checkpoints read different files, which were trained alike.
        inputs = [name for name in ours.changed_inputs(theirs.inputs) if ours.trains or name != "weights"]
        found += [f"the {name.replace('_', ' ')}" for name in inputs]
        if ours.weights_training != theirs.weights_training:
            found.append("the weights")
        return found

    def differs_in_seed_alone(self, other: "Run") -> bool:
        ours, theirs = self.record, other.record
        return ours.seed != theirs.seed and ours.variant == theirs.variant and not self.differences_from(other)


def find_runs(folders: list[Path]) -> list[Run]:
    """The runs in or below ``folders``.

    A tested run stands for itself, and an untested one is stood in for by the tests of its present weights.
    Other later evaluations are found only if their folder is named.
    """
    runs: dict[Path, Run] = {}
    evaluations = []
    for folder in folders:
        for parent, children, files in os.walk(folder):
            children[:] = sorted(name for name in children if not name.startswith("."))
            if RESULTS_FILE not in files:
                continue
            children[:] = [name for name in children if name not in (EARLIER, EVALUATIONS)]
            run = _read_run(Path(parent).resolve())
            own = [_read_run(path.parent) for path in sorted(run.folder.glob(f"{EVALUATIONS}/*/{RESULTS_FILE}"))]
            own = [evaluation for evaluation in own if evaluation.record.tested]
            evaluations += own
            runs[run.folder] = run
            if not run.record.tested:
                runs |= {evaluation.folder: evaluation for evaluation in _standing_in(run, own)}
    for path in dict.fromkeys(evaluation.folder.parent for evaluation in evaluations if evaluation.folder not in runs):
        print(f"Some later evaluations in {path} are left out. Name that folder to report them all.", file=sys.stderr)
    return [runs[path] for path in sorted(runs)]


def _read_run(path: Path) -> Run:
    folder = RunFolder(path)
    record = folder.read_record()
    assert record is not None
    return Run(path, record, folder.read_config())


def _standing_in(run: Run, evaluations: list[Run]) -> list[Run]:
    """For each protocol, the latest test of the checkpoint that the run has now."""
    checkpoint = RunFolder(run.folder).chosen_checkpoint()
    if checkpoint and evaluations:
        digest = files_digest([checkpoint])
        evaluations = [other for other in evaluations if other.record.inputs.get("weights") == digest]
    latest = {(repr(other.record.protocol), other.record.prior): other for other in evaluations}
    return [replace(other, stands_for=run.folder) for other in latest.values()]


def group_seeds(runs: list[Run]) -> list[list[Run]]:
    """The runs in groups, within each of which nothing but the seed differs."""
    groups: list[list[Run]] = []
    for run in runs:
        group = next((group for group in groups if all(run.differs_in_seed_alone(other) for other in group)), None)
        if group is None:
            _explain_apart(run, [group[0] for group in groups])
            groups.append([run])
        else:
            group.append(run)
    return groups


def _explain_apart(run: Run, others: list[Run]) -> None:
    """Runs of one variant are expected to be seeds, so say why these are not."""
    namesakes = [other for other in others if run.record.variant and run.record.variant == other.record.variant]
    if not namesakes:
        return
    closest = min(namesakes, key=lambda other: len(run.differences_from(other)))
    reason = ", ".join(run.differences_from(closest)[:MOST_DIFFERENCES_SHOWN])
    cause = f"they differ in {reason}" if reason else "they have the same seed"
    print(f"{closest.folder} and {run.folder} get a row each, since {cause}.", file=sys.stderr)
