"""How many CPU cores are this process's to use."""

import os

from depthsuite.errors import InputError

# Set it where several runs share a machine. A sweep sets it for each of its trials.
CORES_VARIABLE = "DEPTHSUITE_CORES"


def own_cores(world_size: int = 1, nodes: int = 1) -> int:
    """This process's share of its node's cores, in a run of ``world_size`` processes on ``nodes`` nodes."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes_here = max(world_size // nodes, 1)
    if run_cores := os.environ.get(CORES_VARIABLE):
        if not run_cores.isdecimal():
            raise InputError(f"{CORES_VARIABLE} is '{run_cores}'; expected a whole number of cores, such as 8.")
        return max(min(int(run_cores), allowed) // processes_here, 1)
    task_cores = os.environ.get("SLURM_CPUS_PER_TASK")
    if task_cores:
        # Where SLURM started a task for each process, the cores that it gives one are already its share.
        is_own_task = os.environ.get("SLURM_NTASKS") == str(world_size)
        return max(min(int(task_cores), allowed) // (1 if is_own_task else processes_here), 1)
    return max(allowed // processes_here, 1)
