"""Scores for each frame, and pictures of the worst."""

import heapq
from typing import Any

import numpy as np
from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback, gather
from callbacks.previews import draw
from depthsuite.batches import Batch, frame_of, originals, prediction_of
from depthsuite.files.images import write_picture


class FrameScores(RunCallback):
    """Writes ``frames.csv`` in ``test``, which reports use for paired intervals.

    Args:
        worst: How many of the worst frames to picture, by RMSE or by quadruplet accuracy.
    """

    def __init__(self, worst: int = 4) -> None:
        self.worst = worst

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._rows: list[dict[str, Any]] = []
        self._worst: list[tuple[float, str, np.ndarray]] = []

    def on_test_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        for index, scores in zip(originals(batch), outputs["scores"], strict=True):
            frame, prediction = frame_of(batch, index), prediction_of(outputs["prediction"], index)
            name = frame["name"][0]
            self._rows.append({"frame": name, **scores})
            badness = scores.get("rmse", -scores.get("layer_all/quads/all", np.nan))
            full = len(self._worst) >= self.worst
            if self.worst and not np.isnan(badness) and not (full and (badness, name) < self._worst[0][:2]):
                (heapq.heapreplace if full else heapq.heappush)(self._worst, (badness, name, draw(frame, prediction)))

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.save_table(trainer, "frames", sorted(gather(trainer, self._rows), key=lambda row: row["frame"]))
        worst = sorted(gather(trainer, self._worst), key=lambda entry: entry[:2], reverse=True)[: self.worst]
        if trainer.is_global_zero:
            paths = [self.folder / "pictures" / "worst" / f"{name}.png" for _, name, _ in worst]
            for path, (_, _, picture) in zip(paths, worst, strict=True):
                write_picture(path, picture)
            self.log_pictures(trainer, "worst", paths)
