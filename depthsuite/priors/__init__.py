"""Monocular priors, by name."""

import re
from pathlib import Path

import torch

from depthsuite.priors.base import Prior
from depthsuite.priors.compact import CompactPrior
from depthsuite.priors.maps import DepthMaps, DisparityMaps
from depthsuite.priors.metric3d import Metric3dPrior
from depthsuite.priors.pretrained import TransformersPrior
from depthsuite.priors.unidepth import UniDepthPrior
from depthsuite.runtime.classes import find_subclass
from depthsuite.runtime.hardware import Precision
from depthsuite.runtime.specs import Spec, build

__all__ = [
    "DEFAULT_PRIOR",
    "CompactPrior",
    "DepthMaps",
    "DisparityMaps",
    "Metric3dPrior",
    "Prior",
    "TransformersPrior",
    "UniDepthPrior",
    "make_prior",
]

DEFAULT_PRIOR = "compact"

ALIASES = {
    "depth-anything-v2": "depth-anything/Depth-Anything-V2-Small-hf",
    "depth-anything-v1": "LiheYoung/depth-anything-small-hf",
    "zoedepth": "Intel/zoedepth-nyu-kitti",
    "compact": "compact:compact_prior",
    "metric3d": "metric3d:onnx-community/metric3d-vit-small",
    "unidepth": "unidepth:lpiccinelli/unidepth-v2-vits14",
}
FAMILIES: dict[str, type[Prior]] = {
    "compact": CompactPrior,
    "metric3d": Metric3dPrior,
    "unidepth": UniDepthPrior,
    "depth": DepthMaps,
    "disparity": DisparityMaps,
}
_IMPORT_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")


def make_prior(
    prior: str | Spec | Prior, device: str | torch.device | None = None, precision: Precision | None = None
) -> Prior:
    """A prior on ``device``.

    Args:
        prior: An alias; ``FAMILY:SOURCE``; a subclass's import path, with or without ``:SOURCE``; a
            transformers model's hub id or folder; or a prior itself, or its spec.
    """
    if isinstance(prior, dict):
        prior = build(prior, Prior)
    elif isinstance(prior, str):
        prior = _from_name(ALIASES.get(prior, prior))
    return prior.to(device, precision)


def _from_name(name: str) -> Prior:
    family, _, source = name.partition(":")
    if source and family in FAMILIES:
        return FAMILIES[family](source)
    if _IMPORT_PATH.fullmatch(family) and not Path(name).exists():
        cls = find_subclass(family, Prior)
        return cls(source) if source else cls()
    return TransformersPrior(name)
