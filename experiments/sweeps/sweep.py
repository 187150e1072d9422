"""Checking a study's trials, and handing them to an engine."""

import json
import shlex
import shutil
import sys
import sysconfig
from argparse import Namespace
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from depthsuite.files.atomic import write_json
from depthsuite.records.results import read_results
from experiments.configs import as_flags
from experiments.sweeps import engines
from experiments.sweeps.study import Study, Trial
from experiments.training.runs import configure

# The installed script, since ``python -m`` would let a user's own ``experiments/`` folder shadow ours.
PROGRAM = [shutil.which("depthsuite", path=sysconfig.get_path("scripts")) or "depthsuite"]

# Settings that may differ when a trial is resumed on another machine.
_INCIDENTAL = {"wandb", "save_every", "workers", "accelerator", "strategy", "enable_progress_bar", "logger"}


def run_sweep(study: Study, options: Namespace) -> int:
    folder = (options.out / study.name).resolve()
    trials = [trial for trial in study.trials(options.seeds) if options.trial in (None, trial.name)]
    if not trials:
        raise InputError(f"The study has no trial '{options.trial}'. --dry-run lists them.")
    if options.nodes > 1 and options.engine != "slurm":
        raise InputError("Trials on several nodes need --engine slurm.")
    hardware = as_flags({"trainer.devices": options.devices, "trainer.num_nodes": options.nodes})
    args = {trial.name: [*trial.args, *hardware, *options.flags] for trial in trials}
    settings = {trial.name: _check(trial, args[trial.name], folder / trial.name) for trial in trials}
    waiting = [trial for trial in trials if not finished(folder / trial.name)]
    commands = {t.name: [*PROGRAM, t.command, *args[t.name], f"--run_dir={folder / t.name}"] for t in waiting}
    # Trials with the same data share stage 1, so one of them prepares it for all.
    by_data = {json.dumps([settings[t.name]["data"], t.command]): t for t in waiting}
    prepare = [
        [*PROGRAM, "prepare", *args[t.name], *["--test_only=true"] * (t.command == "test")] for t in by_data.values()
    ]
    print(f"{study.name}: {len(trials) - len(waiting)} of {len(trials)} trials are finished.")
    if options.dry_run:
        print(*map(shlex.join, commands.values()), sep="\n")
        return 0
    if not options.trial:
        order = list(dict.fromkeys(trial.variant for trial in trials))
        write_json(
            folder / "study.json",
            {"title": study.title, "metrics": study.metrics, "published": study.published, "variants": order},
        )
    for trial in waiting:
        write_json(folder / trial.name / "trial.json", settings[trial.name])
    if not waiting:
        return 0
    if options.engine == "wandb":
        seeds = ["--seeds", *map(str, options.seeds)] if options.seeds else []
        own = [
            options.study,
            *["--small"] * options.small,
            *seeds,
            f"--out={folder.parent}",
            f"--devices={options.devices}",
        ]
        engines.export_wandb(folder, study.name, list(commands), [*PROGRAM, "sweep", *own, *options.flags])
        return 0
    if options.engine == "slurm":
        engines.submit_slurm(folder, prepare, commands, options)
        if not options.wait:
            return 0
    else:
        engines.run_locally(folder, prepare, commands, options.devices, options.jobs)
    failed = [trial.name for trial in waiting if not finished(folder / trial.name)]
    if failed:
        print(
            f"error: {len(failed)} trials did not finish: {', '.join(failed)}. Rerun to resume them.", file=sys.stderr
        )
    else:
        print(f"Next: depthsuite report {shlex.quote(str(folder))}")
    return int(bool(failed))


def finished(folder: Path) -> bool:
    return (folder / "results.json").exists() and "protocol/data" in read_results(folder)


def _check(trial: Trial, args: list[str], folder: Path) -> dict[str, Any]:
    """The trial's resolved settings, once they parse and agree with what its folder already holds."""
    try:
        cli = configure(trial.command, args, build=False, quiet=True)
        cli.check()
    except InputError as error:
        raise InputError(f"No trial was started, because '{trial.name}' is wrong: {error}") from error
    settings = _essential(cli.settings)
    started = (folder / "results.json").exists() or (folder / "checkpoints").exists()
    record = folder / "trial.json"
    if started and record.exists() and json.loads(record.read_text()) != settings:
        raise InputError(f"{folder} holds a trial with other settings. Use another --out, or delete that folder.")
    return settings


def _essential(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _essential(value) for key, value in settings.items() if key not in _INCIDENTAL}
