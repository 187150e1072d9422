"""Which trials are done, running, waiting and failed, and why. This imports nothing heavy, so it answers at once."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from filelock import FileLock, Timeout

from depthsuite.errors import InputError
from depthsuite.records.folder import RunFolder
from experiments.sweeps.slurm_queue import SweepQueue, Task
from experiments.sweeps.trial_log import TrialLog

State = Literal["done", "running", "waiting", "stopped", "failed", "unknown", "not started"]

LAUNCHER_FOLDER = ".launcher"  # in a trial's folder; locked by the local sweep that is running the trial
LOCK_WAIT_SECONDS = 1  # asking whether a lock is held takes it for an instant


@dataclass(frozen=True)
class Status:
    state: State
    reason: str = ""


def print_status(folder: Path, names: list[str], add_others: bool) -> None:
    """``add_others`` also lists the trials that the folder holds beside ``names``, such as those of other seeds."""
    if not folder.is_dir():
        raise InputError(f"There is no sweep in {folder}. Give the --out and --small that it was started with.")
    found = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/seed-*") if path.is_dir())
    statuses = trial_statuses(folder, list(dict.fromkeys([*names, *found])) if add_others else names)
    counts = Counter(status.state for status in statuses.values())
    print(f"{folder}: " + ", ".join(f"{counts[state]} {state}" for state in get_args(State) if counts[state]))
    name_width = max(map(len, statuses))
    state_width = max(map(len, counts))
    for name, status in statuses.items():
        print(f"{name:{name_width}}  {status.state:{state_width}}  {status.reason}".rstrip())
    if counts["failed"]:
        print("Each trial's output is in the log.txt of its folder. Rerun the sweep to resume them.")


def trial_statuses(folder: Path, names: list[str]) -> dict[str, Status]:
    # Who is at work is asked first, so that a trial that ends meanwhile is not taken for killed.
    queue = SweepQueue(folder)
    unfinished = [name for name in names if not is_finished(folder / name)]
    tasks = queue.live_tasks() if unfinished else {}
    sweep_is_running = bool(unfinished) and _is_locked(folder)
    statuses = dict.fromkeys(names, Status("done"))
    for name in unfinished:
        trial = folder / name
        attempt = TrialLog(trial).latest_attempt()
        if name in tasks:
            statuses[name] = _task_status(tasks[name])
        elif _is_locked(trial / LAUNCHER_FOLDER) or _is_locked(trial):
            statuses[name] = Status("running")
        elif attempt and attempt.exit_status is None and queue.is_out_of_reach:
            statuses[name] = Status("unknown", "it went to SLURM, and squeue is not on the PATH")
        elif attempt and not attempt.has_started and sweep_is_running:
            statuses[name] = Status("waiting")
        else:
            statuses[name] = ended_status(trial)
    return statuses


def ended_status(trial: Path) -> Status:
    """Of a trial that nothing is running, or about to."""
    try:
        record = RunFolder(trial).read_record()
    except InputError as error:
        return Status("failed", str(error))
    if record and record.tested:
        return Status("done")
    attempt = TrialLog(trial).latest_attempt()
    if attempt is None or not attempt.has_started:
        return Status("stopped", "a rerun resumes it") if record else Status("not started")
    if attempt.was_asked_to_stop and not attempt.slurm_ending():
        return Status("stopped", "by SIGTERM; a rerun resumes it")
    return Status("failed", attempt.failure())


def is_finished(trial: Path) -> bool:
    return ended_status(trial).state == "done"


def _task_status(task: Task) -> Status:
    if task.is_pending:
        return Status("waiting", f"job {task.job} {task.detail}")
    return Status("running", f"job {task.job} on {task.detail}")


def _is_locked(folder: Path) -> bool:
    path = folder / ".lock"
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
