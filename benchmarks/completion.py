"""Completion beside the forward pass of Depth Anything V2 Small's architecture, and its scaling."""

from argparse import Namespace
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
import torch

from benchmarks.harness import Work, measure, row
from depthsuite.completion.completer import Completer
from depthsuite.nn.resizing import Size
from depthsuite.priors import make_prior
from depthsuite.scenes import render_scene


class Frame(NamedTuple):
    size: Size
    points: int


FRAMES = {"NYU": Frame(size=(228, 304), points=500), "KITTI": Frame(size=(352, 1216), points=20_000)}
SCENE_SEED = 10**9


def rows(options: Namespace) -> Iterator[str]:
    size, points = FRAMES["NYU"]
    with TemporaryDirectory() as folder:
        measure((_save_depth_anything, folder), warm=False)
        for name, frame in FRAMES.items():
            prior, refiner = measure((_prior, folder, frame.size), (_refiner, frame.size, frame.points))
            yield row(f"Refiner at {name}'s size; peer is our own forward pass of the prior", prior, refiner)
        cases = {
            "Whole completion, 304x228, Depth Anything V2 Small's architecture": (_whole, folder, size, points),
            "Whole completion, 304x228, compact": (_whole, "compact", size, points),
            "Refiner, ten times NYU's points": (_refiner, size, 10 * points),
            "Refiner, ten times NYU's pixels": (_refiner, (720, 960), points),
        }
        if torch.cuda.is_available():
            cases["Whole completion with Depth Anything, compile=True"] = (_whole, folder, size, points, True)
        for label, timing in zip(cases, measure(*cases.values()), strict=True):
            yield row(label, None, timing)


def example(size: Size, points: int) -> tuple[np.ndarray, np.ndarray]:
    """A uint8 (H, W, 3) photo and its (H, W) sparse depth in metres, with about ``points`` points."""
    height, width = size
    scene = render_scene(SCENE_SEED, "room", FRAMES["NYU"].size)
    photo = cv2.resize(scene.image, (width, height))
    depth = cv2.resize(scene.layers[0], (width, height), interpolation=cv2.INTER_NEAREST)
    measured = np.random.default_rng(0).random(size) < points / depth.size
    return photo, np.where(measured, depth, 0)


def _save_depth_anything(folder: str) -> Work:
    """Random weights time as real ones do, and need no download."""
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    return lambda: DepthAnythingForDepthEstimation(DepthAnythingConfig()).save_pretrained(folder)


def _prior(name: str, size: Size) -> Work:
    prior = make_prior(name)
    photo, _ = example(size, points=1)
    return lambda: prior.of_photo(photo)


def _refiner(size: Size, points: int) -> Work:
    completer = Completer("compact")
    photo, depth = example(size, points)
    image = torch.from_numpy(photo).permute(2, 0, 1)[None].to(completer.device)
    prior = image[:, :1] / 255  # any map takes as long as a real prior
    sparse = torch.from_numpy(depth)[None, None].to(completer.device)

    @torch.no_grad()
    def refine() -> float:
        return completer.refiner(image, prior, sparse).depth.sum().item()

    return refine


def _whole(prior: str, size: Size, points: int, compile: bool = False) -> Work:
    completer = Completer(prior, compile=compile)
    photo, sparse = example(size, points)
    return lambda: completer(photo, sparse).depth
