"""Checking a study's trials, and handing them to an engine."""

import json
import shlex
import shutil
import sys
import sysconfig
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from depthsuite.errors import InputError
from depthsuite.files.atomic import write_json
from depthsuite.runtime.locks import locked
from experiments.sweeps import slurm
from experiments.sweeps.checks import CheckedTrial, TrialChecker
from experiments.sweeps.local import run_locally
from experiments.sweeps.slurm_queue import SweepQueue
from experiments.sweeps.status import LOCK_WAIT_SECONDS, ended_status, is_finished
from experiments.sweeps.study import Study, Trial, as_flags
from experiments.sweeps.wandb_agents import export_wandb
from experiments.sweeps.work import Command, Hardware, Work

# The installed script, since ``python -m`` would let a user's own ``experiments/`` folder shadow ours.
PROGRAM = [shutil.which("depthsuite", path=sysconfig.get_path("scripts")) or "depthsuite"]
STUDY_FILE = "study.json"


def run_sweep(study: Study, trials: list[Trial], folder: Path, options: Namespace) -> int:
    """Returns the exit status."""
    checked = _check(trials, folder, options)
    hardware = _shared_hardware(checked, options.engine)
    waiting = [trial for trial in checked if not trial.finished]
    print(f"{study.name}: {len(trials) - len(waiting)} of {len(trials)} trials are finished.")
    if options.dry_run:
        for trial in waiting:
            print(shlex.join(_command(trial)))
        return _report_outdated(checked)
    commands = {trial.name: _command(trial) for trial in waiting}
    work = Work(folder, _preparations(waiting), commands, hardware, options.jobs)
    # W&B's agents each run one trial of the same folder, side by side.
    with nullcontext() if options.trial else locked(folder, "sweep", LOCK_WAIT_SECONDS):
        if waiting:
            _refuse_while_queued(folder)
        if not options.trial:
            _write_study(folder, study, trials)
        elif not (folder / STUDY_FILE).exists():
            _write_study(folder, study, study.trials())
        has_ended = _launch(work, study, options) if waiting else True
    failed = [name for name in commands if has_ended and not is_finished(folder / name)]
    if failed:
        _report_failed(folder, failed)
    if _report_outdated(checked) or failed:
        return 1
    if has_ended:
        print(f"Next: depthsuite report {shlex.quote(str(folder))}")
    return 0


def _check(trials: list[Trial], folder: Path, options: Namespace) -> list[CheckedTrial]:
    """A trial has one device, whatever its recipe says, unless the study or the command line gives it more."""
    asked = {"trainer.devices": options.devices, "trainer.num_nodes": options.nodes}
    defaults = as_flags({key: 1 for key, count in asked.items() if count is None})
    given = as_flags({key: count for key, count in asked.items() if count is not None})
    checker = TrialChecker(folder, defaults, [*given, *options.flags])
    return [checker.check(trial) for trial in trials]


def _shared_hardware(trials: list[CheckedTrial], engine: str) -> Hardware:
    """An engine gives all of its trials the same."""
    first = trials[0].hardware
    for trial in trials:
        if (trial.hardware.devices, trial.hardware.nodes) != (first.devices, first.nodes):
            raise InputError(
                f"'{trials[0].name}' and '{trial.name}' differ in trainer.devices or trainer.num_nodes. "
                "Give all of them the same with --devices and --nodes, or split the study."
            )
    if first.nodes > 1 and engine != "slurm":
        raise InputError("Trials on several nodes need --engine slurm.")
    return Hardware(first.devices, first.nodes, uses_gpus=any(trial.hardware.uses_gpus for trial in trials))


def _refuse_while_queued(folder: Path) -> None:
    """A sweep that was submitted to SLURM has returned, so no lock speaks for it."""
    queue = SweepQueue(folder)
    if queue.live_tasks():
        raise InputError(
            f"The study's job {queue.job()} is still queued or running. Follow it with --status, or scancel it."
        )


def _launch(work: Work, study: Study, options: Namespace) -> bool:
    """Returns whether the trials have ended by then."""
    if options.engine == "wandb":
        export_wandb(work.folder, study.name, list(work.trials), _agent_command(work, options))
        return False
    if options.engine == "local":
        run_locally(work)
        return True
    slurm.submit(work, options.sbatch)
    if options.wait:
        slurm.wait_for(SweepQueue(work.folder))
    else:
        print(f"Next: {shlex.join(['depthsuite', *_same_sweep(work, options), '--status'])}")
    return options.wait


def _command(trial: CheckedTrial) -> Command:
    return [*PROGRAM, trial.command, *trial.args, f"--run_dir={trial.folder.path}"]


def _preparations(trials: list[CheckedTrial]) -> dict[str, Command]:
    """Trials with the same data share stage 1, so one command prepares it for all of them, on a trial's devices."""
    by_data = {json.dumps([trial.data, trial.command]): trial for trial in trials}
    commands = {}
    for index, trial in enumerate(by_data.values()):
        test_only = ["--test_only=true"] if trial.command == "test" else []
        commands[f"prepare/{index}"] = [*PROGRAM, "prepare", *trial.args, *test_only]
    return commands


def _same_sweep(work: Work, options: Namespace) -> list[str]:
    """The arguments that name this sweep's folder and trials."""
    arguments = ["sweep", options.study, f"--out={work.folder.parent}"]
    if options.small:
        arguments.append("--small")
    if options.seeds:
        arguments += ["--seeds", *map(str, options.seeds)]
    return arguments


def _agent_command(work: Work, options: Namespace) -> Command:
    return [*PROGRAM, *_same_sweep(work, options), f"--devices={work.hardware.devices}", *options.flags]


def _write_study(folder: Path, study: Study, trials: list[Trial]) -> None:
    variants = list(dict.fromkeys(trial.variant for trial in trials))
    description = {"title": study.title, "metrics": study.metrics, "published": study.published, "variants": variants}
    write_json(folder / STUDY_FILE, description)


def _report_failed(folder: Path, names: list[str]) -> None:
    count = "1 trial" if len(names) == 1 else f"{len(names)} trials"
    print(f"error: {count} did not finish: {', '.join(names)}. Rerun the sweep to resume.", file=sys.stderr)
    for name in names:
        status = ended_status(folder / name)
        print(f"  {name}: " + ", ".join(filter(None, [status.state, status.reason])), file=sys.stderr)


def _report_outdated(trials: list[CheckedTrial]) -> int:
    """Returns the exit status."""
    outdated = [trial for trial in trials if trial.changed_inputs]
    for trial in outdated:
        print(f"error: the scores of {trial.name} are out of date: {trial.changed_inputs} changed.", file=sys.stderr)
    if outdated:
        print(
            "They are kept as they are. To run them again, use another --out or delete their folders.", file=sys.stderr
        )
    return 1 if outdated else 0
