"""The local engine, and what ``--status`` says of it."""

import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from depthsuite.runtime.cores import CORES_VARIABLE, own_cores
from depthsuite.runtime.locks import locked
from experiments.sweeps.local import device_slots, run_locally
from experiments.sweeps.status import Status, ended_status, trial_statuses
from experiments.sweeps.trial_log import STARTED, TAIL_BYTES, TrialLog
from experiments.sweeps.work import Hardware, Work
from tests.experiments.sweeps.helpers import states, wait_until
from tests.support import trees


@pytest.fixture
def four_gpus(monkeypatch):
    """And 32 cores."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 32)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(32)), raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    for name in (CORES_VARIABLE, "SLURM_CPUS_PER_TASK"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("devices", "uses_gpus", "at_once", "gpus", "threads"),
    [
        (1, True, None, ["4", "5", "6", "7"], "8"),
        (2, True, None, ["4,5", "6,7"], "8"),
        (2, True, 4, ["4,5", "6,7", "4,5", "6,7"], "4"),
        (1, True, 1, ["4"], "32"),
        (1, False, None, [None], "32"),
        (2, False, 2, [None, None], "8"),
    ],
)
def test_trials_share_out_gpus_and_cores(four_gpus, monkeypatch, devices, uses_gpus, at_once, gpus, threads):
    slots = device_slots(Hardware(devices, 1, uses_gpus), at_once)
    assert [slot.get("CUDA_VISIBLE_DEVICES") for slot in slots] == gpus
    assert {slot["OMP_NUM_THREADS"] for slot in slots} == {threads}
    monkeypatch.setenv(CORES_VARIABLE, slots[0][CORES_VARIABLE])
    assert own_cores(world_size=devices) == int(threads)  # as each process of a trial will find


def test_a_sweep_in_a_job_shares_out_the_jobs_cores(four_gpus, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "12")
    slots = device_slots(Hardware(1, 1, True), None)
    assert {(slot[CORES_VARIABLE], slot["OMP_NUM_THREADS"]) for slot in slots} == {("3", "3")}


def test_trials_get_their_share_and_nothing_of_the_job_around_the_sweep(cli, study, stand_in, four_gpus, monkeypatch):
    for name in ("SLURM_JOB_ID", "SLURM_NTASKS", "SLURM_PROCID"):
        monkeypatch.setenv(name, "3")
    stand_in('echo "$1 $OMP_NUM_THREADS ${SLURM_NTASKS:-none} ${*: -3}" >> seen.txt')
    cli("sweep", study(seeds=[0, 1]), "--jobs=2", "--devices=2", error="2 trials did not finish")
    seen = Path("seen.txt").read_text().splitlines()
    assert [line.split()[:3] for line in seen] == [["prepare", "8", "none"], ["run", "8", "none"], ["run", "8", "none"]]
    assert all("--trainer.devices=2" in line for line in seen)


@pytest.mark.parametrize(
    ("flags", "error"),
    [(["--sbatch=--time=5"], "Add --engine slurm"), (["--engine=slurm", "--sbatch", "--time=5"], "Join the two")],
)
def test_a_mistaken_request_to_slurm_starts_nothing(cli, study, flags, error):
    cli("sweep", study(), *flags, error=error)
    assert not Path("runs").exists()


def test_each_failure_has_its_reason(cli, study, stand_in):
    stand_in(
        """case $variant in
          refused) echo "error: No such frame." >&2; exit 1 ;;
          killed) kill -KILL $$ ;;
        esac"""
    )
    path = study(variants={"refused": None, "killed": None, "later": None})
    cli("sweep", path, "--status", error="There is no sweep in")
    cli("sweep", path, "--trial=refused/seed-0", error="refused/seed-0: failed, No such frame.")
    cli("sweep", path, "--trial=killed/seed-7", "--seeds=7", error="killed by SIGKILL")
    printed = cli("sweep", path, "--status")
    assert "2 failed, 2 not started" in printed
    assert states(printed) == {
        "refused/seed-0": ("failed", "No such frame."),
        "killed/seed-0": ("not started", ""),
        "later/seed-0": ("not started", ""),
        "killed/seed-7": ("failed", "killed by SIGKILL, as happens when memory runs out"),
    }


@pytest.mark.parametrize(
    ("output", "return_code", "reason"),
    [
        ("Epoch 0:  10%|#  | 1/10 [00:01<00:09]error: The loss is NaN.", 1, "The loss is NaN."),
        ("\rValidation: | 0/? [00:00<?, ?it/s]\x1b[Aerror: It is NaN.\n\rEpoch 0\n\n\r   \x1b[A", 1, "It is NaN."),
        (
            "[rank1]: Traceback (most recent call last):\n[rank1]: torch.OutOfMemoryError: CUDA out of memory.\n"
            "[rank0]: RuntimeError: Connection closed by peer\nsrun: error: a: task 0: Exited with exit code 1",
            1,
            "torch.OutOfMemoryError: CUDA out of memory.",
        ),
        ("KeyError: 'a'\nslurmstepd: error: *** STEP 5.0 ON a CANCELLED AT 2026-01-01T00:00:00 ***", 137, "KeyError"),
        ("[sweep] SLURM ended the job (TimeLimit)\nsrun: forcing job termination", None, "time limit"),
        ("slurmstepd: error: Detected 1 oom-kill event(s) in StepId=5.0.", 1, "lack of memory"),
        ("." * 2 * TAIL_BYTES + "\nlast words", 3, "it exited with status 3 after: last words"),
        ("", -11, "killed by SIGSEGV"),
        ("Epoch 0", None, "it was killed, or its machine went down"),
    ],
    ids=["bar", "two bars", "ranks", "stragglers", "time", "memory", "long", "signal", "vanished"],
)
def test_the_reason_comes_from_the_latest_attempt(tmp_path, output, return_code, reason):
    log = TrialLog(tmp_path)
    log.path.write_text("error: an earlier one\n")
    log.note_end(1)
    log.note(STARTED)
    with log.path.open("a") as file:
        file.write(output)
    if return_code is not None:
        log.note_end(return_code)
    status = ended_status(tmp_path)
    assert status.state == "failed"
    assert reason in status.reason


def test_a_running_sweep_is_seen_and_stops_its_trials_with_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hold = ["bash", "-c", "touch started; exec sleep 600"]
    work = Work(tmp_path, {}, {"a/seed-0": hold, "b/seed-0": hold}, Hardware(1, 1, False))

    def look_and_terminate():
        wait_until(Path("started").exists)
        try:
            return trial_statuses(tmp_path, list(work.trials))
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    with ThreadPoolExecutor(1) as pool, locked(tmp_path, "sweep"):
        seen = pool.submit(look_and_terminate)
        with pytest.raises(SystemExit, match="143"):
            run_locally(work)
    assert seen.result() == {"a/seed-0": Status("running"), "b/seed-0": Status("waiting")}
    after = trial_statuses(tmp_path, list(work.trials))
    assert [status.state for status in after.values()] == ["stopped", "not started"]


def test_the_status_of_a_released_sweep_needs_no_lightning(cli):
    with zipfile.ZipFile(Path(trees.__file__).with_name("format1.zip")) as archive:
        archive.extractall()
    code = "import sys; from experiments.main import main; main(sys.argv[1:]); assert 'lightning' not in sys.modules"
    command = [sys.executable, "-c", code, "sweep", "study.yaml", "--out=.", "--status"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert list(states(printed).values()) == [("done", "")] * 3
