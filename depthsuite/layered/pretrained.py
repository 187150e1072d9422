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

LEVELS = 4  # of the DPT pyramid. The authors count them from 1, and we from 0.

Renames = list[tuple[str, str]]  # regular expressions and their replacements, applied in order


def _authors_to_ours() -> Renames:
    """For the head, in the files of SeeGroup's and Depth Anything V2's authors."""
    renames = [
        (r"^(multi_depth_module\.)?depth_head\.", "heads.0."),
        (r"^heads\.0\.r_projects", "remapper.project"),
        (r"^heads\.0\.r_resize_layers", "remapper.resize"),
        (r"\.projects\.", ".decompose.project."),
        (r"\.resize_layers\.", ".decompose.resize."),
        (r"scratch\.output_conv1", "halve"),
    ]
    for ours in range(LEVELS):
        theirs = ours + 1
        renames += [
            (rf"^heads\.0\.r_scratch\.layer{theirs}_rn", f"remapper.unshare.{ours}"),
            (rf"scratch\.layer{theirs}_rn", f"decompose.share.{ours}"),
            (rf"scratch\.refinenet{theirs}\.resConfUnit1", f"fusion.lateral.{ours}"),
            (rf"scratch\.refinenet{theirs}\.resConfUnit2", f"fusion.refine.{ours}"),
            (rf"scratch\.refinenet{theirs}\.out_conv", f"fusion.mix.{ours}"),
        ]
    return renames


def _transformers_to_authors() -> Renames:
    """Depth Anything V2 as transformers saves it, back to the names of its authors' files."""
    renames = [
        (r"^backbone\.", "pretrained."),
        (r"^neck\.reassemble_stage\.layers\.(\d)\.projection", r"depth_head.projects.\1"),
        (r"^neck\.reassemble_stage\.layers\.(\d)\.resize", r"depth_head.resize_layers.\1"),
    ]
    for index in range(LEVELS):
        renames += [
            (rf"^neck\.convs\.{index}", f"depth_head.scratch.layer{index + 1}_rn"),
            # transformers lists the fusion blocks from coarse to fine.
            (rf"^neck\.fusion_stage\.layers\.{index}", f"depth_head.scratch.refinenet{LEVELS - index}"),
        ]
    renames += [
        (r"(refinenet\d)\.projection", r"\1.out_conv"),
        (r"residual_layer(\d)\.convolution", r"resConfUnit\1.conv"),
        (r"^head\.conv1", "depth_head.scratch.output_conv1"),
        (r"^head\.conv2", "depth_head.scratch.output_conv2.0"),
        (r"^head\.conv3", "depth_head.scratch.output_conv2.2"),
    ]
    return renames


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
    """Load DINOv2, or Depth Anything V2 with its head. The remapper and the scale's head stay random.

    Args:
        source: A hub id, ``owner/repository/file.pth`` on the hub, a folder or a file.
    """
    repository = source
    filename = "model.safetensors"
    if source.endswith(".pth") and not Path(source).exists():
        repository, _, filename = source.rpartition("/")
    path = model_file(
        repository, filename, "To start from DINOv2 instead, use --model.pretrained facebook/dinov2-large."
    )
    stored = rename(read_tensors(path), _transformers_to_authors())
    has_head = any(name.startswith("depth_head.") for name in stored)
    if has_head:
        load_exactly(network, _fill_network(network, _our_names(stored)), path)
    else:
        load_exactly(network.backbone, original_names(stored), path)


def _fill_network(network: SeeGroupNetwork, pretrained: Weights) -> Weights:
    """Depth Anything V2's weights, with its head copied to each of ours, and the network's own for the rest."""
    initial = network.state_dict()
    weights = {name: value for name, value in initial.items() if name.startswith("remapper.")}
    for name, value in pretrained.items():
        if not name.startswith("heads.0."):
            weights[name] = value
            continue
        for head in range(len(network.heads)):
            head_name = name.replace("heads.0.", f"heads.{head}.")
            if ".hidden." in name or ".output." in name:
                # Depth comes first among the output heads; the others keep their random start.
                weights[head_name] = torch.cat([value, initial[head_name][len(value) :]])
            else:
                weights[head_name] = value
    return weights


def _our_names(theirs: Weights) -> Weights:
    """A state dict in the authors' names, as ``SeeGroupNetwork`` names and arranges it."""
    encoder: Weights = {}
    head: Weights = {}
    for name, value in theirs.items():
        if name.startswith("pretrained."):
            encoder[name.removeprefix("pretrained.")] = value
        else:
            head[name] = value
    head = rename(head, _authors_to_ours())

    for kind in ("weight", "bias"):
        # The coarsest fusion block has no incoming path, so its first unit is never run.
        for conv in ("conv1", "conv2"):
            head.pop(f"heads.0.fusion.lateral.3.{conv}.{kind}", None)
        # They have one Sequential for depth and one for scale, where we have both side by side.
        for our_layer, position in {"hidden": 0, "output": 2}.items():
            depth_name = f"heads.0.scratch.output_conv2.{position}.{kind}"
            scale_name = f"heads.0.scratch.output_conv3.{position}.{kind}"
            parts = [head.pop(name) for name in (depth_name, scale_name) if name in head]
            if parts:
                head[f"heads.0.{our_layer}.{kind}"] = torch.cat(parts)
    return head | {f"backbone.{name}": value for name, value in original_names(encoder).items()}
