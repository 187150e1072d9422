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
from depthsuite.records.folder import RunFolder
from depthsuite.runtime.locks import locked
from experiments.sweeps import engines
from experiments.sweeps.checks import CheckedTrial, TrialChecker
from experiments.sweeps.study import Study, Trial, as_flags

# The installed script, since ``python -m`` would let a user's own ``experiments/`` folder shadow ours.
PROGRAM = [shutil.which("depthsuite", path=sysconfig.get_path("scripts")) or "depthsuite"]


def run_sweep(study: Study, options: Namespace) -> int:
    folder = (options.out / study.name).resolve()
    trials = [trial for trial in study.trials(options.seeds) if options.trial in (None, trial.name)]
    if not trials:
        raise InputError(f"The study has no trial '{options.trial}'. --dry-run lists them.")
    if options.nodes > 1 and options.engine != "slurm":
        raise InputError("Trials on several nodes need --engine slurm.")
    hardware = as_flags({"trainer.devices": options.devices, "trainer.num_nodes": options.nodes})
    checker = TrialChecker(folder, [*hardware, *options.flags])
    checked = [checker.check(trial) for trial in trials]
    waiting = [trial for trial in checked if not trial.finished]
    print(f"{study.name}: {len(trials) - len(waiting)} of {len(trials)} trials are finished.")
    if options.dry_run:
        for trial in waiting:
            print(shlex.join(_command(trial)))
        return _report_outdated(checked)
    # W&B's agents each run one trial of the same folder, side by side.
    with nullcontext() if options.trial else locked(folder, "sweep"):
        if not options.trial:
            _write_study(folder, study, trials)
        has_ended = _launch(folder, study, waiting, options) if waiting else True
    failed = [trial.name for trial in waiting if has_ended and not _is_finished(trial.folder)]
    if failed:
        print(
            f"error: {len(failed)} trials did not finish: {', '.join(failed)}. Rerun to resume them.", file=sys.stderr
        )
    if _report_outdated(checked) or failed:
        return 1
    if has_ended:
        print(f"Next: depthsuite report {shlex.quote(str(folder))}")
    return 0


def _launch(folder: Path, study: Study, trials: list[CheckedTrial], options: Namespace) -> bool:
    """Returns whether the trials have ended by then."""
    commands = {trial.name: _command(trial) for trial in trials}
    if options.engine == "wandb":
        engines.export_wandb(folder, study.name, list(commands), _agent_command(folder, options))
        return False
    if options.engine == "slurm":
        engines.submit_slurm(folder, _preparations(trials), commands, options)
        return options.wait
    engines.run_locally(folder, _preparations(trials), commands, options.devices, options.jobs)
    return True


def _command(trial: CheckedTrial) -> list[str]:
    return [*PROGRAM, trial.command, *trial.args, f"--run_dir={trial.folder.path}"]


def _preparations(trials: list[CheckedTrial]) -> list[list[str]]:
    """Trials with the same data share stage 1, so one command prepares it for all of them."""
    by_data = {json.dumps([trial.data, trial.command]): trial for trial in trials}
    commands = []
    for trial in by_data.values():
        test_only = ["--test_only=true"] if trial.command == "test" else []
        commands.append([*PROGRAM, "prepare", *trial.args, *test_only])
    return commands


def _agent_command(folder: Path, options: Namespace) -> list[str]:
    command = [*PROGRAM, "sweep", options.study, f"--out={folder.parent}", f"--devices={options.devices}"]
    if options.small:
        command.append("--small")
    if options.seeds:
        command += ["--seeds", *map(str, options.seeds)]
    return [*command, *options.flags]


def _write_study(folder: Path, study: Study, trials: list[Trial]) -> None:
    variants = list(dict.fromkeys(trial.variant for trial in trials))
    description = {"title": study.title, "metrics": study.metrics, "published": study.published, "variants": variants}
    write_json(folder / "study.json", description)


def _is_finished(folder: RunFolder) -> bool:
    record = folder.read_record()
    return record is not None and record.tested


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
