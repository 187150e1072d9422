"""Trains the compact prior on rendered scenes."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from torch import Tensor

from depthsuite.batches import Batch, Split
from depthsuite.errors import InputError
from depthsuite.nn.criterion import LossFunction
from depthsuite.nn.tokens import cached_tokens
from depthsuite.priors.compact_network import CompactDepth
from depthsuite.priors.losses import MonocularLoss
from lightning_modules.base import Experiment
from lightning_modules.optimisation import OptimizerFactory, SchedulerFactory


class CompactPriorModule(Experiment):
    """Monocular depth from ground truth. Score the result as a prior, with ``baselines/global_affine``.

    Args:
        network: By default ``CompactDepth``.
        weights: A checkpoint to start from.
        lr: The peak learning rate.
        cache_tokens: Run the frozen backbone once for each image. Needs ``--data.crop null``.
        criterion: By default ``MonocularLoss``.
        optimizer: By default ``Muon``.
        scheduler: By default ``WarmupStableDecay``.
    """

    network: CompactDepth
    network_type = CompactDepth
    default_parts: ClassVar[Mapping[str, Any]] = {
        **Experiment.default_parts,
        "network": CompactDepth,
        "criterion": MonocularLoss,
    }

    def __init__(
        self,
        network: CompactDepth | None = None,
        weights: str | None = None,
        lr: float = 1.2e-3,
        cache_tokens: bool = False,
        criterion: MonocularLoss | LossFunction | None = None,
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        super().__init__(
            self.part("network", network), weights, lr, self.part("criterion", criterion), optimizer, scheduler
        )
        self.cache_tokens = cache_tokens
        self.save_settings(cache_tokens=cache_tokens)

    def check_fields(self, split: Split, fields: Collection[str]) -> None:
        if "depth" not in fields:
            raise InputError("The prior trains on ground truth. Set --data.train_on_truth true.")

    def loss(self, batch: Batch) -> Tensor:
        image = batch["image"]
        tokens = None
        if self.cache_tokens:
            tokens = cached_tokens(self.network.encode, self.network.frozen_encoder or "", image)
        return self.apply_criterion(self.network(image, tokens), batch["depth"], batch)
