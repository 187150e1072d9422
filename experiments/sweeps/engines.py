"""Where trials run: this machine's processes, SLURM, or W&B agents."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import torch
import yaml

from depthsuite.errors import TERMINATED, InputError
from depthsuite.files.atomic import write_text

Command = list[str]
WARNING_SECONDS = 120


def device_slots(devices: int, jobs: int | None) -> list[dict[str, str]]:
    """The environment of each trial that may run at once: its own GPUs, or its share of the cores."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    gpus = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    if not gpus:
        threads = max(torch.get_num_threads() // ((jobs or 1) * devices), 1)
        return [{"OMP_NUM_THREADS": str(threads)}] * (jobs or 1)
    groups = [gpus[first : first + devices] for first in range(0, len(gpus) - devices + 1, devices)]
    if not groups:
        raise InputError(f"--devices is {devices}, but only {len(gpus)} GPUs are visible. Lower it.")
    return [{"CUDA_VISIBLE_DEVICES": ",".join(groups[job % len(groups)])} for job in range(jobs or len(groups))]


def run_locally(
    folder: Path, prepare: list[Command], trials: dict[str, Command], devices: int, jobs: int | None
) -> None:
    slots = device_slots(devices, jobs)
    free: SimpleQueue[dict[str, str]] = SimpleQueue()
    for slot in slots:
        free.put(slot)
    running: set[subprocess.Popen] = set()

    def launch(name: str, command: Command) -> None:
        slot = free.get()
        log = folder / name / "log.txt"
        try:
            print(f"started {name}; its log is {log}", flush=True)
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a") as file:
                process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | slot)
            running.add(process)
            if process.wait() == 0:
                print(f"finished {name}", flush=True)
            else:
                last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
                print(f"failed {name}: {last_line}", flush=True)
        finally:
            free.put(slot)

    # One trial at a time fills the cache as it goes.
    first = {f"prepare/{i}": command for i, command in enumerate(prepare)} if min(len(slots), len(trials)) > 1 else {}
    pool = ThreadPoolExecutor(len(slots))
    handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        for stage in (first, trials):
            list(pool.map(launch, stage, stage.values()))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in list(running):
            process.terminate()  # a trial saves before it exits
        pool.shutdown()
        signal.signal(signal.SIGTERM, handler)


def slurm_script(folder: Path, label: str, commands: list[Command], tasks: int, nodes: int, options: Namespace) -> str:
    """A job array with one command a task. A task that is warned of its end saves and is requeued."""
    gpus = (
        []
        if "--trainer.accelerator=cpu" in "=".join(options.flags)
        else [f"--gpus-per-node={tasks}", "--cpus-per-task=8"]
    )
    directives = [
        f"--job-name={folder.name}-{label}",
        f"--array=0-{len(commands) - 1}" + (f"%{options.jobs}" if options.jobs else ""),
        f"--nodes={nodes}",
        f"--ntasks-per-node={tasks}",
        *gpus,
        f"--signal=TERM@{WARNING_SECONDS}",
        "--requeue",
        "--open-mode=append",
    ]
    # Some SLURM versions do not pass the CPU count on from sbatch to srun.
    launch = 'srun --wait=60 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}"'
    lines = [
        "#!/bin/bash",
        *(f"#SBATCH {directive}" for directive in directives),
        'case "$SLURM_ARRAY_TASK_ID" in',
        *(f"  {index}) {launch} {shlex.join(command)} ;;" for index, command in enumerate(commands)),
        "esac",
        "status=$?",
        f'if [ "$status" -eq {TERMINATED} ]; then scontrol requeue "$SLURM_JOB_ID"; fi',
        'exit "$status"',
    ]
    return "\n".join(lines) + "\n"


def submit_slurm(folder: Path, prepare: list[Command], trials: dict[str, Command], options: Namespace) -> None:
    single = [[*command, "--trainer.devices=1", "--trainer.num_nodes=1"] for command in prepare]
    scripts = {
        folder / "slurm" / "prepare.sbatch": slurm_script(folder, "prepare", single, 1, 1, options),
        folder / "slurm" / "trials.sbatch": slurm_script(
            folder, "trials", list(trials.values()), options.devices, options.nodes, options
        ),
    }
    for path, script in scripts.items():
        write_text(path, script)
    if not shutil.which("sbatch"):
        raise InputError(
            f"sbatch is not on the PATH. Run this on the cluster; the job scripts are in {folder / 'slurm'}."
        )
    queued = _ask(["squeue", "--me", "--noheader", "--format=%F", f"--name={folder.name}-trials"]).split()
    record = folder / "slurm" / "job.txt"
    if record.exists() and record.read_text() in queued:
        raise InputError(
            f"The study's job {record.read_text()} is still queued or running. Wait for it, or scancel it."
        )
    after: list[str] = []
    for path in scripts:
        wait = ["--wait"] if options.wait and after else []
        log = f"--output={str(path.parent).replace('%', '%%')}/{path.stem}-%a.log"
        job = _ask(["sbatch", "--parsable", log, *options.sbatch, *after, *wait, str(path)]).split(";")[0].strip()
        write_text(record, job)
        after = [f"--dependency=afterany:{job}"]
        print(f"Submitted {path} as job {job}")


def _ask(command: Command) -> str:
    """A SLURM client's answer. ``sbatch --wait`` answers and then fails with its job, which is no error here."""
    reply = subprocess.run(command, capture_output=True, text=True, check=False)
    if reply.returncode and not reply.stdout:
        raise InputError(f"{command[0]} failed: {reply.stderr.strip()}\nAdjust the request with --sbatch=OPTION.")
    return reply.stdout


def export_wandb(folder: Path, name: str, trials: list[str], command: Command) -> None:
    """A grid over trial names. Arguments carry each choice, since only rank 0 sees ``wandb.config``."""
    sweep = {
        "name": name,
        "method": "grid",
        "parameters": {"trial": {"values": trials}},
        "command": ["${env}", *command, "${args}"],
    }
    write_text(folder / "wandb_sweep.yaml", yaml.safe_dump(sweep, sort_keys=False))
    print(f"Next: wandb sweep --project depthsuite {shlex.quote(str(folder / 'wandb_sweep.yaml'))}")
    print("Then start the agent that it prints, once for each group of GPUs.")
