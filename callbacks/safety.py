"""Making a crash or a pre-emption cost nothing."""

import signal
from pathlib import Path
from typing import Any

import torch
import torch.distributed
from lightning import LightningModule, Trainer
from lightning.pytorch.plugins import TorchCheckpointIO

from callbacks.outputs import RunCallback
from callbacks.record import last_checkpoint
from depthsuite.errors import TERMINATED
from depthsuite.files.atomic import atomic_path


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning stages checkpoints in the temp folder, which is not atomic across file systems."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_path(Path(path)) as partial, partial.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # how torch reports a write that came up short
                raise OSError(f"Could not write {path}. Is the disk full?") from error


class GracefulStop(RunCallback):
    """On SIGTERM to any rank, all ranks finish the step, save ``last.ckpt`` and exit with 143."""

    def __init__(self) -> None:
        self._asked = False
        self._group: Any = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        signal.signal(signal.SIGTERM, self._ask)
        if trainer.world_size > 1:  # over gloo, so that the vote never waits for a GPU
            self._group = torch.distributed.new_group(backend="gloo")

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0 or trainer.is_last_batch
        # After the last step the final validation is worth waiting for; ``on_train_end`` stops then.
        if stepped and trainer.global_step != trainer.max_steps:
            self._stop_if_asked(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_if_asked(trainer)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # There is nothing to save, and Lightning's own handler would swallow the signal.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    on_predict_start = on_test_start

    def _ask(self, *_: object) -> None:
        self._asked = True

    def _stop_if_asked(self, trainer: Trainer) -> None:
        votes = torch.tensor(int(self._asked))
        if self._group is not None:
            torch.distributed.all_reduce(votes, group=self._group)
        if votes:
            trainer.save_checkpoint(last_checkpoint(self.folder))
            trainer.print(f"\nStopped at step {trainer.global_step}. Resume with: --run_dir {self.folder}")
            raise SystemExit(TERMINATED)
