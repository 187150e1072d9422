"""How well a layered model tells glass from everything else: the tables of ``docs/glass.md``."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch

from benchmarks.accuracy import OTHER_FRAMES
from datamodules import NYU, RenderedLayers
from depthsuite.errors import InputError
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.metrics import TupleAccuracy, score_images
from depthsuite.metrics.layered import align_layers
from depthsuite.priors import Prior, make_prior

RENDERED_SCENES = 100
MASK_LEVEL = 127  # a mask is brighter than this on glass
TABLES = ("photos", "cleargrasp", "nyu", "others", "rendered")

Rows = Iterable[tuple[str, str]]  # a measure and its value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.glass", description=__doc__)
    parser.add_argument("samples", type=Path, help="a folder of real frames, laid out as docs/glass.md says")
    parser.add_argument("--layers", default="compact_layers")
    parser.add_argument("--prior", default="compact", help="what the first layer is compared with")
    parser.add_argument("--nyu", type=Path, help="NYU's folder (default: SAMPLES/nyu)")
    parser.add_argument("--nyu_step", type=int, default=1, help="score only every so many of its test frames")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    estimator = LayerEstimator(options.layers)
    other = options.samples / "other"
    nyu_root = options.nyu or options.samples / "nyu"
    tables: dict[str, Callable[[], Rows]] = {
        "photos": lambda: glass_photos(estimator, other / "glass_photos"),
        "cleargrasp": lambda: cleargrasp(estimator, other / "cleargrasp"),
        "nyu": lambda: nyu(estimator, make_prior(options.prior), nyu_root, options.nyu_step),
        "others": lambda: other_rooms(estimator, other),
        "rendered": lambda: rendered(estimator),
    }
    print("| Measure | Value |\n|---|---|")
    for name in options.only:
        for measure, value in tables[name]():
            print(f"| {measure} | {value} |", flush=True)


def glass_photos(estimator: LayerEstimator, folder: Path) -> Rows:
    """Windows, doors and cases. Every photo has glass, so the score of marking everything stands beside ours."""
    masks = {path.stem: path for path in files_in(folder, "mask/*")}
    overlaps = []
    glass_shares = []
    marked_elsewhere = []
    for photo in files_in(folder, "image/*"):
        is_glass = read_mask(masks[photo.stem])
        marked = estimator(read_photo(photo)).count > 1
        overlaps.append(iou(marked, is_glass))
        glass_shares.append(is_glass.mean())
        if not is_glass.all():
            marked_elsewhere.append(marked[~is_glass].mean())
    yield f"Glass photos ({len(overlaps)}): IoU", f"{np.mean(overlaps):.3f}"
    yield "Glass photos: IoU of marking everything", f"{np.mean(glass_shares):.3f}"
    yield "Glass photos: marked outside the glass", f"{np.mean(marked_elsewhere):.1%}"


def cleargrasp(estimator: LayerEstimator, folder: Path) -> Rows:
    """Each scene is photographed twice: with clear objects, and with painted twins, which give the true depth."""
    overlaps = []
    marked_twins = []
    errors = []
    errors_on_glass = []
    for mask_file in files_in(folder, "*-mask.png"):
        stem = mask_file.name.removesuffix("mask.png")
        is_glass = read_mask(mask_file)
        clear = estimator(read_photo(folder / f"{stem}transparent-rgb-img.jpg"))
        painted = estimator(read_photo(folder / f"{stem}opaque-rgb-img.jpg"))
        truth = read_depth(folder / f"{stem}opaque-depth-img.exr")
        overlaps.append(iou(clear.count > 1, is_glass))
        marked_twins.append((painted.count > 1)[is_glass].mean())
        errors.append(rel_after_fit(clear.depth[0], truth))
        errors_on_glass.append(rel_after_fit(clear.depth[0], truth, scored=is_glass))
    yield f"ClearGrasp ({len(overlaps)}): IoU", f"{np.mean(overlaps):.3f}"
    yield "ClearGrasp: marked on the painted twins", f"{np.mean(marked_twins):.1%}"
    yield "ClearGrasp: first layer's Rel; on glass", f"{np.mean(errors):.3f}; {np.mean(errors_on_glass):.3f}"


def nyu(estimator: LayerEstimator, prior: Prior, root: Path, step: int) -> Rows:
    """Ordinary rooms, which have a little real glass that no label marks."""
    marked = []
    errors = []
    prior_errors = []
    for reference in NYU(root, prior=None, segmenter=None).frames("test")[::step]:
        frame = reference.read(True)
        layers = estimator(frame["image"])
        marked.append((layers.count > 1).mean())
        errors.append(rel_after_fit(layers.depth[0], frame["depth"]))
        prior_errors.append(rel_after_fit(1 / prior.of_photo(frame["image"]), frame["depth"]))
    yield f"NYU ({len(marked)}): marked", f"{np.mean(marked):.1%}"
    yield "NYU: first layer's Rel; the prior's", f"{np.mean(errors):.4f}; {np.mean(prior_errors):.4f}"
    yield "NYU: first layer's Rel over the prior's", f"{np.mean(errors) / np.mean(prior_errors):.3f}"


def other_rooms(estimator: LayerEstimator, folder: Path) -> Rows:
    """Rooms from other data sets than NYU, whose look the model may have learnt to call opaque."""
    photos = [*files_in(folder, "middlebury/*/im0.png"), *(folder / files.photo for files in OTHER_FRAMES)]
    marked = [(estimator(read_photo(photo)).count > 1).mean() for photo in photos]
    yield f"Other rooms ({len(photos)}): marked; on the worst photo", f"{np.mean(marked):.1%}; {max(marked):.1%}"


def rendered(estimator: LayerEstimator) -> Rows:
    """The test scenes of ``seegroup/rendered``, with tuples that each touch glass."""
    scenes = RenderedLayers(scenes=(1, 1, RENDERED_SCENES)).samples("test")
    accuracy = TupleAccuracy()
    for index in range(len(scenes)):
        scene = scenes[index]
        depth = estimator(scene["image"].transpose(1, 2, 0)).depth
        accuracy.update(*(torch.from_numpy(part)[None] for part in (depth, scene["tuples"], scene["tuples_real"])))
    for kind, name in (("quads", "quadruplets"), ("trips", "triplets"), ("pairs", "pairs")):
        right, total = accuracy.counts()[f"{kind}/all"]
        yield f"Rendered scenes ({len(scenes)}): {name}", f"{right / total:.1%} of {total:,}"


def iou(marked: np.ndarray, is_glass: np.ndarray) -> float:
    return float((marked & is_glass).sum() / (marked | is_glass).sum())


def rel_after_fit(depth: np.ndarray, truth: np.ndarray, scored: np.ndarray | None = None) -> float:
    """Rel of an (H, W) map after one affine fit to the whole frame, on the ``scored`` pixels or on all."""
    target = torch.from_numpy(truth)[None, None]
    aligned = align_layers(torch.from_numpy(depth)[None, None], target)
    if scored is not None:
        target = torch.where(torch.from_numpy(scored), target, 0)
    return float(score_images(aligned, target)["rel"])


def files_in(folder: Path, pattern: str) -> list[Path]:
    files = sorted(folder.glob(pattern))
    if not files:
        raise InputError(f"{folder} holds no {pattern}. Add the files, or leave this table out with --only.")
    return files


def read_mask(path: Path) -> np.ndarray:
    return read_photo(path)[..., 0] > MASK_LEVEL


if __name__ == "__main__":
    main()
