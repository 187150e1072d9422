"""Each side of a comparison runs in a process of its own, so that its peak memory is its own."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from typing import Any

import torch

from depthsuite.runtime.hardware import pick_device, seconds

Work = Callable[[], Any]
Case = tuple[Any, ...]
LEAST_ROUNDS = 3
SECONDS_A_ROW = 30.0


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    output: Any = None

    def __str__(self) -> str:
        time = f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{self.seconds * 1000:.3g} ms"
        return f"{time}, {self.gigabytes:.2f} GB" if self.gigabytes else time


def measure(*cases: Case | None, warm: bool = True) -> list[Any]:
    """A ``Timing`` for each case: its median time, and the output of its first run. None stays None.

    The cases take turns, so that a machine whose speed drifts treats them alike.

    Args:
        cases: Each is a function and its arguments. The function sets up, and returns the work to time.
        warm: Leave the first run out of the timing. Not worth it for work that takes minutes.
    """
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["depthsuite.layered.estimator", "depthsuite.completion.completer"])
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, server)) for case in cases if case]
        firsts = [pool.submit(_start, *case).result() for pool, case in zip(pools, filter(None, cases), strict=True)]
        rounds = [] if warm else [[time for time, _ in firsts]]
        while warm and (len(rounds) < LEAST_ROUNDS or (sum(map(sum, rounds)) < SECONDS_A_ROW and len(rounds) < 50)):
            rounds.append([pool.submit(_repeat).result() for pool in pools])
        timings = (
            Timing(median(times), pool.submit(_peak_gigabytes).result(), output)
            for times, pool, (_, output) in zip(zip(*rounds, strict=True), pools, firsts, strict=True)
        )
        return [case and next(timings) for case in cases]


_kept: list[Work] = []  # in a worker process, its case's work


def _start(setup: Callable[..., Work], *args: Any) -> tuple[float, Any]:
    _kept.append(setup(*args))
    outputs = []
    return seconds(lambda: outputs.append(_kept[0]()), pick_device()), outputs[0]


def _repeat() -> float:
    return seconds(_kept[0], pick_device())


def _peak_gigabytes() -> float:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def row(path: str, peer: Timing | None, ours: Timing, check: str = "") -> str:
    ratio = f"{peer.seconds / ours.seconds:.3g}x" if peer else ""
    return f"| {path} | {peer or ''} | {ours} | {ratio} | {check} |"
