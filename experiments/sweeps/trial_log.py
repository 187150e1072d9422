"""A trial's ``log.txt``: its own output, between the sweep's notes of when it was queued, started and ended."""

import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

from depthsuite.errors import TERMINATED

NOTE = "[sweep] "
QUEUED = "queued"
STARTED = "started"
ENDED = "ended with status"
CUT_OFF = "SLURM ended the job"

TAIL_BYTES = 256 * 1024  # progress bars make a log long, and the cause of a failure is at its end
LONGEST_REASON = 500
KILLED_BY_SIGNAL = 128  # a shell reports a signal as this plus its number

# What SLURM and the job script write when SLURM ends a job, and the same in words. The first match counts.
_SLURM_ENDINGS = {
    re.escape(f"{NOTE}{CUT_OFF} (TimeLimit)"): "it reached its time limit before it could save and be requeued",
    r"CANCELLED AT \S+ DUE TO NODE FAILURE": "its node failed",
    r"CANCELLED AT \S+ DUE TO PREEMPTION": "SLURM pre-empted it",
    r"oom.kill event": "SLURM killed it for lack of memory; ask for more with --sbatch=--mem=SIZE",
    # SLURM's bare "CANCELLED" won't do, since it says that of the time limit's warning too.
    re.escape(NOTE + CUT_OFF): "its job was cancelled",
}
_OUR_ERROR = re.compile(r"error: (.+)")
_EXCEPTION = re.compile(r"((?:\w+\.)*\w*(?:Error|Exception)(?::.*)?)")
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")  # colours, and the cursor's moves between progress bars
_RANK_PREFIX = re.compile(r"^\[rank\d+\]: ?")
# Once one rank has failed, the others fail with these.
_LOST_PEER = re.compile(r"Connection (closed|reset) by peer|DistNetworkError|remote process exited")


@dataclass(frozen=True)
class Attempt:
    """The latest time that a trial was handed to an engine.

    Attributes:
        exit_status: None while it runs, and if it was killed together with its engine.
    """

    has_started: bool
    exit_status: int | None
    output: list[str]

    @property
    def was_asked_to_stop(self) -> bool:
        return self.exit_status == TERMINATED

    def slurm_ending(self) -> str | None:
        text = "\n".join(self.output)
        return next((words for pattern, words in _SLURM_ENDINGS.items() if re.search(pattern, text)), None)

    def failure(self) -> str:
        """Why it did not finish, in one line."""
        return (self.slurm_ending() or self._error() or self._ending())[:LONGEST_REASON]

    def _error(self) -> str | None:
        lines = [_RANK_PREFIX.sub("", line) for line in reversed(self.output) if not _LOST_PEER.search(line)]
        for pattern in (_OUR_ERROR, _EXCEPTION):
            for line in lines:
                if match := pattern.fullmatch(line):
                    return match[1]
        return None

    def _ending(self) -> str:
        if self.exit_status is None:
            return "it was killed, or its machine went down"
        number = self.exit_status - KILLED_BY_SIGNAL
        if number in list(signal.Signals):
            name = signal.Signals(number).name
            return f"killed by {name}" + (", as happens when memory runs out" if name == "SIGKILL" else "")
        last_words = f" after: {self.output[-1]}" if self.output else ""
        return f"it exited with status {self.exit_status}{last_words}"


@dataclass(frozen=True)
class TrialLog:
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "log.txt"

    def note(self, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"\n{NOTE}{text}\n")  # a progress bar may have left its line open

    def note_end(self, return_code: int) -> None:
        """``subprocess`` gives a signal as a negative number. It is noted as a job script would note it."""
        self.note(f"{ENDED} {return_code if return_code >= 0 else KILLED_BY_SIGNAL - return_code}")

    def latest_attempt(self) -> Attempt | None:
        if not self.path.exists():
            return None
        has_started = True  # unless a note says otherwise: that of its start may lie before the tail
        exit_status = None
        output: list[str] = []
        for line in self._tail():
            if line.startswith((NOTE + QUEUED, NOTE + STARTED)):
                has_started = line.startswith(NOTE + STARTED)
                exit_status = None
                output = []
            elif ended := re.fullmatch(rf"{re.escape(NOTE + ENDED)} (\d+)", line):
                exit_status = int(ended[1])
            elif line:
                output.append(line)
        return Attempt(has_started, exit_status, output)

    def _tail(self) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            text = _TERMINAL_CODE.sub("", file.read().decode(errors="replace"))
        # An error may be printed on the open line of a progress bar, which ends in a bracket.
        text = re.sub(r"(?<=\])(?=error: )", "\n", text)
        return [line.rstrip() for line in text.splitlines()]
