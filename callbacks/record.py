"""A run's record: its config, versions and results."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback
from depthsuite import __version__
from depthsuite.files.atomic import write_json, write_text
from depthsuite.records.results import read_results, write_results
from depthsuite.weights.checkpoints import HEADER_KEY

_PACKAGES = ("torch", "lightning", "torchmetrics", "timm", "transformers", "numpy", "albumentations")


class RunRecord(RunCallback):
    """Keeps ``config.yaml``, ``versions.json`` and a flat ``results.json`` in the run's folder.

    Args:
        config: The resolved config as plain data. It also goes into every checkpoint.
    """

    def __init__(self, config: dict[str, Any] | None = None) -> None:
        self.config = config or {}

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        if trainer.is_global_zero:
            write_text(self.folder / "config.yaml", yaml.safe_dump(self.config, sort_keys=False))
            device = trainer.strategy.root_device
            versions = {"depthsuite": __version__, "python": platform.python_version()}
            versions |= {name: version(name) for name in _PACKAGES}
            versions["device"] = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
            write_json(self.folder / "versions.json", versions)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        prior = getattr(getattr(trainer, "datamodule", None), "prior", None)
        checkpoint.setdefault(HEADER_KEY, {}).update(config=json.dumps(self.config), prior=prior)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        # Asking to stop makes Lightning validate once more, so the last weights can be the best.
        trainer.should_stop |= trainer.global_step == trainer.max_steps

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self._record(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(last_checkpoint(self.folder))
        self._record(trainer, {"train/steps": trainer.global_step})

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = getattr(trainer, "datamodule", None)
        protocol = data.protocol("test") if data and hasattr(data, "protocol") else {}
        if trainer.num_test_batches[0] < len(trainer.test_dataloaders or ()):
            protocol["frames"] = f"{protocol.get('frames')}, first {trainer.num_test_batches[0]} batches"
        self._record(trainer, {f"protocol/{name}": value for name, value in protocol.items()})

    def _record(self, trainer: Trainer, extra: dict[str, Any] | None = None) -> None:
        values = {name: float(value) for name, value in trainer.callback_metrics.items()}
        if trainer.is_global_zero:
            earlier = read_results(self.folder) if (self.folder / "results.json").exists() else {}
            # Test scores of earlier weights or settings must not stand beside the new ones.
            earlier = {key: value for key, value in earlier.items() if key.startswith(("train/", "val"))}
            write_results(self.folder, earlier | values | (extra or {}))


def last_checkpoint(folder: Path) -> Path:
    return folder / "checkpoints" / "last.ckpt"
