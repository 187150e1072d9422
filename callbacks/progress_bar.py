"""The progress bar of every run."""

from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar


class RunProgressBar(TQDMProgressBar):
    """Lightning's bar, which also counts a resumed epoch, and leaves an error a line of its own."""

    def on_train_start(self, *hook_arguments: Any) -> None:
        super().on_train_start(*hook_arguments)
        if self.trainer.global_step > 0:  # Lightning does not announce the epoch that it resumes
            self.on_train_epoch_start(self.trainer)

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        # Left open, they would be drawn again after the error, as Python exits.
        bars = self._val_progress_bar, self._train_progress_bar, self._test_progress_bar, self._predict_progress_bar
        for bar in bars:
            if bar is not None:
                bar.close()
