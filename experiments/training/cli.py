"""LightningCLI, with a folder for each run and the callbacks that every run needs."""

import json
from argparse import ArgumentError
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from lightning import Callback, LightningDataModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, ProgressBar, TQDMProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from callbacks.frames import FrameScores
from callbacks.predictions import PredictionWriter
from callbacks.previews import Previews
from callbacks.record import RunRecord
from callbacks.safety import AtomicCheckpointIO, GracefulStop
from depthsuite.completion.patterns import Pattern
from depthsuite.errors import InputError
from depthsuite.runtime.hardware import has_fast_bfloat16, pick_device
from experiments.configs import new_folder
from experiments.training.tracking import Wandb, wandb_logger
from lightning_modules.base import Experiment

_PATHS = ("root", "real_root", "intrinsics", "extrinsics")


def _import_choices() -> None:
    """jsonargparse accepts a class by its bare name only once it has been imported."""
    for package in ("datamodules", "lightning_modules", "callbacks"):
        for module in iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")
    for name in ("completion.baselines", "completion.guided", "completion.sam", "layers.baselines"):
        import_module(f"depthsuite.{name}")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report a bad config as an ``InputError``. jsonargparse wraps ours, which are clearer bare."""
    try:
        yield
    except (ArgumentError, MisconfigurationException, ValueError) as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, InputError):
            cause = cause.__cause__ or cause.__context__
        raise InputError(str(cause or error)) from error


class DepthCLI(LightningCLI):
    """Parses a config and builds its objects, without running anything.

    Args:
        label: Starts the name of the run's folder.
        build: False stops after parsing, to check a config cheaply.
    """

    def __init__(self, command: str, args: list[str], label: str, build: bool = True) -> None:
        self.command, self.label, self.build = command, label, build
        _import_choices()
        super().__init__(
            Experiment,
            LightningDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            args=args,
            run=False,
            save_config_callback=None,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={"prog": f"depthsuite {command}", "exit_on_error": False},
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument(
            "--ckpt_path", type=str | None, help="A checkpoint to resume or evaluate. It brings its own config."
        )
        parser.add_argument(
            "--run_dir", type=str | None, help="Use this folder, not a new one, and resume what it holds."
        )
        parser.add_argument("--save_every", type=int, default=500, help="Steps between saves of last.ckpt.")
        parser.add_argument(
            "--test_only", type=bool, default=False, help="For 'prepare': leave out the training frames."
        )
        parser.add_class_arguments(Wandb, "wandb")
        parser.set_defaults(
            {
                "trainer.default_root_dir": "runs",
                "trainer.num_sanity_val_steps": 0,
                "trainer.enable_model_summary": False,
                "trainer.gradient_clip_val": 1.0,
                "trainer.log_every_n_steps": 10,
                "trainer.check_val_every_n_epoch": 1,
            }
        )

    def instantiate_classes(self) -> None:
        self.settings: dict[str, Any] = json.loads(self.parser.dump(self.config, "json", skip_none=False))
        del self.settings["ckpt_path"], self.settings["run_dir"], self.settings["test_only"]
        # A checkpoint must find its data from any working folder.
        data = (self.settings["data"] or {}).get("init_args", {})
        data |= {key: str(Path(data[key]).expanduser().absolute()) for key in _PATHS if data.get(key)}
        if not (self.settings["model"] and self.settings["data"]):
            raise InputError("The config names no model or no data. Add --config RECIPE.")
        if self.build:
            super().instantiate_classes()

    def check(self) -> None:
        """Build everything but the model and the trainer, and look for the data in its folder."""
        config = self.config.clone()
        del config["model"]
        with plain_errors():
            Pattern(self.config.model.get("init_args.points", "dense"))
            data = self.parser.instantiate_classes(config).data
            for split in ("train", "test") if self.command == "run" else ("test",):
                if getattr(data, "root", None):
                    data.samples(split)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        given = self.config_init.trainer
        self.folder = Path(
            self.config.run_dir or new_folder(given.default_root_dir or "", f"{self.label}-{self.command}")
        )
        if given.logger is None:
            wandb = wandb_logger(self.config_init.wandb, self.folder, self.settings)
            kwargs["logger"] = [CSVLogger(self.folder, "logs"), *([wandb] if wandb else [])]
        if given.precision is None and self.command in ("fit", "run"):
            device = pick_device("cpu" if given.accelerator == "cpu" else None)
            kwargs["precision"] = "bf16-mixed" if has_fast_bfloat16(device) else "32-true"
        if given.accelerator == "auto" and pick_device().type == "cpu":
            kwargs["accelerator"] = "cpu"  # not Apple's MPS, on which nothing here has been checked
        chosen = _as_list(given.callbacks)
        return super().instantiate_trainer(
            default_root_dir=str(self.folder),
            plugins=[*_as_list(given.plugins), AtomicCheckpointIO()],
            callbacks=chosen + self._standard_callbacks(chosen),
            **kwargs,
        )

    def _standard_callbacks(self, chosen: list[Callback]) -> list[Callback]:
        """Those that the config has not replaced with its own instance."""
        given = self.config_init.trainer
        callbacks: list[Callback] = [
            Previews(),
            FrameScores(),
            PredictionWriter(),
            GracefulStop(),
            RunRecord(self.settings),
        ]
        if given.enable_progress_bar is not False:
            callbacks.append(TQDMProgressBar(refresh_rate=10))
        if given.enable_checkpointing is not False:
            common: dict[str, Any] = {"dirpath": self.folder / "checkpoints", "enable_version_counter": False}
            callbacks.append(
                ModelCheckpoint(filename="best", monitor="val/loss", save_on_train_epoch_end=False, **common)
            )
            callbacks.append(ModelCheckpoint(filename="last", every_n_train_steps=self.config.save_every, **common))
        family: dict[type, type] = {TQDMProgressBar: ProgressBar}
        return [c for c in callbacks if not any(isinstance(own, family.get(type(c), type(c))) for own in chosen)]


def _as_list(value: Any) -> list:
    return value if isinstance(value, list) else [value] if value else []
