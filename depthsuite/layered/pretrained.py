"""Other projects' checkpoints under our names: the SeeGroup authors', and Depth Anything V2's."""

from pathlib import Path

import torch

from depthsuite.errors import InputError
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.nn.dinov2 import LAYOUTS, original_names
from depthsuite.runtime.classes import import_path
from depthsuite.weights.checkpoints import Checkpoint, Header, read_tensors
from depthsuite.weights.hub import model_file
from depthsuite.weights.tensors import Weights, load_exactly, rename

_LEVELS = [(str(number), str(number - 1)) for number in range(1, 5)]
_HEAD_NAMES = [
    (r"^(multi_depth_module\.)?depth_head\.", "heads.0."),
    (r"^heads\.0\.r_projects", "remapper.project"),
    (r"^heads\.0\.r_resize_layers", "remapper.resize"),
    *((rf"^heads\.0\.r_scratch\.layer{theirs}_rn", f"remapper.unshare.{ours}") for theirs, ours in _LEVELS),
    (r"\.projects\.", ".decompose.project."),
    (r"\.resize_layers\.", ".decompose.resize."),
    *((rf"scratch\.layer{theirs}_rn", f"decompose.share.{ours}") for theirs, ours in _LEVELS),
    *(
        (rf"scratch\.refinenet{theirs}\.{part}", f"fusion.{name}.{ours}")
        for theirs, ours in _LEVELS
        for part, name in (("resConfUnit1", "lateral"), ("resConfUnit2", "refine"), ("out_conv", "mix"))
    ),
    (r"scratch\.output_conv1", "halve"),
]
# Depth Anything V2 as transformers saves it, back to the names of its authors' files.
_FROM_TRANSFORMERS = [
    (r"^backbone\.", "pretrained."),
    (r"^neck\.reassemble_stage\.layers\.(\d)\.projection", r"depth_head.projects.\1"),
    (r"^neck\.reassemble_stage\.layers\.(\d)\.resize", r"depth_head.resize_layers.\1"),
    *((rf"^neck\.convs\.{i}", f"depth_head.scratch.layer{i + 1}_rn") for i in range(4)),
    *((rf"^neck\.fusion_stage\.layers\.{i}", f"depth_head.scratch.refinenet{4 - i}") for i in range(4)),
    (r"(refinenet\d)\.projection", r"\1.out_conv"),
    (r"residual_layer(\d)\.convolution", r"resConfUnit\1.conv"),
    (r"^head\.conv1", "depth_head.scratch.output_conv1"),
    (r"^head\.conv2", "depth_head.scratch.output_conv2.0"),
    (r"^head\.conv3", "depth_head.scratch.output_conv2.2"),
]


def from_authors(checkpoint: Checkpoint) -> Checkpoint:
    """The authors' checkpoint, with the encoder's size worked out from its tensors."""
    weights = _our_names(checkpoint.weights)
    width = weights["backbone.cls_token"].shape[-1]
    sizes = [size for size, layout in LAYOUTS.items() if layout.width == width]
    if not sizes:
        raise InputError(f"{checkpoint.path} has an encoder {width} wide; expected DINOv2 S, B or L.")
    network = {"class_path": import_path(SeeGroupNetwork), "init_args": {"encoder": sizes[0]}}
    return Checkpoint(checkpoint.path, weights, Header(network))


def start_from(network: SeeGroupNetwork, source: str) -> None:
    """Load DINOv2, or Depth Anything V2 with its head. The remapper and the scale stay fresh.

    Args:
        source: A hub id, ``owner/repository/file.pth`` on the hub, a folder or a file.
    """
    repository, filename = source, "model.safetensors"
    if source.endswith(".pth") and not Path(source).exists():
        repository, _, filename = source.rpartition("/")
    path = model_file(
        repository, filename, "To start from DINOv2 instead, use --model.pretrained facebook/dinov2-large."
    )
    stored = rename(read_tensors(path), _FROM_TRANSFORMERS)
    if not any(name.startswith("depth_head.") for name in stored):
        load_exactly(network.backbone, original_names(stored), path)
        return
    fresh, weights = network.state_dict(), _our_names(stored)
    for name in [name for name in weights if name.startswith("heads.0.")]:
        trained = weights.pop(name)
        for head in range(len(network.heads)):
            own = name.replace("heads.0.", f"heads.{head}.")
            # Depth comes first among the output heads; the others keep their random start.
            partial = ".hidden." in own or ".output." in own
            weights[own] = torch.cat([trained, fresh[own][len(trained) :]]) if partial else trained
    remapper = {name: value for name, value in fresh.items() if name.startswith("remapper.")}
    load_exactly(network, remapper | weights, path)


def _our_names(theirs: Weights) -> Weights:
    encoder = {k.removeprefix("pretrained."): v for k, v in theirs.items() if k.startswith("pretrained.")}
    weights = rename({k: v for k, v in theirs.items() if not k.startswith("pretrained.")}, _HEAD_NAMES)
    for kind in ("weight", "bias"):
        # The coarsest fusion block has no incoming path, so its first unit is never run.
        for conv in ("conv1", "conv2"):
            weights.pop(f"heads.0.fusion.lateral.3.{conv}.{kind}", None)
        for layer, ours in ((0, "hidden"), (2, "output")):
            names = [f"heads.0.scratch.output_conv{head}.{layer}.{kind}" for head in (2, 3)]
            if parts := [weights.pop(name) for name in names if name in weights]:
                weights[f"heads.0.{ours}.{kind}"] = torch.cat(parts)
    return weights | {f"backbone.{name}": value for name, value in original_names(encoder).items()}
