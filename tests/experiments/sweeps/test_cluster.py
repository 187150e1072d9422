"""Who starts the processes in each kind of SLURM job, and signals that come between stages."""

import os
import signal
from pathlib import Path

import pytest
from lightning import Callback
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment

from depthsuite import InputError
from experiments.main import main
from tests.support.runs import plan, results

TORCHRUN = {"TORCHELASTIC_RUN_ID": 1, "WORLD_SIZE": 8, "RANK": 0, "LOCAL_RANK": 0, "GROUP_RANK": 0}


def srun(tasks, nodes=1):
    counts = {"NTASKS": tasks, "STEP_NUM_TASKS": tasks, "STEP_NUM_NODES": nodes, "NTASKS_PER_NODE": tasks // nodes}
    return {f"SLURM_{name}": count for name, count in counts.items()}


@pytest.fixture
def trainer_in(cli, recipes, monkeypatch):
    def build(variables, devices, nodes):
        job = {"SLURM_JOB_ID": 7, "SLURM_PROCID": 0, "SLURM_LOCALID": 0, "SLURM_NODEID": 0}
        for name, value in (job | variables).items():
            monkeypatch.setenv(name, str(value))
        hardware = f"--trainer.devices={devices}", f"--trainer.num_nodes={nodes}"
        return plan("fit", f"--config={recipes['starrygazer']}", *hardware).cli.build_trainer(Path("out"))

    return build


@pytest.mark.parametrize(
    ("variables", "devices", "nodes", "expected"),
    [
        (srun(1), 4, 1, LightningEnvironment),
        ({"SLURM_NTASKS": 4}, 4, 1, LightningEnvironment),  # a batch script without srun
        (srun(2, nodes=2) | {"NODE_RANK": 0}, 4, 2, LightningEnvironment),
        (srun(2, nodes=2) | TORCHRUN, 4, 2, TorchElasticEnvironment),
        (srun(4), 4, 1, SLURMEnvironment),
        (srun(4, nodes=2) | {"SLURM_JOB_NAME": "interactive"}, 2, 2, SLURMEnvironment),
    ],
)
def test_every_device_gets_a_process(trainer_in, variables, devices, nodes, expected):
    trainer = trainer_in(variables, devices, nodes)
    assert type(trainer.strategy.cluster_environment) is expected
    assert trainer.world_size == devices * nodes


def test_one_device_in_a_larger_job_runs_alone(trainer_in):
    assert trainer_in({"SLURM_NTASKS": 4}, 1, 1).world_size == 1


@pytest.mark.parametrize(
    ("variables", "devices", "nodes"),
    [(srun(4), 1, 1), (srun(2, nodes=2), 4, 2), (srun(2, nodes=2), 2, 1), ({}, 1, 2)],
)
def test_tasks_that_do_not_match_the_devices_are_refused(trainer_in, variables, devices, nodes):
    with pytest.raises(InputError, match="--ntasks-per-node=D"):
        trainer_in(variables, devices, nodes)


class TerminateAt(Callback):
    def __init__(self, hook: str):
        setattr(self, hook, lambda *_: os.kill(os.getpid(), signal.SIGTERM))


# A user's callback comes before GracefulStop: so here, Lightning's own handler is still in place.
@pytest.mark.parametrize("hook", ["on_train_start", "on_test_start"])
def test_a_warning_as_a_stage_starts_is_not_lost(cli, recipes, hook):
    stop = f"--trainer.callbacks+={__name__}.TerminateAt", f"--trainer.callbacks.hook={hook}"
    with pytest.raises(SystemExit) as ending:
        main(["run", f"--config={recipes['starrygazer']}", "--run_dir=out", *stop])
    assert ending.value.code == 143
    assert not results("out")["run/finished"]
