"""Sweeps on a real SLURM, which tests/support/start_slurm.sh starts."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from experiments.sweeps import job_script
from experiments.sweeps.job_script import WARNING_SECONDS
from experiments.sweeps.slurm import wait_for
from experiments.sweeps.slurm_queue import SweepQueue, ask
from experiments.sweeps.sweep import PROGRAM
from tests.experiments.sweeps import helpers
from tests.experiments.sweeps.helpers import states, wait_until
from tests.support.runs import results, same_weights, scores

SWEEP = Path("runs/mine")
CHECK_SECONDS = 30  # how often SLURM looks at time limits


@pytest.fixture(autouse=True)
def cluster(cli, tmp_path, monkeypatch):
    """These tests change their jobs' limits, so they run on no cluster but our own."""
    conf = Path(os.environ.get("SLURM_CONF", ""))
    if not conf.is_file() or "ClusterName=depthsuite" not in conf.read_text():
        pytest.skip("no cluster; tests/support/start_slurm.sh starts one")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))  # for the trials' callbacks
    yield
    jobs = [line.split("|") for line in ask(["squeue", "--noheader", "--format=%F|%Z"]).splitlines()]
    if left := {job for job, folder in jobs if folder == str(tmp_path)}:
        ask(["scancel", *left])


def described(task):
    return dict(re.findall(r"(\w+)=(\S*)", ask(["scontrol", "show", "job", task])))


def task_of(trial):
    names = json.loads((SWEEP / "slurm/tasks.json").read_text())
    return next(task for task, name in names.items() if name == trial)


def wait_while_alive(task, condition):
    """Fails at once if the task ends first."""

    def has_happened():
        is_alive = ask(["squeue", "--noheader", f"--jobs={task}"])
        happened = condition()
        assert happened or is_alive, [path.read_text() for path in SWEEP.rglob("log.txt")]
        return happened

    wait_until(has_happened)


def bring_limit_within_the_warning(task):
    """Limits are whole minutes. With 90 to 150 seconds left, SLURM warns at its next check."""
    hours, minutes, seconds = map(int, described(task)["RunTime"].split(":"))
    limit = (3600 * hours + 60 * minutes + seconds + WARNING_SECONDS + CHECK_SECONDS) // 60
    ask(["scontrol", "update", f"JobId={task}", f"TimeLimit={limit}"])


def test_a_two_node_trial_is_requeued_alone_and_resumes_exactly(cli, study, tmp_path, monkeypatch):
    prolog = tmp_path / "prolog.sh"
    prolog.write_text('#!/bin/bash\necho "export DEPTHSUITE_CACHE=$PWD/cache-$SLURMD_NODENAME"\n')
    prolog.chmod(0o755)
    monkeypatch.setenv("SLURM_TASK_PROLOG", str(prolog))
    hold = [{"class_path": f"{helpers.__name__}.AwaitWarning", "init_args": {"step": 2}}]
    # With a worker, since SLURM warns every process of a task.
    settings = {"data.batch_size": 1, "data.workers": 1}
    path = study(settings=settings, variants={"whole": None, "warned": {"trainer.callbacks": hold}})
    cli("sweep", path, "--engine=slurm", "--nodes=2", "--sbatch=--time=60")
    warned = task_of("warned/seed-0")

    wait_while_alive(warned, lambda: len(list(tmp_path.glob("held-*"))) == 2)
    assert described(warned)["JobId"] == described(warned)["ArrayJobId"]  # the id that also names the whole array
    assert states(cli("sweep", path, "--status"))["warned/seed-0"] == ("running", f"job {warned} on 127.0.0.[1-2]")
    cli("sweep", path, "--engine=slurm", "--nodes=2", error="still queued or running")
    bring_limit_within_the_warning(warned)
    wait_while_alive(warned, lambda: len(list(tmp_path.glob("warned-*"))) == 2)
    ask(["scontrol", "update", f"JobId={warned}", "TimeLimit=60"])  # or the next start would be warned too
    Path("go").touch()

    wait_while_alive(warned, lambda: described(warned)["JobState"] == "PENDING")
    assert states(cli("sweep", path, "--status"))["warned/seed-0"][0] == "waiting"
    ask(["scontrol", "update", f"JobId={warned}", "StartTime=now+2"])  # SLURM holds a requeued job for two minutes
    wait_for(SweepQueue(SWEEP))

    assert set(states(cli("sweep", path, "--status")).values()) == {("done", "")}
    whole_log, warned_log = ((SWEEP / name / "seed-0/log.txt").read_text() for name in ("whole", "warned"))
    assert whole_log.count("started as job") == 1
    assert re.findall(r"ended with status (\d+)", warned_log) == ["143", "0"]
    prepared = SWEEP / "prepare/0/log.txt"
    assert "ended with status 0" in prepared.read_text()
    # The held step ran once on each node, so the second start went on from the save.
    assert [Path(f"held-{rank}").read_text().split() for rank in (0, 1)] == [["127.0.0.1"], ["127.0.0.2"]]
    for name in ("best", "last"):
        assert same_weights(*(SWEEP / f"{variant}/seed-0/checkpoints/{name}.ckpt" for variant in ("whole", "warned")))
    assert scores(SWEEP / "warned/seed-0") == scores(SWEEP / "whole/seed-0")
    assert results(SWEEP / "warned/seed-0")["test/frames"] == 5
    first, second = (cached(tmp_path / f"cache-127.0.0.{node}") for node in (1, 2))
    assert first and first == second
    # The stage-1 job left nothing for the trials to compute, on either node.
    assert max(path.stat().st_mtime for path in tmp_path.glob("cache-*/**/*.safetensors")) <= prepared.stat().st_mtime


