"""What the LightningModules share: seeding, checkpoints of plain data, and logging."""

import math
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor

from depthsuite.batches import Batch, Completion, Layers, frame_of
from depthsuite.metrics.dense import FrameMean
from depthsuite.nn.optimizers import Muon
from depthsuite.runtime.seeding import derive_seed, seeded
from depthsuite.weights.checkpoints import HEADER_KEY
from depthsuite.weights.network import Network
from depthsuite.weights.sources import open_weights


class Experiment(LightningModule):
    """Trains or evaluates one network. A subclass implements ``loss``."""

    def __init__(self, network: Network, weights: str | None, lr: float) -> None:
        super().__init__()
        self.network, self.lr = network, lr
        self.val_loss = FrameMean()
        if weights:
            open_weights(weights).load_into(network)

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def demonstrate(self, frame: Batch) -> tuple[Batch, Completion | Layers] | None:
        """A validation frame as the network sees it, and its prediction, for previews."""
        return None

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        # Seeding each step makes dropout and synthesis repeat exactly after a resume.
        part = batch_idx % self.trainer.accumulate_grad_batches
        seed = derive_seed(os.environ.get("PL_GLOBAL_SEED"), self.global_step, part, self.global_rank)
        with seeded(seed, self.device):
            loss = self.loss(batch)
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        for index, seed in enumerate(batch["seed"].tolist()):
            frame = frame_of(batch, index)
            with seeded(seed, self.device):
                self.val_loss.update(self.loss(frame).view(1), ~frame["repeat"])

    def on_validation_epoch_end(self) -> None:
        if self.val_loss.update_called:
            self.log_totals({"loss": self.val_loss.compute()}, "val")
        self.val_loss.reset()

    def log_totals(self, values: Mapping[str, Tensor | float], split: str) -> None:
        """Log values that are already summed over ranks. An empty subset's NaN is left out."""
        for name, value in values.items():
            if not math.isnan(value):
                self.log(f"{split}/{name}", float(value), prog_bar=name == "loss")

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.setdefault(HEADER_KEY, {}).update(self.network.header())

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        optimizer = Muon([value for value in self.parameters() if value.requires_grad], self.lr)
        return self.scheduled(optimizer, partial(_trapezoid, self.trainer.estimated_stepping_batches))

    @staticmethod
    def scheduled(optimizer: torch.optim.Optimizer, factor: Callable[[int], float]) -> OptimizerLRSchedulerConfig:
        # A bare function leaves nothing of itself in the checkpoint, so a new max_steps takes effect.
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: factor(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


def _trapezoid(total: float, step: int) -> float:
    """A short warm-up, a plateau, and a straight fall over the last 60%."""
    return max(min((step + 1) / min(100, 0.05 * total + 1), 1, (total - step) / (0.6 * total)), 0)
