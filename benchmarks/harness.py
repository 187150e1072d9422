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
Case = tuple[Any, ...]  # a function that sets up and returns the ``Work``, and then its arguments

LEAST_ROUNDS = 3
MOST_ROUNDS = 50
SECONDS_A_ROW = 30.0  # no further round starts after this long

BYTES_PER_GIGABYTE = 2**30
KILOBYTES_PER_GIGABYTE = 2**20


@dataclass(frozen=True)
class Timing:
    """A case's median time, its peak memory (0 if not measured) and the output of its first run."""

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
    given = {position: case for position, case in enumerate(cases) if case}
    timings: list[Timing | None] = [None] * len(cases)
    with ExitStack() as stack:
        workers = {position: stack.enter_context(ProcessPoolExecutor(1, server)) for position in given}
        times: dict[int, list[float]] = {}
        outputs = {}
        for position, case in given.items():
            first_time, outputs[position] = workers[position].submit(_start, *case).result()
            times[position] = [] if warm else [first_time]
        while warm and _needs_another_round(list(times.values())):
            for position, worker in workers.items():
                times[position].append(worker.submit(_repeat).result())
        for position, worker in workers.items():
            gigabytes = worker.submit(_peak_gigabytes).result()
            timings[position] = Timing(median(times[position]), gigabytes, outputs[position])
    return timings


def _needs_another_round(times_by_case: list[list[float]]) -> bool:
    if not times_by_case:
        return False
    rounds = len(times_by_case[0])
    elapsed = sum(sum(times) for times in times_by_case)
    return rounds < LEAST_ROUNDS or (rounds < MOST_ROUNDS and elapsed < SECONDS_A_ROW)


_work: Work  # in a worker process, its case's work


def _start(setup: Callable[..., Work], *args: Any) -> tuple[float, Any]:
    """Set this worker's case up, and return the seconds and the output of its first run."""
    global _work
    _work = setup(*args)
    outputs = []
    elapsed = seconds(lambda: outputs.append(_work()), pick_device())
    return elapsed, outputs[0]


def _repeat() -> float:
    return seconds(_work, pick_device())


def _peak_gigabytes() -> float:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() / BYTES_PER_GIGABYTE
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / KILOBYTES_PER_GIGABYTE


def row(path: str, peer: Timing | None, ours: Timing, check: str = "") -> str:
    """A row of the Markdown table that ``python -m benchmarks`` prints."""
    ratio = f"{peer.seconds / ours.seconds:.3g}x" if peer else ""
    return f"| {path} | {peer or ''} | {ours} | {ratio} | {check} |"
