"""The files of one run."""

import json
import secrets
import shutil
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from depthsuite import migration
from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_json, write_text
from depthsuite.files.yaml_files import read_yaml
from depthsuite.records.record import Record, Results

RESULTS_FILE = "results.json"
EVALUATIONS = "evaluations"  # later evaluations of the run's weights, a folder each
EARLIER = "earlier"  # the run as it stood each time that it was finished, and then trained further

_RECORD_FILES = (RESULTS_FILE, "config.yaml", "versions.json", "frames.csv", "sparsity.csv", "pictures")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def last_checkpoint(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def best_checkpoint(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    def chosen_checkpoint(self) -> Path | None:
        """The one that the run is scored by: the best, or the last if it has never validated."""
        return next((path for path in (self.best_checkpoint, self.last_checkpoint) if path.exists()), None)

    def read_config(self) -> dict[str, Any]:
        """Empty if the folder has none."""
        path = self.path / "config.yaml"
        return migration.upgrade_config(read_yaml(path)) if path.exists() else {}

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False))

    def read_record(self) -> Record | None:
        return Record.from_flat(read_results(self.path)) if (self.path / RESULTS_FILE).exists() else None

    def write_record(self, record: Record) -> None:
        write_json(self.path / RESULTS_FILE, record.flat())

    def is_free_for(self, evaluation: str) -> bool:
        """Whether an evaluation may write here: there is no run, or only one of its kind that was cut short."""
        record = self.read_record()
        if record is None:
            return not (self.path / "config.yaml").exists()
        return record.command == evaluation and not record.finished and not (self.path / "predictions").exists()

    def new_evaluation(self, command: str) -> "RunFolder":
        return RunFolder(new_folder(self.path / EVALUATIONS, command))

    def set_record_aside(self) -> None:
        """Keep a finished run's record and chosen weights under ``earlier/``, before it is trained further."""
        target = next(path for number in count(1) if not (path := self.path / EARLIER / str(number)).exists())
        target.parent.mkdir(exist_ok=True)
        # The copy appears whole or not at all, and only then are the old scores removed.
        with TemporaryDirectory(".partial", ".", target.parent) as staging:
            copy = Path(staging, "copy")
            (copy / "checkpoints").mkdir(parents=True)
            for source in (self.path / name for name in _RECORD_FILES):
                if source.is_dir():
                    shutil.copytree(source, copy / source.name)
                elif source.exists():
                    shutil.copy2(source, copy)
            if chosen := self.chosen_checkpoint():
                shutil.copy2(chosen, copy / "checkpoints")
            copy.rename(target)
        for name in ("frames.csv", "sparsity.csv"):
            (self.path / name).unlink(missing_ok=True)
        shutil.rmtree(self.path / "pictures", ignore_errors=True)


def read_results(folder: Path) -> Results:
    """A run's ``results.json``, in today's format."""
    path = folder / RESULTS_FILE
    with reading(path, "a run's results"):
        results = json.loads(path.read_text("utf-8-sig"))
    if not isinstance(results, dict):
        raise InputError(f"{path} holds a {type(results).__name__}; expected a run's results, as a mapping.")
    return migration.upgrade_results(results, folder, RunFolder(folder).read_config)


def new_folder(root: str | Path, label: str) -> Path:
    """A path under ``root`` that no other run will choose."""
    return Path(root, f"{label}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
