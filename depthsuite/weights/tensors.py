"""State dicts: renaming them, and loading them strictly."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from depthsuite.errors import InputError
from depthsuite.runtime.digests import fingerprint

Weights = dict[str, Tensor]


def rename(weights: Weights, rules: Sequence[tuple[str, str]]) -> Weights:
    """Apply every (pattern, replacement) in turn to each name."""
    renamed = {}
    for name, value in weights.items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    return renamed


def with_prefix(weights: Mapping[str, Tensor], prefix: str) -> Weights:
    """The tensors whose names start with ``prefix``, under the rest of their names."""
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def not_finite(weights: Mapping[str, Tensor]) -> list[str]:
    """The names of the tensors that hold a NaN or an infinity."""
    floats = {
        name: value.detach()
        for name, value in weights.items()
        if isinstance(value, Tensor) and value.is_floating_point() and value.numel() and not value.is_meta
    }
    # The extremes take one pass and no copy, and a NaN anywhere reaches them.
    return [name for name, value in floats.items() if not all(map(math.isfinite, value.aminmax()))]


def weights_digest(weights: Mapping[str, Tensor]) -> str:
    """A hash of the tensors' names and values."""
    tensors = {name: value for name, value in sorted(weights.items()) if isinstance(value, Tensor)}
    return fingerprint(
        [
            (name, fingerprint(value.detach().flatten().cpu().view(torch.uint8).numpy()))
            for name, value in tensors.items()
        ]
    )


def load_exactly(module: nn.Module, weights: Weights, origin: str | Path) -> None:
    """Load ``weights``, or say which tensors are missing, unexpected or misshapen."""
    wanted = module.state_dict()
    shared = [name for name in weights if isinstance(wanted.get(name), Tensor)]
    faults = {
        "missing": [name for name in wanted if name not in weights],
        "unexpected": [name for name in weights if name not in wanted],
        "of the wrong shape": [name for name in shared if getattr(weights[name], "shape", None) != wanted[name].shape],
    }
    found = [f"{len(names)} {fault} ({', '.join(names[:3])})" for fault, names in faults.items() if names]
    if found:
        raise InputError(
            f"The tensors in {origin} do not fit {type(module).__name__}: {'; '.join(found)}. "
            "Give a checkpoint of this model."
        )
    built_empty = any(wanted[name].is_meta for name in shared)
    if built_empty:  # the module adopts the tensors, so they must already have its type and layout
        weights = {name: value.to(wanted[name].dtype, memory_format=_layout(value)) for name, value in weights.items()}
    module.load_state_dict(weights, assign=built_empty)


def _layout(value: Tensor) -> torch.memory_format:
    return torch.channels_last if value.ndim == 4 else torch.preserve_format
