"""Callbacks that tests name on the command line."""

import json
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


class TerminateValidation(Callback):
    """Sends SIGTERM during one batch of the validation after a step."""

    def __init__(self, step: int, batch: int):
        self.step, self.batch = step, batch

    def on_validation_batch_start(self, trainer, module, batch, batch_idx):
        if (trainer.global_step, batch_idx) == (self.step, self.batch):
            os.kill(os.getpid(), signal.SIGTERM)


class NoteDraws(Callback):
    """Writes each rank's augmentation seeds to the working folder."""

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        with Path(f"draws-{trainer.global_rank}.txt").open("a") as file:
            print(*batch["seed"].tolist(), file=file)


class Crash(Callback):
    """Ends the run without saving, as a kill would: at ``hook``, once the step is ``step``."""

    def __init__(self, hook: str, step: int):
        self.hook, self.step = hook, step

    def _crash_if(self, hook, trainer):
        if hook == self.hook and trainer.global_step == self.step:
            raise KilledError

    def on_train_batch_start(self, trainer, *_):
        self._crash_if("batch", trainer)

    def on_validation_start(self, trainer, *_):
        self._crash_if("validation", trainer)

    def on_test_start(self, trainer, *_):
        self._crash_if("test", trainer)


class KilledError(OSError):
    def __init__(self):
        super().__init__("killed")


def callback_flag(name, **settings):
    return f"--trainer.callbacks+={json.dumps({'class_path': f'{__name__}.{name}', 'init_args': settings})}"
