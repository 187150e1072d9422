"""What ``predict`` writes."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback, gather
from depthsuite.batches import Batch, Completion, Layers, originals
from depthsuite.files.atomic import atomic_path
from depthsuite.files.depth import write_depth
from depthsuite.files.images import write_picture


class PredictionWriter(RunCallback):
    """Fills ``predictions/`` in the data set's own encoding, at the frame's size.

    KITTI also gets ``submission.zip``. For LayeredDepth the folder is the submission: one
    ``<key>_<layer>.npy`` for each of the layers 1, 3, 5 and 7.

    Args:
        with_inputs: Also write each frame's photo and points, to run another method on.
    """

    def __init__(self, with_inputs: bool = False) -> None:
        self.with_inputs = with_inputs

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._data = getattr(trainer, "datamodule", None)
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
        scale = getattr(self._data, "png_scale", None)
        for index in originals(batch):
            name, depth = batch["name"][index], prediction.depth[index].cpu().numpy()
            if isinstance(prediction, Layers):
                files = {f"{name}_{2 * i + 1}.npy": layer for i, layer in enumerate(depth)}
            else:
                files = {f"{name}.png" if scale else f"{name}.npy": depth[0]}
            for file, values in files.items():
                self._written.append(self.folder / "predictions" / file)
                self._saturated += write_depth(self._written[-1], values, scale or 1)
            if self.with_inputs and "sparse" in batch:
                write_picture(self.folder / "rgb" / f"{name}.png", batch["image"][index].permute(1, 2, 0).cpu().numpy())
                write_depth(self.folder / "sparse" / f"{name}.npy", batch["sparse"][index, 0].cpu().numpy())

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        written, saturated = (sorted(gather(trainer, self._written)), sum(gather(trainer, [self._saturated])))
        if not trainer.is_global_zero:
            return
        if saturated:
            warnings.warn(f"{saturated} pixels were past the 16-bit range and saturated.", stacklevel=1)
        if getattr(self._data, "zip_predictions", False):
            with atomic_path(self.folder / "submission.zip") as partial, zipfile.ZipFile(partial, "w") as archive:
                for path in written:
                    archive.write(path, path.name)
