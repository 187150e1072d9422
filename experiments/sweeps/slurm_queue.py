"""Asking SLURM, and remembering which of its jobs are a sweep's."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_json, write_text
from experiments.sweeps.work import Command, trial_environment

SLURM_FOLDER = "slurm"
JOB_FILE = "job.txt"  # the latest array, as ``sbatch --parsable`` names it: ID, or ID;CLUSTER
TASKS_FILE = "tasks.json"  # the folder that each of its tasks writes to, in their order

_FORGOTTEN = "Invalid job id"  # squeue's answer, some minutes after a job has ended


class SlurmError(InputError):
    """One of SLURM's commands failed."""


@dataclass(frozen=True)
class Job:
    """``cluster`` is empty unless the job was sent to another than the default one."""

    id: str
    cluster: str = ""

    @classmethod
    def parse(cls, text: str) -> "Job":
        number, _, cluster = text.strip().partition(";")
        return cls(number, cluster)

    @property
    def cluster_options(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []

    def __str__(self) -> str:
        return self.id


@dataclass(frozen=True)
class Task:
    """A task that has not ended.

    Attributes:
        job: Its id, as ``scancel`` takes it.
        detail: Its nodes, or what it is waiting for.
    """

    job: str
    is_pending: bool
    detail: str


@dataclass(frozen=True)
class SweepQueue:
    """The latest job array of the sweep in ``folder``."""

    folder: Path

    def remember(self, job: Job, names: list[str]) -> None:
        write_json(self.folder / SLURM_FOLDER / TASKS_FILE, {f"{job.id}_{i}": name for i, name in enumerate(names)})
        write_text(self.folder / SLURM_FOLDER / JOB_FILE, f"{job.id};{job.cluster}" if job.cluster else job.id)

    def job(self) -> Job | None:
        path = self.folder / SLURM_FOLDER / JOB_FILE
        return Job.parse(path.read_text()) if path.exists() else None

    @property
    def is_out_of_reach(self) -> bool:
        """Whether the sweep was submitted to a cluster that this machine can't ask."""
        return self.job() is not None and shutil.which("squeue") is None

    def live_tasks(self) -> dict[str, Task]:
        """By the name of their trial, or by their own id if release 0.1 submitted them."""
        job = self.job()
        if job is None or self.is_out_of_reach:
            return {}
        try:
            listing = ask(["squeue", *job.cluster_options, f"--jobs={job}", "--array", "--format=%i|%T|%R"])
        except SlurmError as error:
            if _FORGOTTEN in str(error):
                return {}
            raise
        names = self._names()
        tasks = {}
        for line in listing.splitlines():
            if line.startswith(f"{job}_"):
                task, state, detail = line.split("|", 2)
                tasks[names.get(task, task)] = Task(task, state == "PENDING", detail)
        return tasks

    def _names(self) -> dict[str, str]:
        path = self.folder / SLURM_FOLDER / TASKS_FILE
        if not path.exists():
            return {}
        with reading(path, "the list of a job's tasks"):
            return json.loads(path.read_text())


def ask(command: Command) -> str:
    """What one of SLURM's commands prints."""
    # A user's own filters for squeue would hide running tasks, or list ended ones.
    environment = {name: value for name, value in trial_environment().items() if not name.startswith("SQUEUE_")}
    reply = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    if reply.returncode:
        raise SlurmError(f"{command[0]} failed: {reply.stderr.strip()}")
    return reply.stdout
