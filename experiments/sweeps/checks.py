"""Checking each trial before any starts: its config, its data, and what its folder already holds."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import LightningDataModule

from datamodules import DataModule
from depthsuite.completion.patterns import Pattern
from depthsuite.errors import InputError
from depthsuite.records.folder import RunFolder
from depthsuite.records.inputs import SPLITS_READ
from experiments.sweeps.study import Trial
from experiments.sweeps.work import Hardware
from experiments.training import conflicts
from experiments.training.arguments import Arguments
from experiments.training.resolver import Plan, resolve
from experiments.training.runs import changed_inputs, describe_inputs, quieten_lightning


@dataclass(frozen=True)
class CheckedTrial:
    """A trial that can run.

    Attributes:
        data: The ``data`` of its config.
        changed_inputs: In words, what a finished trial read that is different now; empty if nothing is.
    """

    name: str
    command: str
    args: list[str]
    folder: RunFolder
    data: dict[str, Any]
    hardware: Hardware
    finished: bool
    changed_inputs: str


class TrialChecker:
    """Checks the trials of the sweep in ``folder``, which all take ``flags`` too.

    Args:
        defaults: Flags that a trial's own settings win over.
    """

    def __init__(self, folder: Path, defaults: list[str], flags: list[str]) -> None:
        quieten_lightning()
        self.folder = folder
        self.defaults = defaults
        self.flags = flags
        self._data_modules: dict[str, LightningDataModule] = {}

    def check(self, trial: Trial) -> CheckedTrial:
        try:
            return self._check(trial)
        except InputError as error:
            raise InputError(f"No trial was started, because '{trial.name}' is wrong: {error}") from error

    def _check(self, trial: Trial) -> CheckedTrial:
        args = [*self.defaults, *trial.args, *self.flags]
        folder = RunFolder(self.folder / trial.name)
        plan = resolve(trial.command, Arguments.parse([*args, f"--run_dir={folder.path}"]))
        record = folder.read_record()
        finished = plan.is_done
        if trial.command == "test" and record and record.finished:
            changed = conflicts.changed_settings(plan.cli, folder)
            changed.pop("model.weights", None)  # the file counts by its contents, below
            conflicts.refuse_changes(changed, folder)
            finished = True
        points = plan.cli.config.model.get("init_args.points")
        if isinstance(points, str) and points != "auto":
            Pattern(points)
        data = self._listed_data(plan)
        outdated = describe_inputs(changed_inputs(plan, record, data)) if finished else ""
        config = plan.cli.plain_config
        hardware = _hardware(config["trainer"])
        return CheckedTrial(trial.name, trial.command, args, folder, config["data"], hardware, finished, outdated)

    def _listed_data(self, plan: Plan) -> LightningDataModule:
        """Trials with the same data list its frames once. Data that would be downloaded is left to the trial."""
        key = json.dumps(plan.cli.plain_config["data"])
        if key not in self._data_modules:
            self._data_modules[key] = plan.cli.build_data()
        data = self._data_modules[key]
        if isinstance(data, DataModule) and plan.cli.config.data.get("init_args.root"):
            for split in SPLITS_READ[plan.cli.command]:
                data.split(split)
        return data


def _hardware(trainer: dict[str, Any]) -> Hardware:
    devices = str(trainer["devices"])
    if not devices.isdecimal() or int(devices) == 0:
        raise InputError(
            f"trainer.devices is {devices}, but a sweep shares out the devices itself. "
            "Give their number with --devices, and choose among them with CUDA_VISIBLE_DEVICES."
        )
    return Hardware(int(devices), trainer["num_nodes"], uses_gpus=trainer["accelerator"] != "cpu")
