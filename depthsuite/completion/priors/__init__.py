"""Monocular priors, by name."""

from depthsuite.completion.priors.base import Prior
from depthsuite.completion.priors.compact import CompactPrior
from depthsuite.completion.priors.makers import Metric3dPrior, UniDepthPrior
from depthsuite.completion.priors.maps import MapPrior
from depthsuite.completion.priors.pretrained import TransformersPrior
from depthsuite.hardware import Precision

__all__ = ["DEFAULT_PRIOR", "Prior", "make_prior"]

DEFAULT_PRIOR = "depth-anything-v2"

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
    "depth": MapPrior,
    "disparity": MapPrior,
}


def make_prior(name: str, device: str | None = None, precision: Precision = "auto") -> Prior:
    """A prior from an alias, ``FAMILY:SOURCE``, or a transformers model's hub id or folder."""
    name = ALIASES.get(name, name)
    family, _, source = name.partition(":")
    if source and family in FAMILIES:
        return FAMILIES[family](family, source, device, precision)
    return TransformersPrior("transformers", name, device, precision)
