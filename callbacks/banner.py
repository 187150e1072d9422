"""A line that says how a run is set up."""

import torch
from lightning import Callback, LightningModule, Trainer
from torch.utils.data import DataLoader


class Banner(Callback):
    """Prints the device, the precision, the effective batch and the loader's workers as a run starts."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        loader = trainer.train_dataloader
        self._print(trainer, f"Training from step {trainer.global_step}", loader, trainer.accumulate_grad_batches)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "validate":
            self._print(trainer, "Validating", trainer.val_dataloaders)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._print(trainer, "Testing", trainer.test_dataloaders)

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._print(trainer, "Predicting", trainer.predict_dataloaders)

    def _print(self, trainer: Trainer, activity: str, loader: object, accumulated: int = 1) -> None:
        parts = [f"{activity} on {describe_devices(trainer)}", f"precision {trainer.precision}"]
        if isinstance(loader, DataLoader) and loader.batch_size:
            effective = loader.batch_size * trainer.world_size * accumulated
            parts.append(f"effective batch {effective} ({loader.batch_size} on each device at once)")
            parts.append(f"{loader.num_workers} loader workers for each device")
        if trainer.is_global_zero:
            print(", ".join(parts) + ".", flush=True)


def describe_devices(trainer: Trainer) -> str:
    device = trainer.strategy.root_device
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return f"{trainer.world_size} x {name}"
