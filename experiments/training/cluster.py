"""Who starts a run's processes inside a SLURM job: ``srun``, or Lightning.

Lightning takes any job's task count for the number of processes that are running. In a job of one task and
four GPUs it would start no others, and in a batch script without ``srun`` it would wait for them for ever.
"""

import os
import warnings
from collections.abc import Sequence

from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from depthsuite.errors import InputError

Devices = int | str | Sequence[int]


def with_cluster_environment(plugins: list, devices: Devices, nodes: int) -> list:
    """``plugins``, and the environment that fits this job where Lightning would choose another."""
    warnings.filterwarnings("ignore", "The `srun` command is available")  # a run of ours does not need it
    has_own = any(isinstance(plugin, ClusterEnvironment) for plugin in plugins)
    if has_own or "SLURM_JOB_ID" not in os.environ or TorchElasticEnvironment.detect():
        return plugins
    environment = _choose(device_count(devices), nodes)
    return [*plugins, environment] if environment else plugins


def device_count(devices: Devices) -> int | None:
    """Of ``trainer.devices``; None if it asks for all that there are."""
    if isinstance(devices, str) and "," in devices:
        return len([index for index in devices.split(",") if index.strip()])
    if isinstance(devices, int | str):
        return int(devices) if str(devices).isdecimal() else None
    return len(devices)


def _choose(devices: int | None, nodes: int) -> ClusterEnvironment | None:
    if "NODE_RANK" in os.environ:  # set by Lightning for the ranks that it starts, or by the user for each node
        return LightningEnvironment()
    # Unlike SLURM_NTASKS, these are set by srun alone, and count what it started.
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    task_nodes = int(os.environ.get("SLURM_STEP_NUM_NODES", "1"))
    if tasks == 1 and nodes == 1:
        is_plain_job = devices == 1 and os.environ.get("SLURM_NTASKS", "1") == "1"
        return None if is_plain_job else LightningEnvironment()
    is_one_task_a_device = devices is None or tasks == devices * nodes
    if task_nodes != nodes or not is_one_task_a_device or "SLURM_NTASKS_PER_NODE" not in os.environ:
        raise InputError(
            f"SLURM started {tasks} task(s) on {task_nodes} node(s), and the run has trainer.devices "
            f"{devices or 'auto'} and trainer.num_nodes {nodes}. Start it with 'srun --nodes=N --ntasks-per-node=D', "
            "and give it --trainer.num_nodes N --trainer.devices D."
        )
    return SLURMEnvironment()
