"""What ``predict`` writes."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback, data_source
from depthsuite.batches import Batch, Completion, Layers, unpadded
from depthsuite.files.atomic import atomic_path
from depthsuite.files.depth import write_depth
from depthsuite.files.images import write_picture
from depthsuite.layered.ordinal import ordinal_levels
from depthsuite.runtime.distributed import gather

LAYER_IDS = (1, 3, 5, 7)  # the benchmark's names for the surfaces that a ray enters


class PredictionWriter(RunCallback):
    """Fills ``predictions/`` in the data set's own encoding, at the frame's size.

    KITTI also gets ``submission.zip``. For LayeredDepth the folder is the submission: one
    16-bit ``<key>_<layer>.png`` for each of the layers 1, 3, 5 and 7.

    Args:
        with_inputs: Also write each frame's photo and points, to run another method on.
    """

    def __init__(self, with_inputs: bool = False) -> None:
        self.with_inputs = with_inputs

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._written: list[Path] = []
        self._saturated = 0

    def on_predict_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        prediction: Completion | Layers = outputs
        scale = data_source(trainer).png_scale
        for index in unpadded(batch):
            name = batch["name"][index]
            depth = prediction.depth[index].cpu().numpy()
            if isinstance(prediction, Layers) and data_source(trainer).ordinal_predictions:
                files = {
                    f"{name}_{layer_id}.png": layer
                    for layer_id, layer in zip(LAYER_IDS, ordinal_levels(depth), strict=True)
                }
            elif isinstance(prediction, Layers):
                files = {f"{name}_{layer_id}.npy": layer for layer_id, layer in zip(LAYER_IDS, depth, strict=True)}
            else:
                files = {f"{name}.png" if scale else f"{name}.npy": depth[0]}
            for file, values in files.items():
                self._written.append(self.folder / "predictions" / file)
                self._saturated += write_depth(self._written[-1], values, scale or 1)
            if self.with_inputs and "sparse" in batch:
                write_picture(self.folder / "rgb" / f"{name}.png", batch["image"][index].permute(1, 2, 0).cpu().numpy())
                write_depth(self.folder / "sparse" / f"{name}.npy", batch["sparse"][index, 0].cpu().numpy())

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        written = sorted(gather(self._written, trainer.world_size))
        saturated = sum(gather([self._saturated], trainer.world_size))
        if not trainer.is_global_zero:
            return
        if saturated:
            warnings.warn(f"{saturated} pixels were past the 16-bit range and saturated.", stacklevel=1)
        if data_source(trainer).zip_predictions:
            with atomic_path(self.folder / "submission.zip") as partial, zipfile.ZipFile(partial, "w") as archive:
                for path in written:
                    archive.write(path, path.name)
