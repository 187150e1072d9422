"""What a test keeps of each frame, for reports: its scores, its share of the error curves, and a small copy."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch.nn.functional as F
from lightning import LightningModule, Trainer
from torch import Tensor

from callbacks.error_curves import Breakdowns, add_up, curve_rows, measure_curves
from callbacks.outputs import RunCallback, first_frames, wandb_loggers
from callbacks.previews import draw, photo_of, plane
from depthsuite.batches import Batch, Completion, Layers, frame_of, prediction_of, unpadded
from depthsuite.drawing.curves import CURVES_FILE
from depthsuite.drawing.gallery import GALLERY_FILE, PackedFrame, pack, stride_for, write_gallery
from depthsuite.errors import InputError
from depthsuite.files.atomic import write_text
from depthsuite.files.images import write_picture
from depthsuite.files.tables import csv_text
from depthsuite.layered.decoding import Components, decode
from depthsuite.metrics.layered import align_layers
from depthsuite.records.settings import SEED
from depthsuite.runtime.distributed import gather


class _Pictured(NamedTuple):
    error: float
    name: str
    picture: np.ndarray


class FrameScores(RunCallback):
    """Writes ``frames.csv``, ``pictures/curves.csv`` and ``pictures/frames.zip`` in ``test``, for reports.

    Args:
        worst: How many of the worst frames to picture, by RMSE or by quadruplet accuracy.
        gallery: How many frames to keep small copies of, from the split's start; 0 for none.
    """

    def __init__(self, worst: int = 4, gallery: int = 1000) -> None:
        if worst < 0 or gallery < 0:
            raise InputError(f"FrameScores expects counts of 0 or more; got worst={worst} and gallery={gallery}.")
        self.worst = worst
        self.gallery = gallery

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._rows: list[dict[str, Any]] = []
        self._pictured: list[_Pictured] = []
        self._curves: list[Breakdowns] = []
        self._packed: list[PackedFrame] = []
        self._frames_seen = 0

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
        in_gallery = first_frames(trainer, batch, self._frames_seen, self.gallery)
        self._frames_seen += len(batch["name"])
        for index, scores in zip(unpadded(batch), outputs["scores"], strict=True):
            frame = frame_of(batch, index)
            prediction = prediction_of(outputs["prediction"], index)
            self._rows.append({"frame": frame["name"][0], **scores})
            self._picture_if_bad(frame, prediction, scores)
            if isinstance(prediction, Completion) and "depth" in frame:
                uncertainty = None if prediction.uncertainty is None else plane(prediction.uncertainty)
                self._curves.append(measure_curves(plane(prediction.depth), plane(frame["depth"]), uncertainty))
            if index in in_gallery:
                self._packed.append(_small_copy(frame, prediction))

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        rows = gather(self._rows, trainer.world_size)
        worst = self._worst_of(gather(self._pictured, trainer.world_size))
        curves = add_up(gather(self._curves, trainer.world_size))
        packed = gather(self._packed, trainer.world_size)
        self._packed = []
        if not trainer.is_global_zero:
            return
        self.save_table(trainer, "frames", sorted(rows, key=lambda row: row["frame"]))
        pictures = {self.folder / "pictures" / "worst" / f"{frame.name}.png": frame.picture for frame in worst}
        for path, picture in pictures.items():
            write_picture(path, picture)
        self.log_pictures(trainer, "worst", list(pictures))
        if packed:
            write_gallery(self.folder / GALLERY_FILE, packed)
        if curves:
            write_text(self.folder / CURVES_FILE, csv_text(curve_rows(curves)))
        for curve, breakdown in curves.items():
            self.log_curve(trainer, curve, {x: tally.mean for x, tally in breakdown.items()})

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log the run's scores as a table of one row. W&B stacks those of a study's runs into its table."""
        logged = trainer.callback_metrics
        scores = {name: float(logged[name]) for name in sorted(logged) if name.startswith(("test/", "latency/"))}
        for logger in wandb_loggers(trainer):
            config = logger.experiment.config
            row = {"variant": config.get("variant"), "seed": config.get(SEED), **scores}
            logger.log_table("tables/scores", list(row), [list(row.values())])

    def _picture_if_bad(
        self, frame: Batch, prediction: Completion | Layers | Components, scores: dict[str, float]
    ) -> None:
        name = frame["name"][0]
        error = scores["rmse"] if "rmse" in scores else 1 - scores.get("layer_all/quads/all", math.nan)
        worse_frames = sum((other.error, other.name) > (error, name) for other in self._pictured)
        if not math.isnan(error) and worse_frames < self.worst:
            self._pictured = self._worst_of([*self._pictured, _Pictured(error, name, draw(frame, prediction))])

    def _worst_of(self, frames: list[_Pictured]) -> list[_Pictured]:
        return sorted(frames, key=lambda frame: (frame.error, frame.name), reverse=True)[: self.worst]


def _small_copy(frame: Batch, prediction: Completion | Layers | Components) -> PackedFrame:
    """Layers are relative, so they are stored aligned to their truth, where there is one."""
    height, width = frame["image"].shape[-2:]
    stride = stride_for(height, width)
    size = (math.ceil(height / stride), math.ceil(width / stride))

    def thinned(maps: Tensor) -> Tensor:
        return maps if maps.shape[-2:] == size else F.interpolate(maps, size, mode="nearest-exact")

    if isinstance(prediction, Components):  # thinned first, since decoding a whole photo is slow
        prediction = decode(prediction.map(thinned))
    depth = thinned(prediction.depth.float())
    truth = frame.get("layers") if isinstance(prediction, Layers) else frame.get("depth")
    if truth is None:
        return pack(frame["name"][0], photo_of(frame), depth[0].cpu().numpy(), None)
    truth = thinned(truth.float())
    if isinstance(prediction, Layers):
        depth = align_layers(depth, truth)
    return pack(frame["name"][0], photo_of(frame), depth[0].cpu().numpy(), truth[0].cpu().numpy())
