"""Finding the runs to report, and reading their files."""

import csv
import io
import math
import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.records.folder import EARLIER, EVALUATIONS, RESULTS_FILE, RunFolder
from depthsuite.records.record import Record
from depthsuite.records.settings import SEED, differences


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


def group_seeds(runs: list[Run]) -> list[list[Run]]:
    """The runs in groups, within each of which nothing but the seed differs."""
    groups: list[list[Run]] = []
    for run in runs:
        group = next((group for group in groups if all(run.differs_in_seed_alone(other) for other in group)), None)
        if group is None:
            groups.append([run])
        else:
            group.append(run)
    return groups
