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
from depthsuite.backbone import LAYOUTS, EncoderSize
from depthsuite.hardware import Precision, autocast, pick_device
from depthsuite.layers.losses import LayeredLoss
from depthsuite.layers.network import SeeGroupNetwork
from depthsuite.networks import open_weights
from depthsuite.resizing import imagenet_normalise
from depthsuite.scenes import render_scene

PRECISIONS: tuple[Precision, ...] = ("auto", "float32")


def rows(options: Namespace) -> Iterator[str]:
    encoders: list[EncoderSize] = ["small"] if options.quick else ["small", "large"]
    for encoder in encoders:
        with TemporaryDirectory() as folder:
            weights = Path(folder, "weights.pth") if options.peer else None
            tasks = [("inference", (518, 518)), ("training step", (518, 518))]
            for task, size in tasks + [("inference", (1080, 1920))] * (encoder == "small"):
                peer = measure(_theirs, options.peer, encoder, weights, task, size) if options.peer else None
                for precision in PRECISIONS:
                    ours = measure(_ours, encoder, weights, task, size, precision)
                    gap = f"{np.mean(abs(ours.output / peer.output - 1)):.0e} mean relative difference" if peer else ""
                    yield row(f"SeeGroup {encoder} {task}, {size[1]}x{size[0]}, {precision}", peer, ours, gap)


def _example(size: tuple[int, int]) -> tuple[torch.Tensor, torch.Tensor]:
    scene = render_scene(7, "glass_room", size)
    layers = np.pad(scene.layers[:4], ((0, max(4 - len(scene.layers), 0)), (0, 0), (0, 0)))
    image = torch.from_numpy(scene.image).permute(2, 0, 1)
    return image[None].to(pick_device()), torch.from_numpy(layers)[None].to(pick_device())


def _stepper(model: torch.nn.Module, loss: Work) -> Work:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)

    def step() -> float:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        return value.item()

    return step


def _ours(encoder: EncoderSize, weights: Path | None, task: str, size: tuple[int, int], precision: Precision) -> Work:
    network = open_weights(weights).build(SeeGroupNetwork) if weights else SeeGroupNetwork(encoder).eval()
    network.to(pick_device())
    image, layers = _example(size)

    def loss() -> torch.Tensor:
        with autocast(image.device, precision):
            components = network(image)
        return LayeredLoss()(components, layers)["total"]

    def infer() -> np.ndarray:
        with torch.inference_mode(), autocast(image.device, precision):
            return network.components(image).depth.cpu().numpy()

    return infer if task == "inference" else _stepper(network.train(), loss)


def peer_module(checkout: Path, name: str) -> Any:
    sys.path.insert(0, str(checkout))
    return import_module(name)


def _theirs(checkout: Path, encoder: EncoderSize, weights: Path, task: str, size: tuple[int, int]) -> Work:
    """The authors' model and loss, built from their own config."""
    config = peer_module(checkout, "mmengine").Config.fromfile(str(checkout / "config" / "train.py")).to_dict()
    peer_module(checkout, "model"), peer_module(checkout, "loss")
    settings, layout = config["seegroup_model"] | {"encoder": f"vit{encoder[0]}"}, LAYOUTS[encoder]
    widths = {"in_channels": layout.width, "features": layout.shared_width, "out_channels": layout.stage_widths}
    settings["multi_depth_module"]["depth_head_module"] |= widths
    torch.manual_seed(0)
    build = peer_module(checkout, "mmengine.registry").MODELS.build
    model, criterion = build(settings).to(pick_device()), build(config["criterion"])
    # Every component present: otherwise their loss has a fault that ours leaves out, and the two differ.
    model.multi_depth_module.depth_head.scratch.output_conv3[2].bias.data.fill_(-2)
    torch.save(model.state_dict(), weights)
    image, layers = _example(size)
    inputs = {"image": imagenet_normalise(image).contiguous(), "depth": layers, "valid_mask": layers > 0}
    if task == "inference":
        return lambda: model.eval().forward_unscale(inputs)["depth"].cpu().numpy()
    return _stepper(model, lambda: criterion(inputs, model(inputs))["total"])
