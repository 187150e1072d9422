"""A loader's workers live as long as the trainer needs them, and no longer."""

import multiprocessing
import os
import signal

import numpy as np
import torch

from datamodules.loader import make_loader

BATCHES = 8  # more than a worker loads ahead
EXIT_SECONDS = 20


class WorkerReports:
    def __getitem__(self, index):
        seconds_to_live, _ = signal.getitimer(signal.ITIMER_REAL)
        return {"image": np.zeros((3, 2, 2)), "name": str(index), "pid": os.getpid(), "alarm": seconds_to_live}


def loader():
    return make_loader(WorkerReports(), range(BATCHES), batch_size=1, workers=1, persistent=True, pin_memory=False)


def test_a_worker_outlives_sigterm_with_no_deadline():
    batches = iter(loader())
    os.kill(int(next(batches)["pid"]), signal.SIGTERM)
    assert [float(batch["alarm"]) for batch in batches] == [0] * (BATCHES - 1)


def exit_with_a_live_worker(kept):
    kept.append(loader())
    with torch.inference_mode():
        next(iter(kept[0]))


def test_a_live_worker_does_not_hold_up_the_exit():
    next(iter(loader()))  # the process below inherits this one's flag, and must not go by it
    process = multiprocessing.get_context("fork").Process(target=exit_with_a_live_worker, args=([],))
    process.start()
    process.join(EXIT_SECONDS)
    status = process.exitcode
    process.kill()
    assert status == 0
