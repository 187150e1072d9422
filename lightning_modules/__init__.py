"""Thin LightningModules. Network, loss, optimiser and schedule are passed in."""

from lightning_modules.base import Experiment
from lightning_modules.compact_prior import CompactPriorModule
from lightning_modules.glass_completion import GlassCompletion
from lightning_modules.restoring import StoredLoss
from lightning_modules.saved import SavedPredictions
from lightning_modules.seegroup import SeeGroup
from lightning_modules.starrygazer import StarryGazer

__all__ = [
    "CompactPriorModule",
    "Experiment",
    "GlassCompletion",
    "SavedPredictions",
    "SeeGroup",
    "StarryGazer",
    "StoredLoss",
]
