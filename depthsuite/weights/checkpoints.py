"""Weights on disk: Lightning checkpoints, and the safetensors files exported from them."""

import json
import pickle
import zipfile
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch

from depthsuite import migration
from depthsuite.errors import InputError, reading
from depthsuite.runtime.classes import find_subclass
from depthsuite.runtime.specs import Spec, build
from depthsuite.weights.network import Network
from depthsuite.weights.tensors import Weights, load_exactly, not_finite, rename, with_prefix

HEADER_KEY = "depthsuite"
NETWORK_PREFIX = "network."  # of the network's tensors in a LightningModule's state
MODULE_PREFIX = "module:"  # of the LightningModule's other tensors in an export

_EXPECTED = "a checkpoint of tensors and plain data"
AnyNetwork = TypeVar("AnyNetwork", bound=Network)


@dataclass(frozen=True)
class Header:
    """What a file says about its weights, as plain data. It is blank in a file that another project wrote.

    Attributes:
        network: The network's class and settings.
        prior: The prior that it was trained with; None if it had none, or the loader was not ours.
        segmenter: The same, for its segmenter.
        config: The ``model`` and ``data`` that trained it and, from the command line, the rest of the run's config.
        step: How many steps it was trained for.
        val_loss: The run's lowest validation loss so far, which in ``best.ckpt`` is that of these weights.
        left_out: The tensors that an export omits, since the network's constructor fetches them.
    """

    network: Spec | None = None
    prior: str | Spec | None = None
    segmenter: Spec | None = None
    config: dict[str, Any] = field(default_factory=dict)
    step: int | None = None
    val_loss: float | None = None
    left_out: list[str] = field(default_factory=list)
    format: int = migration.FORMAT

    def plain(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Checkpoint:
    """A file's tensors and its header.

    Attributes:
        weights: The network's tensors.
        module_weights: The LightningModule's others, such as the parameters of its loss.
    """

    path: Path
    weights: Weights
    header: Header = field(default_factory=Header)
    module_weights: Weights = field(default_factory=dict)

    def network_class(self, base: type[AnyNetwork]) -> type[AnyNetwork]:
        """The class that the file names, once it is known to be a ``base``."""
        if self.header.network is None:
            raise InputError(
                f"{self.path} holds weights that depthsuite did not write; expected a {base.__name__}. "
                "Give a checkpoint of this method."
            )
        cls = find_subclass(self.header.network["class_path"], Network)
        if not issubclass(cls, base):
            raise InputError(
                f"{self.path} holds {cls.__name__}; expected a {base.__name__}. Give a checkpoint of this method."
            )
        return cls

    def build(self, base: type[AnyNetwork]) -> AnyNetwork:
        """The trained network. Only a subclass of ``base`` is built, whatever the file names."""
        with torch.device("meta") if self.network_class(base).builds_empty else nullcontext():
            network = build(self.header.network or {}, base)
        self.load_into(network)
        return network.eval()

    def load_into(self, network: Network) -> None:
        # A buffer may hold infinities on purpose, as an attention mask does.
        parameters = {name: self.weights[name] for name, _ in network.named_parameters() if name in self.weights}
        if broken := not_finite(parameters):
            raise InputError(
                f"{self.path} holds NaN or infinite weights, such as {broken[0]}: its training diverged. "
                "Use an earlier checkpoint, or train again with a lower learning rate."
            )
        left_out = set(self.header.left_out)
        fetched = {name: value for name, value in network.state_dict().items() if name in left_out}
        load_exactly(network, network.reconcile(fetched | self.weights), self.path)


def read_checkpoint(path: str | Path) -> Checkpoint:
    """Read a .safetensors, .ckpt or .pth file, without running any code that it holds."""
    path = Path(path)
    if path.suffix == ".safetensors":
        return _read_export(path)
    content = read_torch_file(path)
    if HEADER_KEY not in content:
        stored = content.get("state_dict", content.get("model", content))
        return Checkpoint(path, rename(_in_memory(stored), [(r"^module\.", "")]))
    migration.upgrade_checkpoint(content, path)
    state = _in_memory(content["state_dict"])
    others = {name: value for name, value in state.items() if not name.startswith(NETWORK_PREFIX)}
    return Checkpoint(path, with_prefix(state, NETWORK_PREFIX), _header(content[HEADER_KEY], path), others)


def read_tensors(path: str | Path) -> Weights:
    return read_checkpoint(path).weights


def read_torch_file(path: Path) -> dict[str, Any]:
    """The whole of a file that ``torch.save`` wrote. Its tensors are read from disk only as they are used."""
    with reading(path, _EXPECTED, RuntimeError):
        try:
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        except pickle.UnpicklingError as error:
            raise InputError(
                f"{path} is not {_EXPECTED}: it is another kind of file, or holds Python objects, which could run "
                "code. Give a .ckpt or .safetensors file, or save a model's state_dict alone."
            ) from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds a {type(content).__name__}; expected {_EXPECTED}. Save a state_dict.")
    return content


def _in_memory(state: dict[str, Any]) -> Weights:
    """Copies, which stay as they are if the file is then overwritten."""
    return {name: value.clone() if isinstance(value, torch.Tensor) else value for name, value in state.items()}


def _read_export(path: Path) -> Checkpoint:
    with reading(path, _EXPECTED, safetensors.SafetensorError):
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads((file.metadata() or {}).get(HEADER_KEY, "null"))
        tensors = safetensors.torch.load_file(path)
    if stored is None:
        return Checkpoint(path, tensors)
    weights = {name: value for name, value in tensors.items() if not name.startswith(MODULE_PREFIX)}
    header = _header(migration.upgrade_header(stored, path), path)
    return Checkpoint(path, weights, header, with_prefix(tensors, MODULE_PREFIX))


def _header(stored: dict[str, Any], path: Path) -> Header:
    with reading(path, _EXPECTED, TypeError):
        return Header(**stored)
