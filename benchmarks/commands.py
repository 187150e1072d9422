"""Whole commands, each from a cold interpreter."""

import os
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.completion import example
from benchmarks.harness import Timing, row
from depthsuite.files.depth import write_depth
from depthsuite.files.images import write_picture
from depthsuite.nn.resizing import Size

SMALL = (228, 304)
LARGE = (3000, 4000)
DEPTHSUITE = ("-m", "experiments")
LOAD_PRIOR = "import torch; from depthsuite.priors import make_prior; make_prior('compact').load()"
# A child's peak memory starts at its parent's, so a small process in between launches it.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def rows(options: Namespace) -> Iterator[str]:
    yield row("depthsuite --help", None, _run(*DEPTHSUITE, "--help", repeats=3))
    for label, flag in (("recipe", "--config=nyuu"), ("flag", "--max_steps=5")):
        yield row(f"A mistyped {label}", None, _run(*DEPTHSUITE, "fit", flag, repeats=3, expected_status=1))
    yield row("depthsuite fit --help", None, _run(*DEPTHSUITE, "fit", "--help", repeats=3))
    with TemporaryDirectory() as folder:
        small = Path(folder, "small")
        large = Path(folder, "large")
        peer = _run("-c", LOAD_PRIOR, repeats=3)
        ours = _complete(small, SMALL, count=1, repeats=3)
        yield row("complete on one 304x228 pair; peer imports torch and loads the prior", peer, ours)
        yield row("complete on a 12-megapixel photo", None, _complete(large, LARGE, count=1))
        yield row("layers on a 304x228 photo, compact_layers", None, _layers(small))
        yield row("layers on a 12-megapixel photo, compact_layers", None, _layers(large))
        counts = (100,) if options.quick else (100, 1000)
        for count in counts:
            timing = _complete(Path(folder, str(count)), SMALL, count)
            yield row(f"complete on {count} pairs of 304x228", None, timing)


def _complete(folder: Path, size: Size, count: int, repeats: int = 1) -> Timing:
    """Write ``count`` copies of one pair into ``folder``, and time their completion."""
    photos = folder / "rgb"
    depths = folder / "sparse"
    photo, sparse = example(size, points=500)
    write_picture(photos / "0.png", photo)
    write_depth(depths / "0.png", sparse, scale=1000)
    for index in range(1, count):
        os.link(photos / "0.png", photos / f"{index}.png")
        os.link(depths / "0.png", depths / f"{index}.png")
    inputs = (photos / "0.png", depths / "0.png") if count == 1 else (photos, depths)
    return _run(*DEPTHSUITE, "complete", *inputs, f"--out={folder / 'out'}", "--prior=compact", repeats=repeats)


def _layers(folder: Path) -> Timing:
    """Time the layers of the photo that ``_complete`` wrote into ``folder``."""
    photo = folder / "rgb" / "0.png"
    return _run(*DEPTHSUITE, "layers", photo, f"--out={folder / 'layers'}", "--ckpt_path=compact_layers", repeats=1)


def _run(*args: str | Path, repeats: int, expected_status: int = 0) -> Timing:
    """The median of ``repeats`` runs of Python with ``args``."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        report = subprocess.check_output([sys.executable, "-c", LAUNCHER, sys.executable, *args])
        seconds = time.perf_counter() - start
        status, kilobytes = map(int, report.split())
        if status != expected_status:
            raise RuntimeError(f"{args} exited with {status}")
        runs.append(Timing(seconds, gigabytes=kilobytes / 2**20))
    runs.sort(key=lambda run: run.seconds)
    return runs[repeats // 2]
