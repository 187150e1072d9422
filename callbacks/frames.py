"""Scores for each frame, and pictures of the worst."""

import math
from typing import Any, NamedTuple

import numpy as np
from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback
from callbacks.previews import draw
from depthsuite.batches import Batch, frame_of, prediction_of, unpadded
from depthsuite.files.images import write_picture
from depthsuite.runtime.distributed import gather


class _Pictured(NamedTuple):
    error: float
    name: str
    picture: np.ndarray


class FrameScores(RunCallback):
    """Writes ``frames.csv`` in ``test``, which reports use for paired intervals.

    Args:
        worst: How many of the worst frames to picture, by RMSE or by quadruplet accuracy.
    """

    def __init__(self, worst: int = 4) -> None:
        self.worst = worst

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._rows: list[dict[str, Any]] = []
        self._pictured: list[_Pictured] = []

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
        for index, scores in zip(unpadded(batch), outputs["scores"], strict=True):
            name = batch["name"][index]
            self._rows.append({"frame": name, **scores})
            error = scores["rmse"] if "rmse" in scores else 1 - scores.get("layer_all/quads/all", math.nan)
            worse_frames = sum((other.error, other.name) > (error, name) for other in self._pictured)
            if not math.isnan(error) and worse_frames < self.worst:
                picture = draw(frame_of(batch, index), prediction_of(outputs["prediction"], index))
                self._pictured = self._worst_of([*self._pictured, _Pictured(error, name, picture)])

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        rows = gather(self._rows, trainer.world_size)
        self.save_table(trainer, "frames", sorted(rows, key=lambda row: row["frame"]))
        worst = self._worst_of(gather(self._pictured, trainer.world_size))
        if trainer.is_global_zero:
            pictures = {self.folder / "pictures" / "worst" / f"{frame.name}.png": frame.picture for frame in worst}
            for path, picture in pictures.items():
                write_picture(path, picture)
            self.log_pictures(trainer, "worst", list(pictures))

    def _worst_of(self, frames: list[_Pictured]) -> list[_Pictured]:
        return sorted(frames, key=lambda frame: (frame.error, frame.name), reverse=True)[: self.worst]
