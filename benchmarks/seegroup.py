"""SeeGroup's inference and training step against the authors' code, on the same random weights."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.harness import Case, Timing, Work, measure, row
from depthsuite.export.safetensors import export_safetensors
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.layered.losses import LayeredLoss
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.nn.dinov2 import LAYOUTS, EncoderSize
from depthsuite.nn.resizing import Size, imagenet_normalise, resize
from depthsuite.runtime.hardware import Precision, autocast, pick_device, pick_dtype
from depthsuite.runtime.specs import describe
from depthsuite.scenes import render_scene
from depthsuite.weights.checkpoints import Checkpoint, Header
from depthsuite.weights.sources import open_weights

PRECISIONS: tuple[Precision, ...] = ("auto", "float32")
SQUARE = (518, 518)
FULL_HD = (1080, 1920)
TASKS: dict[EncoderSize, list[tuple[str, Size]]] = {
    "small": [("inference", SQUARE), ("inference", FULL_HD), ("training step", SQUARE)],
    "large": [("inference", SQUARE), ("training step", SQUARE)],
}
PEER_ENCODERS = {"small": "vits", "base": "vitb", "large": "vitl"}
LEARNING_RATE = 1e-5
MAX_GRADIENT_NORM = 0.1
PRESENT_SCALE_BIAS = -2  # of the scale's output layer: low enough that every component counts as present


def rows(options: Namespace) -> Iterator[str]:
    encoders: list[EncoderSize] = ["small"] if options.quick else list(TASKS)
    for encoder in encoders:
        with TemporaryDirectory() as folder:
            weights = Path(folder, "weights.pth" if options.peer else "weights.safetensors")
            # In a process of its own, so that this one never holds a model.
            measure((_save_weights, options.peer, encoder, weights), warm=False)
            for task, size in TASKS[encoder]:
                yield from _task_rows(options.peer, encoder, weights, task, size)


def _task_rows(checkout: Path | None, encoder: EncoderSize, weights: Path, task: str, size: Size) -> Iterator[str]:
    """A row for each of ``PRECISIONS``."""
    peer_case = (_theirs, checkout, encoder, weights, task, size) if checkout else None
    setup = _infer if task == "inference" else _train
    our_cases: list[Case] = [(setup, weights, size, precision) for precision in PRECISIONS]
    if encoder == "large" and task == "training step":
        # Three ViT-L trainers at once would need 35 GB, so those run one after another.
        peer, *timings = [measure(case)[0] for case in (peer_case, *our_cases)]
    else:
        peer, *timings = measure(peer_case, *our_cases)
    height, width = size
    for precision, ours in zip(PRECISIONS, timings, strict=True):
        check = _difference(peer, ours) if peer else ""
        yield row(f"SeeGroup {encoder} {task}, {width}x{height}, {precision}", peer, ours, check)


def _difference(peer: Timing, ours: Timing) -> str:
    relative = np.mean(abs(ours.output / peer.output - 1))
    return f"{relative:.0e} mean relative difference"


def _example(size: Size) -> tuple[torch.Tensor, torch.Tensor]:
    """A uint8 (1, 3, H, W) photo of that size, and its (1, 4, 518, 518) true layers."""
    scene = render_scene(seed=7, kind="glass_room", size=SQUARE)
    image = resize(torch.from_numpy(scene.image).permute(2, 0, 1)[None], size).byte()
    layers = torch.from_numpy(scene.nearest_layers())[None]
    return image.to(pick_device()), layers.to(pick_device())


def _save_weights(checkout: Path | None, encoder: EncoderSize, path: Path) -> Work:
    torch.manual_seed(0)
    if not checkout:
        network = SeeGroupNetwork(encoder)
        checkpoint = Checkpoint(path, network.state_dict(), Header(describe(network)))
        return lambda: export_safetensors(checkpoint, path)
    model, _ = _build_theirs(checkout, encoder)
    # Every component present: otherwise their loss has a fault that ours leaves out, and the two differ.
    model.multi_depth_module.depth_head.scratch.output_conv3[2].bias.data.fill_(PRESENT_SCALE_BIAS)
    return lambda: torch.save(model.state_dict(), path)


def _training_step(model: torch.nn.Module, loss: Work, fused: bool | None) -> Work:
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=fused)

    def step() -> float:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        return value.item()

    return step


def _infer(weights: Path, size: Size, precision: Precision) -> Work:
    """Up to the components, where the authors' inference stops."""
    estimator = LayerEstimator(weights, precision=precision)
    image, _ = _example(size)

    def infer() -> np.ndarray:
        with torch.inference_mode(), autocast(estimator.device, estimator.relative.dtype):
            return estimator.network.components(image).depth.cpu().numpy()

    return infer


def _train(weights: Path, size: Size, precision: Precision) -> Work:
    network = open_weights(weights).build(SeeGroupNetwork).to(pick_device()).train()
    image, layers = _example(size)

    def loss() -> torch.Tensor:
        with autocast(image.device, pick_dtype(image.device, precision)):
            components = network(image)
        return LayeredLoss()(components, layers)["total"]

    return _training_step(network, loss, fused=True)


def peer_module(checkout: Path, name: str) -> Any:
    """Import a module with the authors' checkout first on the path."""
    sys.path.insert(0, str(checkout))
    return import_module(name)


def _build_theirs(checkout: Path, encoder: EncoderSize) -> tuple[Any, Any]:
    """The authors' model and loss, from their own config."""
    config = peer_module(checkout, "mmengine").Config.fromfile(str(checkout / "config" / "train.py")).to_dict()
    # Importing these registers their classes with mmengine.
    peer_module(checkout, "model")
    peer_module(checkout, "loss")
    settings = config["seegroup_model"] | {"encoder": PEER_ENCODERS[encoder]}
    layout = LAYOUTS[encoder]
    widths = {"in_channels": layout.width, "features": layout.shared_width, "out_channels": layout.stage_widths}
    settings["multi_depth_module"]["depth_head_module"] |= widths
    build = peer_module(checkout, "mmengine.registry").MODELS.build
    return build(settings), build(config["criterion"])


def _theirs(checkout: Path, encoder: EncoderSize, weights: Path, task: str, size: Size) -> Work:
    model, criterion = _build_theirs(checkout, encoder)
    model.load_state_dict(torch.load(weights, weights_only=True))
    model.to(pick_device())
    image, layers = _example(size)
    inputs = {"image": imagenet_normalise(image).contiguous(), "depth": layers, "valid_mask": layers > 0}
    if task == "inference":
        return lambda: model.eval().forward_unscale(inputs)["depth"].cpu().numpy()
    return _training_step(model, lambda: criterion(inputs, model(inputs))["total"], fused=None)
