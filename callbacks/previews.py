"""Pictures of the first few frames."""

from typing import Any

import numpy as np
from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback, gather
from depthsuite.batches import Batch, Completion, Layers, frame_of, originals, prediction_of
from depthsuite.drawing.pictures import completion_sheet, layers_sheet
from depthsuite.files.images import write_picture
from depthsuite.layered.decoding import Components, decode


class Previews(RunCallback):
    """Saves ``count`` frames to ``pictures/val`` at each validation, and to ``pictures/test``."""

    def __init__(self, count: int = 4) -> None:
        self.count = count
        self._saved: list = []

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        for index in self._wanted(trainer, batch, batch_idx):
            if example := pl_module.demonstrate(frame_of(batch, index)):
                self._save("val", *example)

    def on_test_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        for index in self._wanted(trainer, batch, batch_idx):
            self._save("test", frame_of(batch, index), prediction_of(outputs["prediction"], index))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log(trainer, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log(trainer, "test")

    def _wanted(self, trainer: Trainer, batch: Batch, batch_idx: int) -> list[int]:
        loader = trainer.test_dataloaders if trainer.testing else trainer.val_dataloaders
        first = batch_idx * getattr(loader, "batch_size", 1)
        return [i for i in originals(batch) if (first + i) * trainer.world_size + trainer.global_rank < self.count]

    def _save(self, split: str, frame: Batch, prediction: Completion | Layers | Components) -> None:
        self._saved.append(self.folder / "pictures" / split / f"{frame['name'][0]}.png")
        write_picture(self._saved[-1], draw(frame, prediction))

    def _log(self, trainer: Trainer, split: str) -> None:
        self.log_pictures(trainer, split, [path for path in sorted(gather(trainer, self._saved)) if path.exists()])
        self._saved = []


def draw(frame: Batch, prediction: Completion | Layers | Components) -> np.ndarray:
    """The preview of a batch of one."""
    image = frame["image"][0].permute(1, 2, 0).cpu().numpy()
    if isinstance(prediction, Components):
        prediction = decode(prediction)
    if isinstance(prediction, Layers):
        return layers_sheet(image, prediction.depth[0].cpu().numpy())
    maps = (frame["sparse"], prediction.depth, frame.get("prior"), frame.get("depth"), prediction.uncertainty)
    planes: list[Any] = [None if values is None else values[0, 0].cpu().numpy() for values in maps]
    return completion_sheet(image, *planes)
