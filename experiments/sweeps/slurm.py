"""Running trials on SLURM: an array that prepares stage 1, and after it an array of the trials."""

import shutil
import time
from pathlib import Path

from depthsuite.errors import InputError
from depthsuite.files.atomic import write_text
from experiments.sweeps.job_script import job_script
from experiments.sweeps.slurm_queue import SLURM_FOLDER, Job, SlurmError, SweepQueue, ask
from experiments.sweeps.trial_log import QUEUED, TrialLog
from experiments.sweeps.work import Command, Work

# A cluster's controller serves everyone, so it is asked less often as the wait goes on.
FIRST_POLL_SECONDS = 1
LONGEST_POLL_SECONDS = 30
POLL_FRACTION = 0.05  # of the time waited so far
MOST_UNANSWERED_POLLS = 10


def submit(work: Work, sbatch_options: list[str]) -> None:
    folder = work.folder / SLURM_FOLDER
    prepare, trials = folder / "prepare.sbatch", folder / "trials.sbatch"
    write_text(prepare, job_script(work, "prepare", work.preparations, sbatch_options))
    write_text(trials, job_script(work, "trials", work.trials, sbatch_options))
    for name in (*work.preparations, *work.trials):
        (work.folder / name).mkdir(parents=True, exist_ok=True)  # for its log
    if not shutil.which("sbatch"):
        raise InputError(f"sbatch is not on the PATH. Run this on the cluster; the job scripts are in {folder}.")
    first = _submit_array(work, prepare, work.preparations, sbatch_options)
    # Even after a failure: a trial prepares what it lacks, or fails with the reason in its own log.
    dependency = f"--dependency=afterany:{first}"
    try:
        second = _submit_array(work, trials, work.trials, [*sbatch_options, dependency])
    except SlurmError:
        ask(["scancel", *first.cluster_options, first.id])
        print(f"Cancelled job {first}")
        raise
    SweepQueue(work.folder).remember(second, list(work.trials))


def wait_for(queue: SweepQueue) -> None:
    start = time.monotonic()
    unanswered = 0
    while True:
        try:
            if not queue.live_tasks():
                return
            unanswered = 0
        except SlurmError as error:  # the jobs outlive a restart of the controller
            unanswered += 1
            if unanswered == MOST_UNANSWERED_POLLS:
                raise InputError(f"{error}\nJob {queue.job()} may still be running. Check with --status.") from error
        pause = POLL_FRACTION * (time.monotonic() - start)
        time.sleep(min(max(pause, FIRST_POLL_SECONDS), LONGEST_POLL_SECONDS))


def _submit_array(work: Work, script: Path, commands: dict[str, Command], options: list[str]) -> Job:
    for name in commands:
        TrialLog(work.folder / name).note(QUEUED)
    # SLURM's own messages. It reads % and \ in this name as patterns, unless they are doubled.
    folder = str(script.parent)
    output = folder.replace("\\", "\\\\") if "\\" in folder else folder.replace("%", "%%")
    try:
        reply = ask(["sbatch", "--parsable", f"--output={output}/{script.stem}-%a.log", *options, str(script)])
    except SlurmError as error:
        raise SlurmError(
            f"{error}\nAdjust the request with --sbatch=OPTION, or ask for no GPU with --trainer.accelerator cpu."
        ) from error
    job = Job.parse(reply)
    if not job.id.isdecimal():
        raise SlurmError(f"sbatch submitted nothing, and answered '{reply.strip()}'. Check the --sbatch options.")
    print(f"Submitted {script} as job {job}", flush=True)
    return job
