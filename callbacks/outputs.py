"""Where callbacks put what they make: the run's folder first, then the loggers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger, WandbLogger
from PIL import Image

from depthsuite.batches import Batch, unpadded
from depthsuite.drawing.curves import Curve
from depthsuite.files.atomic import write_text
from depthsuite.files.tables import csv_text
from depthsuite.interfaces import DataSource, as_data_source
from depthsuite.runtime.specs import Configurable


class RunCallback(Configurable, Callback):
    """A callback that writes into ``folder``: the Trainer's ``default_root_dir``, or where ``RunRecord`` says."""

    chooses_folder: ClassVar[bool] = False

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._folder = Path(trainer.strategy.broadcast(trainer.default_root_dir))
        ours = [callback for callback in trainer.callbacks if isinstance(callback, RunCallback)]  # type: ignore[attr-defined]
        self._leader = next((callback for callback in ours if callback.chooses_folder), self)

    @property
    def folder(self) -> Path:
        """The same on every rank."""
        return self._leader._folder

    def save_table(self, trainer: Trainer, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Write ``name``.csv, and log the rows under ``tables/name``."""
        if trainer.is_global_zero and rows:
            write_text(self.folder / f"{name}.csv", csv_text(rows))
            for logger in wandb_loggers(trainer):
                logger.log_table(f"tables/{name}", list(rows[0]), [list(row.values()) for row in rows])

    def log_curve(self, trainer: Trainer, curve: Curve, points: Mapping[float, float]) -> None:
        """Log y by x to W&B as numbers with their own x axis, so that the curves of several runs overlay."""
        for logger in wandb_loggers(trainer):
            logger.experiment.define_metric(curve.x_key, hidden=True)
            logger.experiment.define_metric(curve.y_key, step_metric=curve.x_key)
            for x, y in sorted(points.items()):
                logger.log_metrics({curve.x_key: x, curve.y_key: y})

    def log_pictures(self, trainer: Trainer, name: str, paths: Sequence[Path]) -> None:
        """Log PNG files under ``pictures/name``, to W&B and to TensorBoard."""
        if not paths or not trainer.is_global_zero:
            return
        for logger in trainer.loggers:
            if isinstance(logger, WandbLogger):
                logger.log_image(f"pictures/{name}", list(map(str, paths)), caption=[path.stem for path in paths])
            elif isinstance(logger, TensorBoardLogger):
                for path in paths:
                    pixels = np.array(Image.open(path))
                    tag = f"pictures/{name}/{path.stem}"
                    logger.experiment.add_image(tag, pixels, trainer.global_step, dataformats="HWC")


def first_frames(trainer: Trainer, batch: Batch, seen: int, count: int) -> list[int]:
    """The positions in ``batch`` of the split's first ``count`` frames, after this rank has ``seen`` others.

    The ranks take frames in turn, so these are the same frames at any number of processes.
    """
    places = {index: (seen + index) * trainer.world_size + trainer.global_rank for index in unpadded(batch)}
    return [index for index, place in places.items() if place < count]


def wandb_loggers(trainer: Trainer) -> list[WandbLogger]:
    """Only the first rank has any."""
    if not trainer.is_global_zero:
        return []
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger)]


def data_source(trainer: Trainer) -> DataSource:
    return as_data_source(trainer.datamodule)  # type: ignore[attr-defined]
