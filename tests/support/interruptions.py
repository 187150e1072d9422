"""Callbacks that tests name on the command line."""

import os
import signal
from pathlib import Path

from lightning import Callback


class Terminate(Callback):
    """Sends SIGTERM to one rank during a step."""

    def __init__(self, step: int, rank: int = 0):
        self.step, self.rank = step, rank

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step + 1 == self.step and trainer.global_rank == self.rank:
            os.kill(os.getpid(), signal.SIGTERM)


class NoteDraws(Callback):
    """Writes each rank's augmentation seeds to the working folder."""

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        with Path(f"draws-{trainer.global_rank}.txt").open("a") as file:
            print(*batch["seed"].tolist(), file=file)
