"""Running trials as this machine's processes, each on its own GPUs and its share of the cores."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import torch

from depthsuite.errors import TERMINATED, InputError
from depthsuite.runtime.cores import CORES_VARIABLE, own_cores
from depthsuite.runtime.locks import locked
from experiments.sweeps.status import LAUNCHER_FOLDER, LOCK_WAIT_SECONDS, ended_status
from experiments.sweeps.trial_log import QUEUED, STARTED, TrialLog
from experiments.sweeps.work import Command, Hardware, Work, trial_environment

POLL_SECONDS = 0.1

Slot = dict[str, str]  # the variables that give one running trial its part of the machine


def run_locally(work: Work) -> None:
    slots = device_slots(work.hardware, work.at_once)
    for name in work.trials:
        TrialLog(work.folder / name).note(QUEUED)
    handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        if len(slots) > 1 and len(work.trials) > 1:  # one trial at a time fills the cache as it goes
            _run_all(work.folder, work.preparations, slots)
        _run_all(work.folder, work.trials, slots)
    finally:
        signal.signal(signal.SIGTERM, handler)


def device_slots(hardware: Hardware, at_once: int | None) -> list[Slot]:
    """One for each trial that may run at once."""
    groups = _gpu_groups(hardware.devices) if hardware.uses_gpus else []
    count = at_once or len(groups) or 1
    cores = own_cores()
    # PyTorch's own count leaves out hyperthreads, and follows the user's OMP_NUM_THREADS.
    threads = min(cores, torch.get_num_threads())
    share = {
        CORES_VARIABLE: str(max(cores // count, 1)),  # for the whole trial, which sizes its loaders by it
        "OMP_NUM_THREADS": str(max(threads // (count * hardware.devices), 1)),  # for each of its processes
    }
    if not groups:
        return [share] * count
    return [share | {"CUDA_VISIBLE_DEVICES": groups[index % len(groups)]} for index in range(count)]


def _gpu_groups(devices: int) -> list[str]:
    """The visible GPUs, ``devices`` at a time; empty if there are none."""
    gpus = _visible_gpus()
    if 0 < len(gpus) < devices:
        raise InputError(f"--devices is {devices}, but only {len(gpus)} GPUs are visible. Lower it.")
    return [",".join(gpus[start : start + devices]) for start in range(0, len(gpus) - devices + 1, devices)]


def _visible_gpus() -> list[str]:
    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


class _Launch:
    """One running command. Its lock tells ``--status`` that it is alive, even before it has loaded PyTorch."""

    def __init__(self, folder: Path, name: str, command: Command, slot: Slot) -> None:
        self.name = name
        self.slot = slot
        self.log = TrialLog(folder / name)
        with ExitStack() as stack:
            stack.enter_context(locked(self.log.folder / LAUNCHER_FOLDER, "sweep", LOCK_WAIT_SECONDS))
            self.log.note(STARTED)
            with self.log.path.open("a") as file:
                self.process = subprocess.Popen(command, stdout=file, stderr=file, env=trial_environment() | slot)
            self._lock = stack.pop_all()

    def wait(self) -> None:
        with self._lock:
            self.log.note_end(self.process.wait())


def _run_all(folder: Path, commands: dict[str, Command], slots: list[Slot]) -> None:
    waiting = list(commands)
    free = list(slots)
    running: list[_Launch] = []
    try:
        while waiting or running:
            while waiting and free:
                name = waiting.pop(0)
                running.append(_Launch(folder, name, commands[name], free.pop(0)))
                print(f"started {name}; its log is {running[-1].log.path}", flush=True)
            time.sleep(POLL_SECONDS)
            for launch in [launch for launch in running if launch.process.poll() is not None]:
                launch.wait()
                running.remove(launch)
                free.append(launch.slot)
                _announce_end(launch)
    finally:
        for launch in running:
            launch.process.terminate()  # a trial saves before it exits
        for launch in running:
            launch.wait()


def _announce_end(launch: _Launch) -> None:
    if launch.process.returncode == 0:
        print(f"finished {launch.name}", flush=True)
    else:
        status = ended_status(launch.log.folder)
        print(f"{status.state} {launch.name}: {status.reason}", flush=True)
