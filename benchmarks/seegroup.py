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

from benchmarks.harness import Work, measure, row
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.layered.losses import LayeredLoss
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.nn.dinov2 import LAYOUTS, EncoderSize
from depthsuite.nn.resizing import Size, imagenet_normalise, resize
from depthsuite.runtime.hardware import Precision, autocast, pick_device, pick_dtype
from depthsuite.scenes import render_scene
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.sources import open_weights

PRECISIONS: tuple[Precision, ...] = ("auto", "float32")
SQUARE, FULL_HD = (518, 518), (1080, 1920)
TASKS: dict[EncoderSize, list[tuple[str, Size]]] = {
    "small": [("inference", SQUARE), ("inference", FULL_HD), ("training step", SQUARE)],
    "large": [("inference", SQUARE), ("training step", SQUARE)],
}


def rows(options: Namespace) -> Iterator[str]:
    for encoder in list(TASKS)[: 1 if options.quick else None]:
        with TemporaryDirectory() as folder:
            weights = Path(folder, "weights.pth" if options.peer else "weights.safetensors")
            measure((_save_weights, options.peer, encoder, weights), warm=False)
            for task, size in TASKS[encoder]:
                theirs = options.peer and (_theirs, options.peer, encoder, weights, task, size)
                cases = [theirs, *((_infer if task == "inference" else _train, weights, size, p) for p in PRECISIONS)]
                # Three ViT-L trainers at once would need 35 GB, so those run one after another.
                apart = (encoder, task) == ("large", "training step")
                peer, *timings = [measure(case)[0] for case in cases] if apart else measure(*cases)
                for precision, ours in zip(PRECISIONS, timings, strict=True):
                    gap = f"{np.mean(abs(ours.output / peer.output - 1)):.0e} mean relative difference" if peer else ""
                    yield row(f"SeeGroup {encoder} {task}, {size[1]}x{size[0]}, {precision}", peer, ours, gap)


def _example(size: Size) -> tuple[torch.Tensor, torch.Tensor]:
    scene = render_scene(7, "glass_room", SQUARE)
    image = resize(torch.from_numpy(scene.image).permute(2, 0, 1)[None], size).byte()
    return image.to(pick_device()), torch.from_numpy(scene.nearest_layers())[None].to(pick_device())


def _save_weights(checkout: Path | None, encoder: EncoderSize, path: Path) -> Work:
    torch.manual_seed(0)
    if not checkout:
        network = SeeGroupNetwork(encoder)
        return lambda: Checkpoint(path, network.state_dict(), network.header()).export(path)
    model, _ = _build_theirs(checkout, encoder)
    # Every component present: otherwise their loss has a fault that ours leaves out, and the two differ.
    model.multi_depth_module.depth_head.scratch.output_conv3[2].bias.data.fill_(-2)
    return lambda: torch.save(model.state_dict(), path)


def _stepper(model: torch.nn.Module, loss: Work, fused: bool | None) -> Work:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=fused)

    def step() -> float:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        return value.item()

    return step


def _infer(weights: Path, size: Size, precision: Precision) -> Work:
    """Up to the components, where the authors' inference stops."""
    estimator, (image, _) = LayerEstimator(weights, precision=precision), _example(size)

    def infer() -> np.ndarray:
        with torch.inference_mode(), autocast(estimator.device, estimator.dtype):
            return estimator.network.components(image).depth.cpu().numpy()

    return infer


def _train(weights: Path, size: Size, precision: Precision) -> Work:
    network = open_weights(weights).build(SeeGroupNetwork).to(pick_device()).train()
    image, layers = _example(size)

    def loss() -> torch.Tensor:
        with autocast(image.device, pick_dtype(image.device, precision)):
            components = network(image)
        return LayeredLoss()(components, layers)["total"]

    return _stepper(network, loss, fused=True)


def peer_module(checkout: Path, name: str) -> Any:
    sys.path.insert(0, str(checkout))
    return import_module(name)


def _build_theirs(checkout: Path, encoder: EncoderSize) -> tuple[Any, Any]:
    """The authors' model and loss, from their own config."""
    config = peer_module(checkout, "mmengine").Config.fromfile(str(checkout / "config" / "train.py")).to_dict()
    peer_module(checkout, "model"), peer_module(checkout, "loss")
    settings, layout = config["seegroup_model"] | {"encoder": f"vit{encoder[0]}"}, LAYOUTS[encoder]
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
    return _stepper(model, lambda: criterion(inputs, model(inputs))["total"], fused=None)
