"""Weights on disk: Lightning checkpoints, and the safetensors files exported from them.

Both carry a header of plain data: the format's version, the network's class name and constructor
settings, and the run's config.
"""

import json
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_bytes

CHECKPOINT_FORMAT = 1
HEADER_KEY = "depthsuite"
SHIPPED = Path(__file__).with_name("weights")

Weights = dict[str, Tensor]


class Network(nn.Module):
    """A module that can be rebuilt from ``settings``, its constructor's plain arguments."""

    # True skips the random start of weights that are about to be loaded. All state must be in the state dict.
    builds_empty: ClassVar[bool] = False

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def header(self) -> dict[str, Any]:
        return {
            "format": CHECKPOINT_FORMAT,
            "network": type(self).__name__,
            "settings": self.settings,
            "frozen": [name for name, value in self.named_parameters() if not value.requires_grad],
        }


AnyNetwork = TypeVar("AnyNetwork", bound=Network)


@dataclass(frozen=True)
class Checkpoint:
    """A network's weights. ``header`` is empty for a file that another project wrote."""

    path: Path
    weights: Weights
    header: dict[str, Any]

    def build(self, *accepted: type[AnyNetwork]) -> AnyNetwork:
        """Rebuild the network. Only ``accepted`` classes are made, whatever the file names."""
        classes = {cls.__name__: cls for cls in accepted}
        found = self.header.get("network", "weights that depthsuite did not write")
        if found not in classes:
            raise InputError(
                f"{self.path} holds {found}; expected {' or '.join(classes)}. Give a checkpoint of this method."
            )
        with torch.device("meta") if classes[found].builds_empty else nullcontext():
            network = classes[found](**self.header["settings"])
        self.load_into(network)
        return network.eval()

    def load_into(self, network: Network) -> None:
        """An export leaves frozen weights out, since the constructor has fetched them."""
        frozen = {name: p for name, p in network.named_parameters() if not p.requires_grad}
        load_exactly(network, frozen | self.weights, self.path)

    def export(self, target: Path) -> None:
        """Write the trained weights as float16 safetensors."""
        frozen = set(self.header["frozen"])
        trained = {k: v.half().contiguous() for k, v in self.weights.items() if k not in frozen}
        header = {key: self.header.get(key) for key in ("format", "network", "settings", "frozen", "prior")}
        write_bytes(target, safetensors.torch.save(trained, {HEADER_KEY: json.dumps(header)}))


def locate_weights(source: str | Path) -> Path:
    """A path, or the name of weights that ship in the package."""
    shipped = SHIPPED / f"{source}.safetensors"
    if isinstance(source, str) and source.isidentifier() and shipped.is_file():
        return shipped
    path = Path(source).expanduser()
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in SHIPPED.glob("*.safetensors")))
        raise InputError(f"{source} is not a file. Give a checkpoint's path, or one of: {names}.")
    return path


def read_checkpoint(path: str | Path) -> Checkpoint:
    """Read a .safetensors, .ckpt or .pth file, without running any code that it holds."""
    path = Path(path)
    with reading(path, "a checkpoint of tensors and plain data"):
        if path.suffix == ".safetensors":
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads((file.metadata() or {}).get(HEADER_KEY, "{}"))
            weights = safetensors.torch.load_file(path)
        else:
            content = torch.load(path, map_location="cpu", weights_only=True)
            header = content.get(HEADER_KEY, {})
            stored = content.get("state_dict", content.get("model", content))
            weights = rename(stored, [(r"^(module|network)\.", "")])
    if header.get("format", 0) > CHECKPOINT_FORMAT:
        raise InputError(
            f"{path} has format {header['format']}; this version reads up to {CHECKPOINT_FORMAT}. Upgrade depthsuite."
        )
    return Checkpoint(path, weights, header)


def read_tensors(path: str | Path) -> Weights:
    return read_checkpoint(path).weights


def rename(weights: Weights, rules: Sequence[tuple[str, str]]) -> Weights:
    """Apply every (pattern, replacement) in turn to each name."""
    renamed = {}
    for name, value in weights.items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    return renamed


def load_exactly(module: nn.Module, weights: Weights, origin: str | Path) -> None:
    """Load ``weights``, or say which tensors are missing, unexpected or misshapen."""
    wanted = module.state_dict()
    faults = {
        "missing": [name for name in wanted if name not in weights],
        "unexpected": [name for name in weights if name not in wanted],
        "of the wrong shape": [
            name
            for name, value in weights.items()
            if name in wanted and getattr(value, "shape", None) != wanted[name].shape
        ],
    }
    found = [f"{len(names)} {fault} ({', '.join(names[:3])})" for fault, names in faults.items() if names]
    if found:
        raise InputError(
            f"The tensors in {origin} do not fit {type(module).__name__}: {'; '.join(found)}. "
            "Give a checkpoint of this model."
        )
    empty = any(value.is_meta for value in wanted.values())
    if empty:  # the module adopts the tensors, so they must already have its type and layout
        weights = {name: value.to(wanted[name].dtype, memory_format=_layout(value)) for name, value in weights.items()}
    module.load_state_dict(weights, assign=empty)


def _layout(value: Tensor) -> torch.memory_format:
    return torch.channels_last if value.ndim == 4 else torch.preserve_format
