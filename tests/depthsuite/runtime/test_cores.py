import os

import pytest

from depthsuite.runtime.cores import own_cores


@pytest.mark.parametrize(
    ("allowed", "environment", "world", "nodes", "expected"),
    [
        (32, {}, 4, 1, 8),
        (32, {}, 8, 2, 8),
        (2, {}, 4, 1, 1),
        (8, {"SLURM_NTASKS": "4", "SLURM_CPUS_PER_TASK": "8"}, 4, 1, 8),  # each task is bound to its own
        (64, {"SLURM_NTASKS": "4", "SLURM_CPUS_PER_TASK": "8"}, 4, 1, 8),  # or not bound at all
        (32, {"SLURM_NTASKS": "1", "SLURM_CPUS_PER_TASK": "32"}, 4, 1, 8),  # one task starts the processes
        (64, {"DEPTHSUITE_CORES": "16", "SLURM_NTASKS": "1", "SLURM_CPUS_PER_TASK": "64"}, 2, 1, 8),
    ],
)
def test_each_process_takes_its_own_share(monkeypatch, allowed, environment, world, nodes, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed)), raising=False)
    monkeypatch.setattr(os, "environ", environment)
    assert own_cores(world, nodes) == expected
