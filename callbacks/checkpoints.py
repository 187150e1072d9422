"""A run's two checkpoints."""

import math
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from callbacks.outputs import RunCallback
from depthsuite.files.atomic import atomic_path
from depthsuite.records.folder import RunFolder
from depthsuite.weights.checkpoints import HEADER_KEY, read_checkpoint


class RunCheckpoints(RunCallback, Checkpoint):
    """Saves ``checkpoints/best.ckpt`` at the lowest ``val/loss``, and ``checkpoints/last.ckpt``.

    The loss to beat is read from ``best.ckpt`` itself, so neither a kill nor a renamed folder can lose it.

    Args:
        every_n_steps: How often ``last.ckpt`` is saved. It is also saved at the end.
    """

    def __init__(self, every_n_steps: int = 500) -> None:
        self.every_n_steps = every_n_steps
        self.best_model_path = ""  # what Lightning loads for ckpt_path="best"
        self._best_loss = math.inf
        self._last_is_due = False

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        best = RunFolder(self.folder).best_checkpoint
        loss = None
        if trainer.is_global_zero and trainer.ckpt_path and best.exists():
            loss = read_checkpoint(best).header.val_loss
        loss = trainer.strategy.broadcast(loss)
        self._best_loss = math.inf if loss is None else loss
        self.best_model_path = "" if loss is None else str(best)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not has_just_stepped(trainer, batch_idx):
            return
        if trainer.global_step == trainer.max_steps:
            # Asking to stop makes Lightning validate once more, so the last weights can be the best.
            trainer.should_stop = True
        self._last_is_due |= self.every_n_steps > 0 and trainer.global_step % self.every_n_steps == 0
        if self._last_is_due and not validation_follows(trainer, batch_idx):
            self._save_last(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        loss = float(trainer.callback_metrics.get("val/loss", math.inf))
        if loss < self._best_loss:
            self._best_loss = loss
            self.best_model_path = str(RunFolder(self.folder).best_checkpoint)
            trainer.save_checkpoint(self.best_model_path)
        if self._last_is_due and trainer.global_step != trainer.max_steps:
            self._save_last(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save_last(trainer)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if math.isfinite(self._best_loss):
            checkpoint.setdefault(HEADER_KEY, {})["val_loss"] = self._best_loss

    def _save_last(self, trainer: Trainer) -> None:
        trainer.save_checkpoint(RunFolder(self.folder).last_checkpoint)
        self._last_is_due = False


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning stages checkpoints in the temp folder, which is not atomic across file systems."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_path(Path(path)) as partial, partial.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # how torch reports a write that came up short
                raise OSError(f"Could not write {path}. Is the disk full?") from error


def validation_follows(trainer: Trainer, batch_idx: int) -> bool:
    """Whether a validation comes next. Resumed from a save just before one, Lightning would skip it."""
    if trainer.global_step == trainer.max_steps:
        return True
    if not trainer.enable_validation or not trainer.val_check_batch:
        return False
    if trainer.check_val_every_n_epoch is None:
        return (trainer.fit_loop.total_batch_idx + 1) % trainer.val_check_batch == 0
    is_validated_epoch = (trainer.current_epoch + 1) % trainer.check_val_every_n_epoch == 0
    return is_validated_epoch and (batch_idx + 1) % trainer.val_check_batch == 0


def has_just_stepped(trainer: Trainer, batch_idx: int) -> bool:
    """Whether the optimiser stepped after this batch, so that no accumulated gradient would be lost."""
    return (batch_idx + 1) % trainer.accumulate_grad_batches == 0 or trainer.is_last_batch
