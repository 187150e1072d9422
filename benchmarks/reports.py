"""What a test pays to keep its frames, and the time and size of a large report."""

import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.harness import Timing, row
from callbacks.error_curves import add_up, curve_rows, measure_curves
from depthsuite.drawing.curves import CURVES_FILE
from depthsuite.drawing.gallery import GALLERY_FILE, pack, write_gallery
from depthsuite.files.atomic import write_text
from depthsuite.files.tables import csv_text
from depthsuite.records.folder import RunFolder
from depthsuite.records.record import Record
from depthsuite.scenes.library import SceneLibrary

METHODS = 8
FRAMES = 654  # as many as NYU's test split, and of its size
SIZE = (228, 304)
SCENES = 12  # rendered once, and repeated under new names
BYTES_PER_MEGABYTE = 10**6

Example = tuple[np.ndarray, np.ndarray]  # a photo and its true depth


def rows(options: Namespace) -> Iterator[str]:
    library = SceneLibrary("test", ["room"], SIZE)
    scenes = [library[index] for index in range(SCENES)]
    examples = [(scene.image, scene.layers[0]) for scene in scenes]
    with TemporaryDirectory() as folder:
        runs = [Path(folder, f"method-{number}") for number in range(METHODS)]
        times = [_write_run(run, examples, blur=1 + number / 2) for number, run in enumerate(runs)]
        kept = (runs[0] / GALLERY_FILE).stat().st_size / BYTES_PER_MEGABYTE
        yield row("Keeping one test frame", None, Timing(median(times), 0), f"{kept:.0f} MB for {FRAMES}")
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "experiments", "report", folder], check=True, stdout=subprocess.DEVNULL)
        timing = Timing(time.perf_counter() - start, 0)
        page = Path(folder, "report", "report.html").stat().st_size / BYTES_PER_MEGABYTE
        yield row(f"report on {METHODS} methods and {FRAMES} frames", None, timing, f"a page of {page:.1f} MB")


def _write_run(folder: Path, examples: list[Example], blur: float) -> float:
    """A tested run whose predictions are the blurred truth. Returns the seconds that keeping a frame took."""
    errors: dict[str, float] = {}
    curves = []
    packed = []
    elapsed = 0.0
    for index in range(FRAMES):
        photo, truth = examples[index % len(examples)]
        depth = cv2.GaussianBlur(truth, (0, 0), blur)
        error = np.abs(depth - truth)
        uncertainty = cv2.GaussianBlur(error, (0, 0), blur)
        name = f"{index:05}"
        errors[name] = float(np.sqrt(np.square(error).mean()))
        start = time.perf_counter()
        curves.append(measure_curves(depth, truth, uncertainty))
        packed.append(pack(name, photo, depth[None], truth[None]))
        elapsed += time.perf_counter() - start
    write_text(folder / "frames.csv", csv_text([{"frame": name, "rmse": rmse} for name, rmse in errors.items()]))
    write_text(folder / CURVES_FILE, csv_text(curve_rows(add_up(curves))))
    write_gallery(folder / GALLERY_FILE, packed)
    record = Record("test", finished=True, variant=folder.name, protocol={"data": "RenderedScenes"})
    record.scores = {"test/rmse": fmean(errors.values()), "test/frames": FRAMES}
    RunFolder(folder).write_record(record)
    return elapsed / FRAMES