def cached(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.safetensors")}


def test_a_job_of_one_task_uses_all_of_its_devices(recipes, tmp_path):
    test = ["test", f"--config={recipes['starrygazer']}", "--model.network=Linear", "--run_dir=out"]
    note = f"--trainer.callbacks+={helpers.__name__}.NoteWorld"
    command = ["srun", "--ntasks-per-node=1", "--nodes=1", *PROGRAM, *test, note, "--trainer.devices=2"]
    environment = os.environ | {"DEPTHSUITE_CACHE": str(tmp_path / "cold")}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert sorted(path.name for path in tmp_path.glob("rank-*")) == ["rank-0-of-2", "rank-1-of-2"]
    assert results("out")["test/frames"] == 5


@pytest.mark.parametrize("out", ["100%a $HOME's runs", "back\\slash"])
def test_each_rank_gets_its_nodes_gpus_and_its_text_untouched(cli, study, stand_in, out):
    stand_in(
        'echo "$1 $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK" >> seen.txt\n'
        'printf %s "$variant" > "variant-$SLURM_PROCID.txt"'
    )
    text = "it's $(touch ran) `touch ran` \"; \r\n#SBATCH --nodes=9 %a"
    path = study(settings={"trainer.accelerator": "auto"}, variants={text: None})
    sweep = ["sweep", path, "--engine=slurm", f"--out={out}"]
    cli(*sweep, "--devices=3", error="Adjust the request with --sbatch")
    cli(*sweep, "--devices=2", "--nodes=2", "--wait", error="1 trial did not finish")
    expected = [f"{command} 127.0.0.{node} 0,1 8" for command in ("prepare", "run") for node in (1, 1, 2, 2)]
    assert sorted(Path("seen.txt").read_text().splitlines()) == expected
    assert Path("variant-3.txt").read_bytes().decode() == text
    assert not Path("ran").exists()


def test_failed_and_cancelled_tasks_say_why_and_stay_ended(cli, study, stand_in, monkeypatch):
    stand_in(
        """[ "$1" = prepare ] && exit
        case $variant in
          crashed) echo "ValueError: with GPU $CUDA_VISIBLE_DEVICES" >&2; exit 1 ;;
          cancelled) touch started; exec sleep 600 ;;
          late) trap '' TERM; touch late  # it ignores the warning
            until grep -q "ended the job" runs/mine/late/seed-0/log.txt; do sleep 1; done ;;
        esac"""
    )
    path = study(settings={"trainer.accelerator": "auto"}, variants=dict.fromkeys(["crashed", "cancelled", "late"]))
    monkeypatch.setenv("SQUEUE_STATES", "all")  # as a user's profile may
    cli("sweep", path, "--engine=slurm", "--jobs=1", "--sbatch=--gres=gpu:2")
    wait_while_alive(task_of("cancelled/seed-0"), Path("started").exists)
    ask(["scancel", task_of("cancelled/seed-0")])
    wait_while_alive(task_of("late/seed-0"), Path("late").exists)
    ask(["scontrol", "update", f"JobId={task_of('late/seed-0')}", "EndTime=now+5"])
    wait_for(SweepQueue(SWEEP))
    assert states(cli("sweep", path, "--status")) == {
        "crashed/seed-0": ("failed", "ValueError: with GPU 0,1"),
        "cancelled/seed-0": ("failed", "its job was cancelled"),
        "late/seed-0": ("failed", "it reached its time limit before it could save and be requeued"),
    }
    assert [described(task_of(f"{name}/seed-0"))["Restarts"] for name in ("crashed", "cancelled")] == ["0", "0"]


def test_a_task_is_not_requeued_for_ever(cli, study, stand_in, monkeypatch):
    stand_in("exit 143")
    monkeypatch.setattr(job_script, "MOST_REQUEUES", 0)
    cli("sweep", study(), "--engine=slurm", "--wait", error="failed, it was requeued 0 times")
