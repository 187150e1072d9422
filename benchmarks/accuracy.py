"""The accuracy tables of the manual, on a folder of real frames laid out as ``docs/results.md`` says."""

import argparse
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from torch.utils.data import default_collate

from datamodules import RenderedLayers
from datamodules.nyu import NYU
from depthsuite.batches import Batch
from depthsuite.completion.networks.baselines import BASELINES
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import Refiner, complete_batch
from depthsuite.completion.segmenters import GraphSegmenter
from depthsuite.completion.stage1 import Stage1
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.metrics import TupleAccuracy, score_images
from depthsuite.metrics.layered import align_layers
from depthsuite.priors import make_prior
from depthsuite.weights.sources import open_weights


class FrameFiles(NamedTuple):
    photo: str
    truth: str
    steps_per_metre: int


PATTERNS = {
    "NYU": [
        "uniform:50",
        "uniform:200",
        "uniform:500",
        "uniform:2000",
        "uniform:500+outliers:0.05",
        "uniform:500+noise:0.02",
        "corners:300",
        "lines:16",
        "grid:16",
        "dense+holes:0.4",
        "uniform:500+range:0.8",
    ],
    "KITTI": ["sensor", "sensor+uniform:2000"],
    "TUM and others": ["uniform:500", "lines:16", "dense+holes:0.4"],
}
KITTI_FRAME = FrameFiles("rgb.png", "gt_depth.png", 256)
OTHER_FRAMES = [
    FrameFiles("tum/TUM_color.png", "tum/TUM_depth.png", 5000),
    FrameFiles("slambook_pgm/1.png", "slambook_pgm/1.pgm", 1000),
    FrameFiles("prior_depth_anything/sample-1/rgb.jpg", "prior_depth_anything/sample-1/gt_depth.png", 1000),
    FrameFiles("prior_depth_anything/sample-2/rgb.jpg", "prior_depth_anything/sample-2/gt_depth.png", 1000),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--prior", default="compact")
    parser.add_argument("--refiner", default="refiner")
    parser.add_argument("--layers", default="compact_layers")
    parser.add_argument("--only", nargs="+", default=["patterns", "priors", "uncertainty", "glass", "precision"])
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    refiner = open_weights(options.refiner).build(Refiner)
    frames = load_frames(options.samples, options.prior)
    if "patterns" in options.only:
        patterns(refiner, frames)
    if "priors" in options.only:
        better_prior(refiner, options.samples)
    if "uncertainty" in options.only:
        uncertainty(refiner, frames["NYU"])
    if "glass" in options.only:
        glass(LayerEstimator(options.layers), options.samples / "other" / "cleargrasp")
    if "precision" in options.only:
        precision(refiner, frames["NYU"], options)


def load_frames(samples: Path, prior: str) -> dict[str, list[Batch]]:
    nyu = NYU(root=str(samples / "nyu"), prior=prior, segmenter=GraphSegmenter()).samples("test")
    kitti = samples / "kitti" / "unnamed" / "cropped_4"
    lidar = _frame(kitti, KITTI_FRAME, prior)
    measured = read_depth(kitti / "sparse_depth.png", KITTI_FRAME.steps_per_metre)
    lidar["measured"] = torch.from_numpy(measured)[None, None]
    return {
        "NYU": [default_collate([nyu[index]]) for index in range(len(nyu))],
        "KITTI": [lidar],
        "TUM and others": [_frame(samples / "other", files, prior) for files in OTHER_FRAMES],
    }


def mean_scores(refiner: Refiner, frames: list[Batch], pattern: str) -> dict[str, float]:
    """Each metric's mean over ``frames``, with the points that ``pattern`` draws."""
    scores = []
    for frame in frames:
        completion = complete_batch(refiner, {**frame, "sparse": Pattern(pattern).for_frame(frame)})
        scores.append(score_images(completion.depth, frame["depth"]))
    return {name: float(np.mean([float(score[name]) for score in scores])) for name in scores[0]}


def patterns(refiner: Refiner, frames: dict[str, list[Batch]]) -> None:
    _heading("Data (frames)", "Pattern", *BASELINES, "refiner", "over linear", "Rel")
    for data, texts in PATTERNS.items():
        for text in texts:
            rmse = {name: mean_scores(make(), frames[data], text)["rmse"] for name, make in BASELINES.items()}
            ours = mean_scores(refiner, frames[data], text)
            _row(
                f"{data} ({len(frames[data])})",
                f"`{text}`",
                *rmse.values(),
                ours["rmse"],
                ours["rmse"] / rmse["linear"],
                ours["rel"],
            )


def better_prior(refiner: Refiner, samples: Path) -> None:
    _heading("Prior", "RMSE, 50 points", "RMSE, 500 points")
    folder = samples / "other" / "prior_depth_anything" / "sample-1"
    priors = {"compact": "compact", "a strong model's map": f"depth:{folder / 'geo_depth.npy'}"}
    for name, prior in priors.items():
        frame = _frame(folder, FrameFiles("rgb.jpg", "gt_depth.png", 1000), prior)
        draws = [cast(Batch, {**frame, "seed": torch.tensor([seed])}) for seed in range(5)]
        _row(name, *(mean_scores(refiner, draws, f"uniform:{count}")["rmse"] for count in (50, 500)))


def uncertainty(refiner: Refiner, frames: list[Batch]) -> None:
    """Whether the expected error ranks the pixels, and whether it has the right size."""
    expected_errors = []
    actual_errors = []
    for frame in frames:
        completion = complete_batch(refiner, frame)
        expected_errors.append(np.asarray(completion.uncertainty).ravel())
        actual_errors.append((completion.depth - frame["depth"]).abs().numpy().ravel())

    _heading("Least certain pixels dropped", "RMSE")
    for share in (0, 0.05, 0.1, 0.2):
        rmse_by_frame = []
        for expected, actual in zip(expected_errors, actual_errors, strict=True):
            kept = actual[expected <= np.quantile(expected, 1 - share)]
            rmse_by_frame.append(np.sqrt(np.mean(kept**2)))
        _row(f"{share:.0%}", float(np.mean(rmse_by_frame)))

    _heading("Fifth of the pixels, by uncertainty", "Expected error", "Actual error")
    expected = np.concatenate(expected_errors)
    actual = np.concatenate(actual_errors)
    for number, pixels in enumerate(np.array_split(expected.argsort(), 5), start=1):
        _row(str(number), float(expected[pixels].mean()), float(actual[pixels].mean()))


def glass(estimator: LayerEstimator, folder: Path) -> None:
    """The first layer against the painted twin's depth, under one affine fit to the whole frame."""
    _heading("Photo", "Rel", "Rel on glass", "IoU of two or more layers with the mask")
    for mask_file in sorted(folder.glob("*-mask.png")):
        stem = mask_file.name.removesuffix("mask.png")
        layers = estimator(read_photo(folder / f"{stem}transparent-rgb-img.jpg"))
        is_glass = read_photo(mask_file)[..., 0] > 0
        truth = torch.from_numpy(read_depth(folder / f"{stem}opaque-depth-img.exr"))[None, None]
        truth_on_glass = torch.where(torch.from_numpy(is_glass), truth, 0)
        first_layer = align_layers(torch.from_numpy(layers.depth[:1])[None], truth)
        rel = float(score_images(first_layer, truth)["rel"])
        rel_on_glass = float(score_images(first_layer, truth_on_glass)["rel"])
        has_several = layers.count > 1
        iou = (has_several & is_glass).sum() / (has_several | is_glass).sum()
        _row(stem.lstrip("0").rstrip("-"), rel, rel_on_glass, iou)


def precision(refiner: Refiner, frames: list[Batch], options: argparse.Namespace) -> None:
    """What bfloat16 costs with trained weights."""
    _heading("Precision", "NYU RMSE, 500 points", "NYU RMSE, 50 points", "Quadruplets on 100 rendered scenes (%)")
    scenes = RenderedLayers(scenes=(1, 1, 100)).samples("test")
    for choice in ("float32", "bfloat16"):
        prior = make_prior(options.prior, "cpu", choice)
        estimator = LayerEstimator(options.layers, precision=choice)
        with_new_prior = [cast(Batch, {**frame, "prior": prior(frame["image"])}) for frame in frames]
        accuracy = TupleAccuracy()
        for scene in (scenes[index] for index in range(len(scenes))):
            depth = estimator(scene["image"].transpose(1, 2, 0)).depth
            accuracy.update(*(torch.from_numpy(part)[None] for part in (depth, scene["tuples"], scene["tuples_real"])))
        errors = [mean_scores(refiner, with_new_prior, f"uniform:{count}")["rmse"] for count in (500, 50)]
        quadruplets = accuracy.compute()["quads/all"]
        _row(choice, *(f"{error:.4f}" for error in errors), f"{quadruplets * 100:.1f}")


def _frame(folder: Path, files: FrameFiles, prior: str) -> Batch:
    """A batch of one, with its prior and segments."""
    photo = folder / files.photo
    image = read_photo(photo)
    maps = Stage1(make_prior(prior), GraphSegmenter())(image, photo.stem)
    maps["depth"] = read_depth(folder / files.truth, files.steps_per_metre)
    with_channel_axis = {name: values[None] for name, values in maps.items()}
    return default_collate([{**with_channel_axis, "image": image.transpose(2, 0, 1), "name": photo.stem, "seed": 0}])


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    print("|---" * len(cells) + "|")


def _row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    main()
