"""The accuracy tables of the manual, on a folder of real frames laid out as ``docs/results.md`` says."""

import argparse
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from datamodules import RenderedLayers
from datamodules.nyu import NYU
from depthsuite.batches import Batch, Completion
from depthsuite.completion.edges import snap_edges
from depthsuite.completion.networks.baselines import BASELINES
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import Refiner, complete_batch
from depthsuite.completion.segmenters import GraphSegmenter
from depthsuite.completion.stage1 import Stage1
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.metrics import TupleAccuracy, score_images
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
        "uniform:500+strays:0.05",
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
KITTI_SIZE = 352, 1216  # the benchmark's crop, from the bottom centre
MIDDLEBURY_PATTERNS = ("uniform:500", "grid:8")
POINT_SEEDS = (0, 1, 2)
TABLES = ("patterns", "priors", "uncertainty", "lidar", "edges", "precision")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--prior", default="compact")
    parser.add_argument("--refiner", default="refiner")
    parser.add_argument("--layers", default="compact_layers")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--ip_basic", type=Path, help="a checkout of kujason/ip_basic, to score beside the refiner")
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
    if "lidar" in options.only:
        drive = kitti_drive(options.samples / "kitti" / "drive_0001", options.prior)
        lidar(refiner, drive, _ip_basic(options.ip_basic) if options.ip_basic else None)
    if "edges" in options.only:
        edges(refiner, middlebury(options.samples / "other" / "middlebury", options.prior))
    if "precision" in options.only:
        precision(refiner, frames["NYU"], options)


def load_frames(samples: Path, prior: str) -> dict[str, list[Batch]]:
    nyu = NYU(root=str(samples / "nyu"), prior=prior, segmenter=GraphSegmenter()).samples("test")
    kitti = samples / "kitti" / "unnamed" / "cropped_4"
    selected = _frame(kitti, KITTI_FRAME, prior)
    measured = read_depth(kitti / "sparse_depth.png", KITTI_FRAME.steps_per_metre)
    selected["measured"] = torch.from_numpy(measured)[None, None]
    return {
        "NYU": [default_collate([nyu[index]]) for index in range(len(nyu))],
        "KITTI": [selected],
        "TUM and others": [_frame(samples / "other", files, prior) for files in OTHER_FRAMES],
    }


def kitti_drive(folder: Path, prior: str) -> list[Batch]:
    """Each frame of both cameras, with its lidar as ``sparse``."""
    height, width = KITTI_SIZE
    stage1 = Stage1(make_prior(prior), None)
    frames = []
    for photo in sorted(folder.glob("image_*/rgb/*.jpg")):
        image = read_photo(photo)
        left = (image.shape[1] - width) // 2
        crop = np.s_[-height:, left : left + width]
        camera = photo.parents[1]
        maps = {
            field: read_depth(camera / subfolder / f"{photo.stem}.png", KITTI_FRAME.steps_per_metre)[crop].copy()
            for field, subfolder in (("sparse", "velodyne_raw"), ("depth", "groundtruth"))
        }
        frames.append(_as_batch(image[crop].copy(), maps, f"{camera.name}/{photo.stem}", stage1))
    return frames


def middlebury(folder: Path, prior: str) -> list[Batch]:
    """Each scene's left view, with its depth in metres."""
    stage1 = Stage1(make_prior(prior), None)
    frames = []
    for scene in sorted(path.parent for path in folder.glob("*/calib.txt")):
        calibration = dict(line.strip().split("=") for line in (scene / "calib.txt").read_text().strip().splitlines())
        focal = float(calibration["cam0"].strip(" [").split()[0])
        baseline_metres = float(calibration["baseline"]) / 1000
        disparity = _read_disparity(scene / "disp0GT.pfm")
        depth = baseline_metres * focal / (disparity + float(calibration["doffs"]))  # 0 where disparity is infinite
        frames.append(_as_batch(read_photo(scene / "im0.png"), {"depth": depth}, scene.name, stage1))
    return frames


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
    completions = [complete_batch(refiner, frame) for frame in frames]
    for completion, frame in zip(completions, frames, strict=True):
        expected_errors.append(np.asarray(completion.uncertainty).ravel())
        actual_errors.append((completion.depth - frame["depth"]).abs().numpy().ravel())

    _heading("Least certain pixels dropped", "RMSE")
    for share in (0, 0.05, 0.1, 0.2):
        rmse_by_frame = []
        for expected, actual in zip(expected_errors, actual_errors, strict=True):
            kept = actual[expected <= np.quantile(expected, 1 - share)]
            rmse_by_frame.append(np.sqrt(np.mean(kept**2)))
        _row(f"{share:.0%}", float(np.mean(rmse_by_frame)))

    calibration(completions, frames)


