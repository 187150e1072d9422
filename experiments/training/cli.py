"""LightningCLI: types a merged config, and builds its module, data and Trainer."""

import json
import re
import traceback
from argparse import ArgumentError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from jsonargparse import Namespace
from lightning import Callback, LightningDataModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from callbacks import (
    AtomicCheckpointIO,
    Banner,
    FrameScores,
    GracefulStop,
    PredictionWriter,
    Previews,
    RunCheckpoints,
    RunProgressBar,
    RunRecord,
)
from datamodules.base import with_absolute_paths
from depthsuite.errors import InputError
from depthsuite.records.record import TRAINING_COMMANDS
from depthsuite.records.settings import Settings
from depthsuite.runtime.classes import import_named
from depthsuite.runtime.device_number import with_device_number
from depthsuite.runtime.hardware import has_fast_bfloat16, pick_device
from experiments.training.cluster import with_cluster_environment
from experiments.training.devices import check_devices, check_nodes_can_meet
from experiments.training.layering import checked, nest, with_defaults
from experiments.training.tracking import Wandb
from experiments.training.wandb_run import wandb_logger
from lightning_modules import Experiment
from lightning_modules.restoring import FACTORIES

# These say where to work, and are no part of what a run is.
LOCATIONS = ("ckpt_path", "run_dir", "test_only")
TRAINER_DEFAULTS = {
    "default_root_dir": "runs",
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "log_every_n_steps": 10,
}


