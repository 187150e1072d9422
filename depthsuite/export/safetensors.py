"""Small weight files, without the optimiser's state or the run's paths."""

import json
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from depthsuite.files.atomic import write_bytes
from depthsuite.runtime.specs import build
from depthsuite.weights.checkpoints import HEADER_KEY, MODULE_PREFIX, Checkpoint
from depthsuite.weights.network import Network
from depthsuite.weights.tensors import Weights


def export_safetensors(checkpoint: Checkpoint, target: Path) -> None:
    """Write the network's trained parameters as float16, and every other tensor as it is."""
    network = checkpoint.build(Network)
    state = network.state_dict()
    left_out = _still_as_fetched(state, checkpoint) if network.fetched_modules() else []
    trained = {name for name, value in network.named_parameters(remove_duplicate=False) if value.requires_grad}
    tensors = {name: _halved(value) if name in trained else value for name, value in state.items()}
    tensors |= {MODULE_PREFIX + name: value for name, value in checkpoint.module_weights.items()}
    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    tensors = {
        name: value.clone(memory_format=torch.contiguous_format)
        for name, value in tensors.items()
        if name not in left_out
    }
    header = replace(checkpoint.header, config=_module_only(checkpoint), left_out=left_out)
    write_bytes(target, safetensors.torch.save(tensors, {HEADER_KEY: json.dumps(header.plain())}))


def _still_as_fetched(state: Weights, checkpoint: Checkpoint) -> list[str]:
    fresh = build(checkpoint.header.network or {}, Network)
    prefixes = tuple(f"{name}." for name in fresh.fetched_modules())
    fetched = {name: value for name, value in fresh.state_dict().items() if name.startswith(prefixes)}
    return [name for name, value in fetched.items() if torch.equal(value, state[name])]


def _halved(value: Tensor) -> Tensor:
    if not value.is_floating_point():
        return value
    half = value.half()
    return half if half.isfinite().all() else value


def _module_only(checkpoint: Checkpoint) -> dict:
    """The config of the LightningModule, less the path of the weights that it started from."""
    model = checkpoint.header.config.get("model")
    if model is None:
        return {}
    arguments = {name: value for name, value in model.get("init_args", {}).items() if name != "weights"}
    return {"model": {**model, "init_args": arguments}}
