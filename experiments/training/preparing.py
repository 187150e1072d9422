"""``prepare``: the pass before a run, on the run's own devices, with no run after it."""

from pathlib import Path
from typing import Any

from lightning import LightningModule

from callbacks.banner import describe_devices
from datamodules import DataModule
from depthsuite.errors import InputError
from depthsuite.runtime.cache import cache_root
from depthsuite.runtime.classes import import_named
from experiments.training.arguments import Arguments
from experiments.training.resolver import resolve

# The Trainer only starts the processes and sets the data up. It runs no batch, and writes nothing.
IDLE = {"trainer.limit_test_batches": 0, "trainer.logger": False, "trainer.callbacks": None}


class _Idle(LightningModule):
    def prepare_data(self) -> None:
        """The last hook before stage 1, which can take hours on a device that the user did not expect."""
        if self.trainer.is_global_zero:
            print(f"Preparing on {describe_devices(self.trainer)}.", flush=True)

    def test_step(self, *batch: Any) -> None:
        """Lightning asks that there is one."""


def prepare(arguments: Arguments) -> None:
    cli = resolve("prepare", arguments.then(IDLE)).cli
    data = cli.build_data()
    if not isinstance(data, DataModule):
        raise InputError(f"{type(data).__name__} is not one of our data modules, so it has no cache to prepare.")
    network = cli.config.model.get("init_args.network.class_path")
    if not cli.config.test_only and not (network and import_named(network).is_baseline):
        data.also_prepare = ("train", "val")
    trainer = cli.build_trainer(Path())
    trainer.callbacks = []  # type: ignore[attr-defined]
    trainer.test(_Idle(), datamodule=data, verbose=False)
    if trainer.is_global_zero:
        print(f"The cache in {cache_root()} is ready.")
