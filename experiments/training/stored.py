"""The settings that a checkpoint brings. Nothing that it names is built unless it derives from our base classes."""

from collections.abc import Iterable
from typing import Any

from depthsuite.errors import InputError
from depthsuite.records.settings import SEED, Settings, flatten, is_under, plain_key
from depthsuite.runtime.classes import find_subclass
from depthsuite.runtime.specs import Configurable, check_buildable, is_spec
from depthsuite.weights.checkpoints import Checkpoint
from experiments.training.layering import CALLBACKS, CLASS_SETTINGS
from lightning_modules.restoring import FACTORIES, stored_arguments

# These belong to the machine that trained it, or name classes that are not ours.
_NOT_BROUGHT = (
    CALLBACKS,
    "trainer.logger",
    "trainer.plugins",
    "trainer.profiler",
    "trainer.strategy",
    "trainer.default_root_dir",
)


def stored_network(checkpoint: Checkpoint) -> Settings:
    return _vetted({"model.network": checkpoint.header.network}, checkpoint)


def stored_module(checkpoint: Checkpoint) -> Settings:
    """The LightningModule with its network; the network alone, where the file names no module."""
    model = checkpoint.header.config.get("model")
    if not model:
        return stored_network(checkpoint)
    arguments, _ = stored_arguments(checkpoint)
    return _vetted({"model": {"class_path": model["class_path"], "init_args": arguments}}, checkpoint)


def stored_data(checkpoint: Checkpoint) -> Settings:
    """The data, and the callbacks of ours that went with it."""
    config = checkpoint.header.config
    if not config.get("data"):
        return {}
    callbacks = [callback for callback in _callbacks(config) if _is_ours(callback)]
    return _vetted({"data": config["data"], CALLBACKS: callbacks or None}, checkpoint)


def stored_prior(checkpoint: Checkpoint) -> Settings:
    prior = checkpoint.header.prior
    return {} if prior is None else _vetted({"data.prior": prior}, checkpoint)


def stored_labels(checkpoint: Checkpoint) -> Settings:
    """Its seed and its place in a study. It may keep a run off W&B, but never sends one there."""
    settings = flatten(checkpoint.header.config)
    labels = {key: settings[key] for key in (SEED, "study", "variant", "wandb.project") if key in settings}
    if settings.get("wandb.mode") in ("offline", "disabled"):
        labels["wandb.mode"] = settings["wandb.mode"]
    return _vetted(labels, checkpoint)


def stored_trainer(checkpoint: Checkpoint) -> Settings:
    settings = flatten(checkpoint.header.config)
    wanted = {key: value for key, value in settings.items() if is_under(key, ("trainer", "save_every"))}
    return _vetted({key: value for key, value in wanted.items() if not is_under(key, _NOT_BROUGHT)}, checkpoint)


def foreign_callbacks(checkpoint: Checkpoint) -> list[str]:
    """The run's callbacks that a checkpoint is not trusted to build."""
    foreign = [callback for callback in _callbacks(checkpoint.header.config) if not _is_ours(callback)]
    return [str(callback["class_path"] if is_spec(callback) else callback) for callback in foreign]


def _callbacks(config: dict[str, Any]) -> Iterable[Any]:
    callbacks = (config.get("trainer") or {}).get("callbacks") or []
    return callbacks if isinstance(callbacks, list) else [callbacks]


def _is_ours(callback: Any) -> bool:
    try:
        check_buildable(callback)
    except InputError:
        return False
    return is_spec(callback)


def _vetted(config: dict[str, Any], checkpoint: Checkpoint) -> Settings:
    """``config`` as settings. A setting names a class if it is a spec, if it has settings of its own, or by its key."""
    settings = flatten(config)
    class_keys = {*CLASS_SETTINGS, *_spec_keys(config), *(key.rpartition(".")[0] for key in settings)}
    try:
        for key, value in settings.items():
            if key.endswith("+") or (isinstance(value, str) and "class_path" in value):
                raise InputError(f"Its setting {key} is not plain data.")
            if value is not None and key in class_keys:
                find_subclass(str(value), FACTORIES.get(key.removeprefix("model."), Configurable))
            check_buildable(value)
    except InputError as error:
        raise InputError(f"{checkpoint.path} can't be opened. {error}") from error
    return settings


def _spec_keys(node: Any, key: str = "") -> set[str]:
    if not isinstance(node, dict):
        return set()
    below = {found for name, child in node.items() for found in _spec_keys(child, f"{key}.{name}")}
    return below | {plain_key(key)} if is_spec(node) else below
