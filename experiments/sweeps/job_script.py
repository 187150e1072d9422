"""The ``sbatch`` script of a job array, with one command a task."""

import re
import shlex

from depthsuite.errors import TERMINATED
from experiments.sweeps.trial_log import CUT_OFF, ENDED, NOTE, STARTED, TrialLog
from experiments.sweeps.work import Command, Work

WARNING_SECONDS = 120
CPUS_PER_GPU = 8
# A task that can't get to its next save within one time limit would otherwise be requeued for ever.
MOST_REQUEUES = 50
# How long ranks may outlive the first that exits. After a failure they could wait for it for ever;
# after a success the first rank may still be uploading.
STRAGGLER_SECONDS = 300

_OWN_GPU_REQUEST = re.compile(r"--gres=.*gpu|--gpus|-G")

_RUN_AND_REQUEUE = f"""\
# $SLURM_JOB_ID would not do: for one of the tasks, it names the whole array.
task="${{SLURM_ARRAY_JOB_ID}}_${{SLURM_ARRAY_TASK_ID}}"
note() {{ printf '\\n{NOTE}%s\\n' "$1" >> "$log"; }}
ask() {{ squeue --noheader --jobs="$task" --format="$1"; }}
cut_off() {{
  note "{CUT_OFF} ($(ask %r))"
  wait  # for the ranks, which may still be saving
  exit {TERMINATED}
}}
# The warning goes to the ranks alone. This script is signalled only when SLURM ends the job, as after scancel.
trap cut_off TERM

note "{STARTED} as job $task on $SLURM_JOB_NODELIST"
# Some SLURM versions do not pass the CPU count on from sbatch to srun.
# A cluster that kills on a bad exit does so with SIGTERM, which would make a crash look like a warning.
srun --cpus-per-task="${{SLURM_CPUS_PER_TASK:-1}}" --kill-on-bad-exit=0 --wait={STRAGGLER_SECONDS} \\
  "${{command[@]}}" >> "$log" 2>&1 &
wait $!  # unlike a command in the foreground, this lets the trap run at once
status=$?
# The ranks may exit before that signal gets here, and a cancelled job must not be requeued.
if [ "$status" -eq {TERMINATED} ] && [ "$(ask %T)" = COMPLETING ]; then
  cut_off
fi
note "{ENDED} $status"

if [ "$status" -eq {TERMINATED} ]; then  # it was warned of its time limit, and has saved
  if [ "${{SLURM_RESTART_COUNT:-0}}" -lt "$most_requeues" ]; then
    scontrol requeue "$task" >> "$log" 2>&1
  else
    echo "error: it was requeued $most_requeues times. Ask for more time with --sbatch=--time=LIMIT." >> "$log"
    note "{ENDED} 1"
  fi
fi
exit "$status"
"""


def job_script(work: Work, label: str, commands: dict[str, Command], sbatch_options: list[str]) -> str:
    """``sbatch_options`` are not written into it. Given to ``sbatch``, they win over its directives."""
    directives = [
        f"--job-name={work.folder.name}-{label}",
        f"--array=0-{len(commands) - 1}" + (f"%{work.at_once}" if work.at_once else ""),
        f"--nodes={work.hardware.nodes}",
        f"--ntasks-per-node={work.hardware.devices}",
        f"--signal=TERM@{WARNING_SECONDS}",
        "--requeue",
        "--open-mode=append",
    ]
    if work.hardware.uses_gpus:
        directives.append(f"--cpus-per-task={CPUS_PER_GPU}")
        # SLURM would add a request that is spelt another way to ours, or refuse the two.
        if not any(_OWN_GPU_REQUEST.match(option) for option in sbatch_options):
            directives.append(f"--gpus-per-node={work.hardware.devices}")
    lines = ["#!/bin/bash", *(f"#SBATCH {directive}" for directive in directives), "", 'case "$SLURM_ARRAY_TASK_ID" in']
    for index, (name, command) in enumerate(commands.items()):
        lines += [
            f"  {index})",
            f"    log={shlex.quote(str(TrialLog(work.folder / name).path))}",
            f"    command=({' '.join(map(_quoted, command))})",
            "    ;;",
        ]
    return "\n".join([*lines, "esac", f"most_requeues={MOST_REQUEUES}", "", _RUN_AND_REQUEUE])


def _quoted(word: str) -> str:
    """``sbatch`` refuses a script with a DOS line break, even between quotes."""
    return shlex.quote(word).replace("\r", "'$'\\r''")
