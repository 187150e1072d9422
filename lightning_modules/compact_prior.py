"""Trains the compact prior on rendered scenes."""

from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.losses import monocular_loss
from depthsuite.nn.tokens import cached_tokens
from depthsuite.priors.compact_network import CompactDepth
from lightning_modules.base import Experiment


class CompactPriorModule(Experiment):
    """Monocular depth from ground truth. Score the result as a prior, with ``baselines/*``.

    Args:
        weights: A checkpoint to start from.
        cache_tokens: Run the frozen backbone once for each image. Needs ``--data.crop null``.
    """

    network: CompactDepth

    def __init__(
        self, network: CompactDepth, weights: str | None = None, lr: float = 1.2e-3, cache_tokens: bool = False
    ) -> None:
        super().__init__(network, weights, lr)
        self.cache_tokens = cache_tokens

    def loss(self, batch: Batch) -> Tensor:
        image, tokens = batch["image"], None
        if self.cache_tokens:
            tokens = cached_tokens(self.network.encode, self.network.settings["encoder_weights"], image)
        return monocular_loss(self.network(image, tokens), batch["depth"], batch["sky"])
