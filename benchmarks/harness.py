"""Each side of a comparison runs in a process of its own, so that its peak memory is its own."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import median
from typing import Any

import torch

from depthsuite.hardware import pick_device, seconds

Work = Callable[[], Any]
SECONDS_EACH = 5.0


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    output: Any = None

    def __str__(self) -> str:
        time = f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{self.seconds * 1000:.3g} ms"
        return f"{time}, {self.gigabytes:.2f} GB" if self.gigabytes else time


def measure(setup: Callable[..., Work], *args: Any, warm: bool = True) -> Timing:
    """The median time of the work that ``setup(*args)`` returns, and the output of its first run.

    Args:
        warm: Leave the first run out of the timing. Not worth it for work that takes minutes.
    """
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["depthsuite.layers.estimator", "depthsuite.completion.completer"])
    with ProcessPoolExecutor(1, server) as pool:
        return pool.submit(_measure, setup, args, warm).result()


def _measure(setup: Callable[..., Work], args: tuple, warm: bool) -> Timing:
    work, device, outputs = setup(*args), pick_device(), []
    first = seconds(lambda: outputs.append(work()), device)
    times = [] if warm else [first]
    while warm and (len(times) < 3 or (sum(times) < SECONDS_EACH and len(times) < 50)):
        times.append(seconds(work, device))
    peak = (
        torch.cuda.max_memory_allocated()
        if device.type == "cuda"
        else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    )
    return Timing(median(times), peak / 2**30, outputs[0])


def row(path: str, peer: Timing | None, ours: Timing, check: str = "") -> str:
    ratio = f"{peer.seconds / ours.seconds:.3g}x" if peer else ""
    return f"| {path} | {peer or ''} | {ours} | {ratio} | {check} |"
