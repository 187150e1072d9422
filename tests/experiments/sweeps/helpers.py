"""Reading a sweep's status, and holding a trial still while a test acts on it."""

import os
import re
import signal
import time
from pathlib import Path

from lightning import Callback

PATIENCE_SECONDS = 600  # only a broken test waits this long


def states(printed):
    """What ``--status`` printed, as each trial's state and reason."""
    rows = [re.split(r"  +", line, maxsplit=2) for line in printed.splitlines() if re.match(r"\S+/seed-\d+  ", line)]
    return {name: (state, "".join(reason)) for name, state, *reason in rows}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.25)


class AwaitWarning(Callback):
    """Holds a step until the file ``go`` exists. Each rank writes ``held-RANK``, and on SIGTERM ``warned-RANK``."""

    def __init__(self, step: int):
        self.step = step

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step + 1 != self.step:
            return
        handler = signal.getsignal(signal.SIGTERM)

        def note_and_handle(*args):
            handler(*args)
            Path(f"warned-{trainer.global_rank}").touch()

        signal.signal(signal.SIGTERM, note_and_handle)
        with Path(f"held-{trainer.global_rank}").open("a") as file:
            print(os.environ["SLURMD_NODENAME"], file=file)
        wait_until(Path("go").exists)


class NoteWorld(Callback):
    """Each rank writes a file that is named after its place in the run."""

    def on_test_end(self, trainer, _):
        Path(f"rank-{trainer.global_rank}-of-{trainer.world_size}").touch()
