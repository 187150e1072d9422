"""Leaving trials to W&B's agents."""

import shlex
from pathlib import Path

import yaml

from depthsuite.files.atomic import write_text
from experiments.sweeps.work import Command


def export_wandb(folder: Path, name: str, trials: list[str], command: Command) -> None:
    """A grid over trial names. Arguments carry each choice, since only rank 0 sees ``wandb.config``."""
    sweep = {
        "name": name,
        "method": "grid",
        "parameters": {"trial": {"values": trials}},
        "command": ["${env}", *command, "${args}"],
    }
    write_text(folder / "wandb_sweep.yaml", yaml.safe_dump(sweep, sort_keys=False))
    print(f"Next: wandb sweep --project depthsuite {shlex.quote(str(folder / 'wandb_sweep.yaml'))}")
    print("Then start the agent that it prints, once for each group of GPUs.")
