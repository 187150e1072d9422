"""Making a pre-emption cost nothing."""

import signal
from typing import Any

import torch
import torch.distributed
from lightning import LightningModule, Trainer

from callbacks.checkpoints import has_just_stepped, validation_follows
from callbacks.outputs import RunCallback
from depthsuite.errors import TERMINATED
from depthsuite.records.folder import RunFolder


class GracefulStop(RunCallback):
    """On SIGTERM to any rank, all ranks finish their batch, save ``last.ckpt`` and exit with 143."""

    def __init__(self) -> None:
        self._asked = False
        self._stopping = False
        self._group: Any = None

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._asked = self._stopping = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        signal.signal(signal.SIGTERM, self._ask)
        if trainer.received_sigterm:
            # It came while the loaders started. Nothing is lost yet, but Lightning would go on to exit with 0.
            raise SystemExit(TERMINATED)
        if trainer.world_size > 1:  # over gloo, so that the vote never waits for a GPU
            self._group = torch.distributed.new_group(backend="gloo")

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if has_just_stepped(trainer, batch_idx) and not validation_follows(trainer, batch_idx):
            # Lightning logs this step only after this hook, so the exit is left to whichever hook comes next.
            self._save_if_asked(trainer)

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        self._exit_if_saved(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._exit_if_saved(trainer)

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        # A run resumed at its last step would do nothing more, so that validation is waited for.
        if trainer.global_step != trainer.max_steps:
            self._stop_if_asked(trainer)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if self._stopping and trainer.validating:
            # A validation's totals are not saved. Marked as cut short in its first batch, it is run again whole.
            progress = checkpoint["loops"]["fit_loop"]["epoch_loop.val_loop.batch_progress"]
            earlier = progress["total"]["ready"] - progress["current"]["ready"]
            progress["current"] = {"ready": 1, "started": 1, "processed": 0, "completed": 0}
            progress["total"] = {name: earlier + count for name, count in progress["current"].items()}
            progress["is_last_batch"] = False

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_if_asked(trainer)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # There is nothing to save, and Lightning's own handler would swallow the signal.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        came_after_last_vote = self._asked and not self._stopping
        if trainer.received_sigterm or came_after_last_vote:
            raise SystemExit(TERMINATED)

    on_predict_start = on_test_start

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "validate":
            self.on_test_start(trainer, pl_module)
        else:
            self._exit_if_saved(trainer)

    def _ask(self, *_: object) -> None:
        self._asked = True

    def _stop_if_asked(self, trainer: Trainer) -> None:
        self._save_if_asked(trainer)
        self._exit_if_saved(trainer)

    def _save_if_asked(self, trainer: Trainer) -> None:
        votes = torch.tensor(int(self._asked))
        if self._group is not None:
            torch.distributed.all_reduce(votes, group=self._group)
        if votes:
            self._stopping = True
            trainer.save_checkpoint(RunFolder(self.folder).last_checkpoint)

    def _exit_if_saved(self, trainer: Trainer) -> None:
        if self._stopping:
            if trainer.is_global_zero:
                trainer.print(f"\nStopped at step {trainer.global_step}. Resume with: --run_dir {self.folder}")
            raise SystemExit(TERMINATED)
