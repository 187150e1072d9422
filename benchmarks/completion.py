"""Completion beside the forward pass of Depth Anything V2 Small's architecture, and its scaling."""

from argparse import Namespace
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch

from benchmarks.harness import Work, measure, row
from depthsuite.completion.completer import Completer
from depthsuite.priors import make_prior
from depthsuite.scenes import render_scene

Size = tuple[int, int]
FRAMES = {"NYU": ((228, 304), 500), "KITTI": ((352, 1216), 20_000)}


def rows(options: Namespace) -> Iterator[str]:
    size, points = FRAMES["NYU"]
    with TemporaryDirectory() as folder:
        measure((_save_depth_anything, folder), warm=False)
        for name, frame in FRAMES.items():
            prior, refiner = measure((_prior, folder, frame[0]), (_refiner, *frame))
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
    """A photo and its sparse depth in metres."""
    scene = render_scene(10**9, "room", (228, 304))
    depth = cv2.resize(scene.layers[0], size[::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.resize(scene.image, size[::-1]), depth * (np.random.default_rng(0).random(size) < points / depth.size)


def _save_depth_anything(folder: str) -> Work:
    """Random weights time as real ones do, and need no download."""
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    return lambda: DepthAnythingForDepthEstimation(DepthAnythingConfig()).save_pretrained(folder)


def _prior(name: str, size: Size) -> Work:
    prior, photo = make_prior(name), example(size, 1)[0]
    return lambda: prior.of_photo(photo)


def _refiner(size: Size, points: int) -> Work:
    completer, (photo, sparse) = Completer("compact"), example(size, points)
    image = torch.from_numpy(photo).permute(2, 0, 1)[None].to(completer.device)
    inputs = image, image[:, :1] / 255, torch.from_numpy(sparse)[None, None].to(completer.device)
    return torch.no_grad()(lambda: completer.refiner(*inputs).depth.sum().item())


def _whole(prior: str, size: Size, points: int, compile: bool = False) -> Work:
    completer, inputs = Completer(prior, compile=compile), example(size, points)
    return lambda: completer(*inputs).depth