def calibration(completions: list[Completion], frames: list[Batch]) -> None:
    """The mean expected and actual error in each fifth of the pixels that have truth."""
    expected_errors = []
    actual_errors = []
    for completion, frame in zip(completions, frames, strict=True):
        assert completion.uncertainty is not None
        has_truth = frame["depth"] > 0
        expected_errors.append(completion.uncertainty[has_truth])
        actual_errors.append((completion.depth - frame["depth"]).abs()[has_truth])
    expected = torch.cat(expected_errors)
    actual = torch.cat(actual_errors)
    _heading("Fifth of the pixels, by uncertainty", "Expected error", "Actual error", "Expected over actual")
    for number, pixels in enumerate(expected.argsort().tensor_split(5), start=1):
        expected_mean = float(expected[pixels].mean())
        actual_mean = float(actual[pixels].mean())
        _row(str(number), expected_mean, actual_mean, expected_mean / actual_mean)


def lidar(refiner: Refiner, frames: list[Batch], peer: Callable[[Tensor], Tensor] | None) -> None:
    """RMSE on real lidar, beside that of ``peer``, which completes a (1, 1, H, W) map without a photo."""
    completions = [complete_batch(refiner, frame) for frame in frames]
    ours = _frame_scores([completion.depth for completion in completions], frames, "rmse")
    _heading(f"KITTI ({len(frames)})", "Value")
    _row("Refiner's RMSE", ours.mean())
    if peer:
        theirs = _frame_scores([peer(frame["sparse"]) for frame in frames], frames, "rmse")
        _row("IP-Basic's RMSE", theirs.mean())
        _row("Refiner over IP-Basic", ours.mean() / theirs.mean())
        _row("The same on the worst frame", (ours / theirs).max())
    calibration(completions, frames)


def edges(refiner: Refiner, scenes: list[Batch]) -> None:
    """MAE on exact truth, with mean edges and with sharp ones."""
    _heading(f"Middlebury ({len(scenes)})", "Edges", "MAE", "Over linear")
    to_calibrate = []
    for text in MIDDLEBURY_PATTERNS:
        seeds = POINT_SEEDS if text.startswith("uniform") else POINT_SEEDS[:1]
        draws = [cast(Batch, {**scene, "seed": torch.tensor([seed])}) for scene in scenes for seed in seeds]
        frames = [cast(Batch, {**draw, "sparse": Pattern(text).for_frame(draw)}) for draw in draws]
        linear = [complete_batch(BASELINES["linear"](), frame).depth for frame in frames]
        linear_error = _frame_scores(linear, frames, "mae").mean()
        completions = [complete_batch(refiner, frame) for frame in frames]
        depths = {
            "mean": [completion.depth for completion in completions],
            "sharp": [_sharp_depth(refiner, frame) for frame in frames],
        }
        for kind, maps in depths.items():
            error = _frame_scores(maps, frames, "mae").mean()
            _row(f"`{text}`", kind, f"{error:.4f}", error / linear_error)
        to_calibrate.append((completions, frames))
    calibration(*to_calibrate[0])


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
    truth = {"depth": read_depth(folder / files.truth, files.steps_per_metre)}
    return _as_batch(read_photo(photo), truth, photo.stem, Stage1(make_prior(prior), GraphSegmenter()))


def _as_batch(image: np.ndarray, maps: dict[str, np.ndarray], name: str, stage1: Stage1) -> Batch:
    """A batch of one, from a uint8 (H, W, 3) photo and its (H, W) maps."""
    with_channel_axis = {field: values[None] for field, values in (maps | stage1(image, name)).items()}
    return default_collate([{**with_channel_axis, "image": image.transpose(2, 0, 1), "name": name, "seed": 0}])


def _sharp_depth(refiner: Refiner, frame: Batch) -> Tensor:
    """As ``Completer(edges="sharp")`` makes it."""
    depth = complete_batch(refiner, {**frame, "sharp": torch.tensor([True])}).depth
    photo = frame["image"][0].permute(1, 2, 0).numpy()
    return torch.from_numpy(snap_edges(depth[0, 0].numpy(), photo))[None, None]


def _frame_scores(depths: list[Tensor], frames: list[Batch], metric: str) -> np.ndarray:
    pairs = zip(depths, frames, strict=True)
    return np.array([float(score_images(depth, frame["depth"])[metric]) for depth, frame in pairs])


def _read_disparity(path: Path) -> np.ndarray:
    """Middlebury's little-endian PFM in pixels. Other readers apply the scale in its header, which is not meant."""
    _, size, _, values = path.read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(values, "<f4").reshape(height, width)[::-1]


def _ip_basic(checkout: Path) -> Callable[[Tensor], Tensor]:
    """IP-Basic, with the settings that its demo gives for the paper's result."""
    fill = runpy.run_path(str(checkout / "ip_basic" / "depth_map_utils.py"))["fill_in_fast"]

    def complete(sparse: Tensor) -> Tensor:
        depth = fill(sparse[0, 0].numpy().copy(), extrapolate=True, blur_type="gaussian")
        return torch.from_numpy(depth)[None, None]

    return complete


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    print("|---" * len(cells) + "|")


def _row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    main()
