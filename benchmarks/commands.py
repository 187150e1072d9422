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

LOAD_PRIOR = "import torch; from depthsuite.priors import make_prior; make_prior('compact').load()"
# A child's peak memory starts at its parent's, so a small process in between launches it.
LAUNCHER = (
    "import resource, subprocess as s, sys; status = s.call(sys.argv[1:], stdout=s.DEVNULL, stderr=s.DEVNULL); "
    "print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def rows(options: Namespace) -> Iterator[str]:
    yield row("depthsuite --help", None, _run("-m", "experiments", "--help", repeats=3))
    for label, flag in (("recipe", "--config=nyuu"), ("flag", "--max_steps=5")):
        yield row(f"A mistyped {label}", None, _run("-m", "experiments", "fit", flag, repeats=3, expected=1))
    yield row("depthsuite fit --help", None, _run("-m", "experiments", "fit", "--help", repeats=3))
    with TemporaryDirectory() as folder:
        peer = _run("-c", LOAD_PRIOR, repeats=3)
        yield row(
            "complete on one 304x228 pair; peer imports torch and loads the prior",
            peer,
            _complete(Path(folder, "one"), (228, 304), 1, 3),
        )
        yield row("complete on a 12-megapixel photo", None, _complete(Path(folder, "large"), (3000, 4000), 1))
        for name, pixels in (("one", "304x228"), ("large", "12-megapixel")):
            photo, out = str(Path(folder, name, "rgb", "0.png")), f"--out={Path(folder, name, 'layers')}"
            timing = _run("-m", "experiments", "layers", photo, out, "--ckpt_path=compact_layers", repeats=1)
            yield row(f"layers on a {pixels} photo, compact_layers", None, timing)
        for count in (100,) if options.quick else (100, 1000):
            yield row(
                f"complete on {count} pairs of 304x228", None, _complete(Path(folder, str(count)), (228, 304), count)
            )


def _complete(folder: Path, size: tuple[int, int], count: int, repeats: int = 1) -> Timing:
    photo, sparse = example(size, 500)
    write_picture(folder / "rgb" / "0.png", photo)
    write_depth(folder / "sparse" / "0.png", sparse, 1000)
    for index in range(1, count):
        for part in ("rgb", "sparse"):
            os.link(folder / part / "0.png", folder / part / f"{index}.png")
    inputs = (str(folder / part / ("0.png" if count == 1 else "")) for part in ("rgb", "sparse"))
    return _run("-m", "experiments", "complete", *inputs, f"--out={folder / 'out'}", "--prior=compact", repeats=repeats)


def _run(*args: str, repeats: int, expected: int = 0) -> Timing:
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        status, kilobytes = map(
            int, subprocess.check_output([sys.executable, "-c", LAUNCHER, sys.executable, *args]).split()
        )
        if status != expected:
            raise RuntimeError(f"{args} exited with {status}")
        runs.append(Timing(time.perf_counter() - start, kilobytes / 2**20))
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]
