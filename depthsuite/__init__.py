"""Depth completion and layered depth in plain PyTorch.

Configs and checkpoints name a class as ``depthsuite.NAME``, so its file can move without breaking them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from depthsuite.errors import InputError

if TYPE_CHECKING:
    from depthsuite.batches import Batch, Completion, Layers, Split
    from depthsuite.completion.completer import Completer
    from depthsuite.completion.glass.faults import GlassFaults
    from depthsuite.completion.glass.network import GlassRefiner
    from depthsuite.completion.losses import CompletionLoss
    from depthsuite.completion.networks.baselines import GlobalAffine, Linear, LocalFit, Nearest, SegmentAffine
    from depthsuite.completion.networks.guided import GuidedRefiner
    from depthsuite.completion.networks.plain import PlainRefiner
    from depthsuite.completion.refiner import Refiner
    from depthsuite.completion.segmenters import GraphSegmenter, SamSegmenter, Segmenter
    from depthsuite.completion.synthesis.augmentation import Augmentation
    from depthsuite.completion.synthesis.held_out import PointHider
    from depthsuite.completion.synthesis.pairs import PairSynthesizer
    from depthsuite.layered.base import LayeredNetwork
    from depthsuite.layered.baselines import OpaqueLayer
    from depthsuite.layered.compact import CompactLayers
    from depthsuite.layered.decoding import Components
    from depthsuite.layered.estimator import LayerEstimator
    from depthsuite.layered.losses import LayeredLoss
    from depthsuite.layered.network import SeeGroupNetwork
    from depthsuite.layered.ordered_loss import OrderedLayersLoss
    from depthsuite.nn.criterion import Criterion
    from depthsuite.nn.optimizers import FusedAdamW, Muon
    from depthsuite.nn.schedulers import PolynomialDecay, WarmupStableDecay
    from depthsuite.priors import Prior
    from depthsuite.priors.compact_network import CompactDepth
    from depthsuite.priors.losses import MonocularLoss

__version__ = "0.2.0"

# Each name is imported on first use, so that the command line starts without PyTorch.
_EXPORTS = {
    "batches": ("Batch", "Completion", "Layers", "Split"),
    "completion.completer": ("Completer",),
    "completion.glass.faults": ("GlassFaults",),
    "completion.glass.network": ("GlassRefiner",),
    "completion.losses": ("CompletionLoss",),
    "completion.networks.baselines": ("GlobalAffine", "Linear", "LocalFit", "Nearest", "SegmentAffine"),
    "completion.networks.guided": ("GuidedRefiner",),
    "completion.networks.plain": ("PlainRefiner",),
    "completion.refiner": ("Refiner",),
    "completion.segmenters": ("GraphSegmenter", "SamSegmenter", "Segmenter"),
    "completion.synthesis.augmentation": ("Augmentation",),
    "completion.synthesis.held_out": ("PointHider",),
    "completion.synthesis.pairs": ("PairSynthesizer",),
    "layered.base": ("LayeredNetwork",),
    "layered.baselines": ("OpaqueLayer",),
    "layered.compact": ("CompactLayers",),
    "layered.decoding": ("Components",),
    "layered.estimator": ("LayerEstimator",),
    "layered.losses": ("LayeredLoss",),
    "layered.network": ("SeeGroupNetwork",),
    "layered.ordered_loss": ("OrderedLayersLoss",),
    "nn.criterion": ("Criterion",),
    "nn.optimizers": ("FusedAdamW", "Muon"),
    "nn.schedulers": ("PolynomialDecay", "WarmupStableDecay"),
    "priors": ("Prior",),
    "priors.compact_network": ("CompactDepth",),
    "priors.losses": ("MonocularLoss",),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["InputError", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'depthsuite' has no attribute {name!r}")
    return getattr(import_module(f"depthsuite.{_MODULE_OF[name]}"), name)
