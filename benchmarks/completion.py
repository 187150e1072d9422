"""Completion beside the forward pass of Depth Anything V2 Small's architecture, and its scaling."""

from argparse import Namespace
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch

from benchmarks.harness import Work, measure, row
from depthsuite.completion.completer import Completer
from depthsuite.completion.priors import make_prior
from depthsuite.scenes import render_scene

Size = tuple[int, int]
FRAMES = {"NYU": ((228, 304), 500), "KITTI": ((352, 1216), 20_000)}


def rows(options: Namespace) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        measure(_save_depth_anything, folder, warm=False)
        for name, (size, points) in FRAMES.items():
            yield row(
                f"Refiner at {name}'s size; peer is the prior's forward pass",
                measure(_prior, folder, size),
                measure(_refiner, size, points),
            )
        size, points = FRAMES["NYU"]
        yield row(
            "Whole completion, 304x228, Depth Anything V2 Small's architecture",
            None,
            measure(_whole, folder, size, points),
        )
        if torch.cuda.is_available():
            yield row("The same, with compile=True", None, measure(_whole, folder, size, points, True))
    yield row("Whole completion, 304x228, compact", None, measure(_whole, "compact", size, points))
    yield row("Refiner, ten times NYU's points", None, measure(_refiner, size, 10 * points))
    yield row("Refiner, ten times NYU's pixels", None, measure(_refiner, (720, 960), points))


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
