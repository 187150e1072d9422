"""How well glass is placed, given a sensor's depth: the tables on metric depth in ``docs/glass.md``."""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.glass import files_in, read_mask
from datamodules import NYU
from depthsuite import Completer, LayerEstimator, Nearest
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.scenes.library import SceneLibrary

TABLES = ("cleargrasp", "fronts", "nyu")
CLEARGRASP_SIZE = 256, 144  # width and height
CLEARGRASP_DELTA = 1.05
FRONTS = 60
NEAR_ENOUGH = 0.05  # as a share of the depth
KEPT = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.glass_depth", description=__doc__)
    parser.add_argument("samples", type=Path, help="a folder of real frames, laid out as docs/glass.md says")
    parser.add_argument("--glass_ckpt", default="glass_refiner")
    parser.add_argument("--nyu", type=Path, help="NYU's folder (default: SAMPLES/nyu)")
    parser.add_argument("--nyu_step", type=int, default=1, help="score only every so many of its test frames")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    with_glass = Completer(glass=options.glass_ckpt)
    if "cleargrasp" in options.only:
        cleargrasp(with_glass, options.samples / "other" / "cleargrasp")
    if "fronts" in options.only:
        fronts(with_glass)
    if "nyu" in options.only:
        nyu(with_glass, options.nyu or options.samples / "nyu", options.nyu_step)


def cleargrasp(with_glass: Completer, folder: Path) -> None:
    """A depth camera's readings of clear objects, scored inside their masks against their painted twins."""
    nearest, plain = Completer(refiner=Nearest()), Completer()
    scores = defaultdict(list)
    for mask_file in files_in(folder, "*-mask.png"):
        stem = mask_file.name.removesuffix("mask.png")
        is_glass = read_mask(mask_file)
        photo = read_photo(folder / f"{stem}transparent-rgb-img.jpg")
        sensed = read_depth(folder / f"{stem}transparent-depth-img.exr")
        truth = read_depth(folder / f"{stem}opaque-depth-img.exr") * is_glass
        results = {
            "Nearest reading": nearest(photo, sensed),
            "`complete`": plain(photo, sensed),
            "`complete --glass`": with_glass(photo, sensed),
            "`complete --glass_mask`": with_glass(photo, sensed, glass_mask=is_glass),
        }
        for method, result in results.items():
            error = (result.depth - truth)[truth > 0]
            expected = np.nan if result.uncertainty is None else result.uncertainty[truth > 0].mean()
            scores[method].append((_rms(error), *_own_protocol(result.depth, truth), expected / abs(error).mean()))
    print(
        "| Method | RMSE (m) | RMSE at 256x144 | Rel | Within 1.05 | Expected over actual error |\n" + "|---" * 6 + "|"
    )
    for method, by_scene in scores.items():
        rmse, small_rmse, rel, within, ratio = np.mean(by_scene, 0)
        print(f"| {method} | {rmse:.4f} | {small_rmse:.4f} | {rel:.3f} | {within:.1%} | {ratio:.2f} |")


def fronts(with_glass: Completer) -> None:
    """Unseen rendered doors, windows and cases, through which every reading passes."""
    estimator = LayerEstimator("compact_layers")
    estimator.completer.glass_measurer = with_glass.glass_measurer
    library = SceneLibrary("test", ["glass_front"], (228, 304))
    scores = []
    for index in range(FRONTS):
        scene = library[index]
        first, sensed = scene.layers[0], scene.layers.max(0)
        one_pane = (scene.layers > 0).sum(0) == 2
        if one_pane.any():
            layers = estimator(scene.image, sensed).depth[:, one_pane]
            error = abs(layers[0] / first[one_pane] - 1)
            second_kept, last_kept = (abs(layer / sensed[one_pane] - 1) < KEPT for layer in (layers[1], layers.max(0)))
            scores.append((np.median(error), (error < NEAR_ENOUGH).mean(), second_kept.mean(), last_kept.mean()))
    errors, near, second, last = np.transpose(scores)
    print(f"\n| Measure, on {len(scores)} rendered fronts | Value |\n|---|---|")
    print(f"| Scenes whose first layer has a median error under 5% | {np.mean(errors < NEAR_ENOUGH):.0%} |")
    print(f"| The median of those errors | {np.median(errors):.1%} |")
    print(f"| Pixels whose first layer is within 5% | {near.mean():.0%} |")
    print(f"| Pixels whose second layer is within 1% of the reading | {second.mean():.0%} |")
    print(f"| The same for their last layer | {last.mean():.0%} |")


def nyu(with_glass: Completer, root: Path, step: int) -> None:
    """What looking for glass costs in ordinary rooms, with 500 points."""
    plain = Completer()
    frames = NYU(root, prior=None, segmenter=None).samples("test")
    errors = []
    for index in range(0, len(frames), step):
        frame = frames[index]
        photo, sparse = frame["image"].transpose(1, 2, 0), np.asarray(frame["sparse"][0])
        truth = np.asarray(frame["depth"][0])
        errors.append([_rms((each(photo, sparse).depth - truth)[truth > 0]) for each in (plain, with_glass)])
    without, with_it = np.mean(errors, 0)
    print(f"\nNYU ({len(errors)} frames): RMSE {without:.4f} without --glass, and {with_it:.4f} with it")


def _own_protocol(depth: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """ClearGrasp's RMSE, Rel and share within a factor of 1.05, on maps that are shrunk without blending."""
    depth, truth = (cv2.resize(values, CLEARGRASP_SIZE, interpolation=cv2.INTER_NEAREST) for values in (depth, truth))
    depth, truth = depth[truth > 0], truth[truth > 0]
    within = np.maximum(depth / truth, truth / depth) < CLEARGRASP_DELTA
    return _rms(depth - truth), float(np.mean(abs(depth - truth) / truth)), float(within.mean())


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


if __name__ == "__main__":
    main()
