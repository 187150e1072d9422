"""Where callbacks put what they make: the run's folder first, then W&B."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch.distributed
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger

from depthsuite.files.atomic import write_text
from depthsuite.files.tables import csv_text

Item = TypeVar("Item")


class RunCallback(Callback):
    """A callback that writes into ``folder``, which is the same on every rank."""

    folder: Path

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.folder = Path(trainer.strategy.broadcast(trainer.default_root_dir))

    def save_table(self, trainer: Trainer, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Write ``name``.csv, and log the rows under ``tables/name``."""
        if trainer.is_global_zero and rows:
            write_text(self.folder / f"{name}.csv", csv_text(rows))
            for logger in wandb_loggers(trainer):
                logger.log_table(f"tables/{name}", list(rows[0]), [list(row.values()) for row in rows])

    def log_pictures(self, trainer: Trainer, name: str, paths: Sequence[Path]) -> None:
        for logger in wandb_loggers(trainer) if paths else ():
            logger.log_image(f"pictures/{name}", [str(path) for path in paths], caption=[path.stem for path in paths])


def wandb_loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger) and trainer.is_global_zero]


def gather(trainer: Trainer, items: list[Item]) -> list[Item]:
    """Every rank's items, on every rank."""
    if trainer.world_size == 1:
        return items
    shares: list[Any] = [None] * trainer.world_size
    torch.distributed.all_gather_object(shares, items)
    return [item for share in shares for item in share]
