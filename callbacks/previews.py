"""Pictures of the first few frames."""

from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningModule, Trainer
from torch import Tensor

from callbacks.outputs import RunCallback, first_frames
from depthsuite.batches import Batch, Completion, Layers, frame_of, prediction_of
from depthsuite.drawing.pictures import completion_sheet, layers_sheet
from depthsuite.files.images import write_picture
from depthsuite.interfaces import Method
from depthsuite.layered.decoding import Components, decode
from depthsuite.runtime.distributed import gather


class Previews(RunCallback):
    """Saves ``count`` frames to ``pictures/val`` at each validation, and to ``pictures/test``, and logs them."""

    def __init__(self, count: int = 4) -> None:
        self.count = count
        self._saved: list[Path] = []
        self._frames_seen = 0

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if not isinstance(pl_module, Method):
            return
        for index in self._wanted(trainer, batch):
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
        if outputs is None:  # a ``test_step`` that only logs
            return
        for index in self._wanted(trainer, batch):
            self._save("test", frame_of(batch, index), prediction_of(outputs["prediction"], index))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log(trainer, "val")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log(trainer, "test")

    def _wanted(self, trainer: Trainer, batch: Batch) -> list[int]:
        wanted = first_frames(trainer, batch, self._frames_seen, self.count)
        self._frames_seen += len(batch["name"])
        return wanted

    def _save(self, split: str, frame: Batch, prediction: Completion | Layers | Components) -> None:
        path = self.folder / "pictures" / split / f"{frame['name'][0]}.png"
        write_picture(path, draw(frame, prediction))
        self._saved.append(path)

    def _log(self, trainer: Trainer, split: str) -> None:
        saved = sorted(gather(self._saved, trainer.world_size))
        self.log_pictures(trainer, split, [path for path in saved if path.exists()])  # other nodes' may not
        self._saved = []
        self._frames_seen = 0


def draw(frame: Batch, prediction: Completion | Layers | Components) -> np.ndarray:
    """The preview of a batch of one."""
    image = photo_of(frame)
    if isinstance(prediction, Components):
        prediction = decode(prediction)
    if isinstance(prediction, Layers):
        return layers_sheet(image, prediction.depth[0].cpu().numpy())
    optional = {"prior": frame.get("prior"), "truth": frame.get("depth"), "uncertainty": prediction.uncertainty}
    extras: dict[str, Any] = {name: plane(maps) for name, maps in optional.items() if maps is not None}
    return completion_sheet(image, plane(frame["sparse"]), plane(prediction.depth), **extras)


def photo_of(frame: Batch) -> np.ndarray:
    """The uint8 (H, W, 3) photo of a batch of one."""
    return frame["image"][0].permute(1, 2, 0).byte().cpu().numpy()


def plane(maps: Tensor) -> np.ndarray:
    """A (1, 1, H, W) map as float32 (H, W)."""
    return maps[0, 0].float().cpu().numpy()