class DepthCLI(LightningCLI):
    """Parses ``settings`` at once, and builds nothing until it is asked to.

    Args:
        queries: Flags such as ``--help``, which print their answer and exit.
    """

    def __init__(self, command: str, settings: Settings, queries: Sequence[str] = ()) -> None:
        self.command = command
        self._settings = settings
        self._queries = queries
        super().__init__(
            Experiment,
            LightningDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            run=False,
            save_config_callback=None,
            seed_everything_default=0,
            trainer_defaults=TRAINER_DEFAULTS,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={"prog": f"depthsuite {command}", "exit_on_error": False},
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--ckpt_path", type=str | None, help="A checkpoint to resume or evaluate. It brings its module and prior.")
        add("--run_dir", type=str | None, help="Use this folder, not a new one, and resume or evaluate what it holds.")
        add("--save_every", type=int, default=500, help="Steps between saves of last.ckpt.")
        add("--study", type=str | None, help="The table that the run belongs to, and its W&B group.")
        add("--variant", type=str | None, help="Its row in that table; by default, its folder's name.")
        add("--test_only", type=bool, default=False, help="For 'prepare': leave out the training frames.")
        parser.add_class_arguments(Wandb, "wandb")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        if self._queries:
            is_whole = {"model", "data"} <= self._settings.keys()
            named = checked(with_defaults(self._settings)) if is_whole else self._settings
            with plain_errors():
                parser.parse_args([f"--config={json.dumps(with_device_number(nest(named) or {}))}", *self._queries])
        self.config = self._parse(self._settings)

    def instantiate_classes(self) -> None:
        """Left to the ``build`` methods, since a sweep checks many configs that it does not run."""
        self.plain_config = self._plain(self.config)

    def resolve_other(self, settings: Settings) -> dict[str, Any]:
        """Another run's settings as a whole config, to compare with ``plain_config``."""
        return self._plain(self._parse(settings))

    def build_data(self) -> LightningDataModule:
        return self._build("data", self.config.data)

    def build_module(self, resuming: bool = False) -> Experiment:
        """A resumed run does not read the weights that it started from, which may be gone."""
        config = self.config.model.clone()
        arguments = config.get("init_args", Namespace())
        if resuming and "weights" in arguments:
            arguments.weights = None
        for name in FACTORIES:
            # Unlike jsonargparse's own callable, a partial shows its class and its settings.
            spec = arguments.get(name)
            if isinstance(spec, Namespace):
                keywords = vars(spec.get("init_args", Namespace())) | spec.get("dict_kwargs", {})
                arguments[name] = partial(import_named(spec.class_path), **keywords)
        return self._build("model", config)

    def build_trainer(self, folder: Path) -> Trainer:
        given = self._build("trainer", self.config.trainer)
        options = dict(vars(given))
        if given.logger is None:
            wandb = wandb_logger(self._build("wandb", self.config.wandb), folder, self.command, self.plain_config)
            options["logger"] = [CSVLogger(folder, "logs"), wandb] if wandb else CSVLogger(folder, "logs")
        if given.precision is None and self.command in TRAINING_COMMANDS:
            device = pick_device("cpu" if given.accelerator == "cpu" else None)
            options["precision"] = "bf16-mixed" if has_fast_bfloat16(device) else "32-true"
        if given.accelerator == "auto" and pick_device().type == "cpu":
            options["accelerator"] = "cpu"  # not Apple's MPS, on which nothing here has been checked
        check_devices(options["accelerator"], given.devices)
        options["default_root_dir"] = str(folder)
        plugins = [*_as_list(given.plugins), AtomicCheckpointIO()]
        options["plugins"] = with_cluster_environment(plugins, given.devices, given.num_nodes)
        options["callbacks"] = self._with_standard_callbacks(_as_list(given.callbacks))
        with plain_errors():
            trainer = Trainer(**options)
        check_nodes_can_meet(trainer)
        return trainer

    def _parse(self, settings: Settings) -> Namespace:
        settings = checked(with_defaults(settings))
        config = nest({key: value for key, value in settings.items() if key not in ("ckpt_path", "run_dir")})
        if isinstance(config["data"], dict):
            config["data"]["init_args"] = with_absolute_paths(config["data"]["init_args"])
        with plain_errors():
            return self.parser.parse_object(with_device_number(config))

    def _plain(self, config: Namespace) -> dict[str, Any]:
        dumped = json.loads(self.parser.dump(config, "json", skip_unset=False, skip_validation=True))
        return {key: value for key, value in dumped.items() if key not in LOCATIONS}

    def _build(self, section: str, config: Namespace) -> Any:
        with plain_errors():
            return self.parser.instantiate(Namespace({section: config}), instantiate_groups=section == "wandb")[section]

    def _with_standard_callbacks(self, chosen: list[Callback]) -> list[Callback]:
        """Adds those that the config has not replaced with its own instance."""
        trainer = self.config.trainer
        standard: dict[type, Callback] = {
            Banner: Banner(),
            Previews: Previews(),
            FrameScores: FrameScores(),
            PredictionWriter: PredictionWriter(),
            GracefulStop: GracefulStop(),
        }
        if trainer.enable_progress_bar is not False:
            standard[ProgressBar] = RunProgressBar(refresh_rate=10)
        if trainer.enable_checkpointing is not False:
            standard[RunCheckpoints] = RunCheckpoints(self.config.save_every)
        if any(isinstance(callback, RunRecord) for callback in chosen):
            raise InputError("Every run has a RunRecord, so trainer.callbacks takes none. Use --study and --variant.")
        missing = [callback for kind, callback in standard.items() if not any(isinstance(own, kind) for own in chosen)]
        return [*chosen, *missing, RunRecord(self.config.study, self.config.variant, self.plain_config, self.command)]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report a bad config as an ``InputError``. jsonargparse wraps a constructor's error, which is clearer bare."""
    try:
        yield
    except (ArgumentError, MisconfigurationException, ValueError) as error:
        causes: list[BaseException] = [error]
        while cause := causes[-1].__cause__ or causes[-1].__context__:
            causes.append(cause)
        if ours := [cause for cause in causes if isinstance(cause, InputError)]:
            raise InputError(str(ours[0])) from error
        if isinstance(error, ArgumentError | MisconfigurationException):
            raise InputError(_condensed(str(error))) from error
        root = causes[-1]
        place = traceback.extract_tb(root.__traceback__)[-1]
        raise InputError(
            f"The config could not be built: {type(root).__name__}: {root} ({place.filename}, line {place.lineno}). "
            "Check its settings; DEPTHSUITE_TRACEBACK=1 shows the whole traceback."
        ) from error


def _condensed(message: str) -> str:
    """The first leaf of jsonargparse's report, which has a level for each class and a branch for each type."""
    keys = []
    for line in (line.strip(" -") for line in message.splitlines() if line.strip(" -")):
        if key := re.fullmatch(r'Parser key "(.+)":', line):
            keys.append(key[1])
        elif not line.startswith(
            ("Does not validate", "Subtypes:", "Errors:", "Problem with", "Expected a <class 'None")
        ):
            return f"{'.'.join(keys)}: {line}" if keys else message
    return message


def _as_list(value: Any) -> list:
    if not value:
        return []
    return value if isinstance(value, list) else [value]
