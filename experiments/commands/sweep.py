"""Run a study: every variant and seed, on local GPUs, SLURM or W&B agents.

A rerun skips finished trials and resumes broken ones.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from depthsuite.errors import InputError
from experiments.commands.options import accept_flags, count
from experiments.configs import shipped
from experiments.sweeps.study import load_study


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help=f"a YAML file, or one of: {', '.join(shipped('studies'))}")
    add("--small", action="store_true", help="the form that runs on rendered scenes in minutes")
    add("--out", type=Path, default=Path("runs"), help="where the study's folder goes (default: runs)")
    add("--engine", choices=("local", "slurm", "wandb"), default="local")
    add("--seeds", type=int, nargs="+", help="in place of the study's")
    add("--devices", type=count, help="processes for each trial on a node; above 1 is DDP (default: 1)")
    add("--nodes", type=count, help="nodes for each trial, on SLURM (default: 1)")
    add("--jobs", type=count, help="trials at once (default: as many as the GPUs hold, or 1 on a CPU)")
    add(
        "--sbatch",
        action="append",
        nargs="?",  # so that "--sbatch --time=5" gets our own error, which says what to write
        default=[],
        metavar="OPTION",
        help="as in --sbatch=--partition=gpu; repeatable",
    )
    add("--wait", action="store_true", help="on SLURM, return when the jobs have ended")
    add("--trial", help="run only this one, as VARIANT/seed-N")
    add("--dry-run", "--dry_run", action="store_true", help="check the configs and print the commands")
    add("--status", action="store_true", help="only say which trials are done, running and failed, and why")
    accept_flags(parser, "--data.root DIR")


def run(options: Namespace) -> int:
    study = load_study(options.study, options.small)
    folder = (options.out / study.name).resolve()
    trials = [trial for trial in study.trials(options.seeds) if options.trial in (None, trial.name)]
    if not trials:
        raise InputError(f"The study has no trial '{options.trial}'. --dry-run lists them.")
    if options.status:
        from experiments.sweeps.status import print_status

        print_status(folder, [trial.name for trial in trials], add_others=not options.trial)
        return 0
    _check_slurm_options(options)
    from experiments.sweeps.sweep import run_sweep

    return run_sweep(study, trials, folder, options)


def _check_slurm_options(options: Namespace) -> None:
    if None in options.sbatch:
        raise InputError("--sbatch got no option. Join the two with '=', as in --sbatch=--time=4:00:00.")
    if options.sbatch and options.engine != "slurm":  # or the trials would start on the login node
        raise InputError(f"--sbatch is for SLURM, but the engine is {options.engine}. Add --engine slurm.")
