"""What a sweep hands to an engine."""

import os
from dataclasses import dataclass
from pathlib import Path

Command = list[str]

# These say which cluster to ask, and as whom. SLURM's other variables describe the job that we are in.
_CLUSTER_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


@dataclass(frozen=True)
class Hardware:
    """What each trial runs on.

    Attributes:
        devices: Its processes on each node.
    """

    devices: int
    nodes: int
    uses_gpus: bool


@dataclass(frozen=True)
class Work:
    """Commands, each under the name of its folder within the sweep's ``folder``.

    Attributes:
        preparations: These fill the stage-1 cache, and end before any trial starts.
        at_once: The most commands that may run side by side; None leaves that to the engine.
    """

    folder: Path
    preparations: dict[str, Command]
    trials: dict[str, Command]
    hardware: Hardware
    at_once: int | None = None


def trial_environment() -> dict[str, str]:
    """Ours, less the SLURM job that the sweep itself may be in. A trial would take that job's shape for its own."""
    if "SLURM_JOB_ID" not in os.environ:
        return dict(os.environ)
    return {
        name: value for name, value in os.environ.items() if name in _CLUSTER_VARIABLES or not name.startswith("SLURM_")
    }
