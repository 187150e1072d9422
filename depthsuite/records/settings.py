"""A config as flat settings, named as their flags are, and what makes two configs the same experiment.

``{"model": {"class_path": "StarryGazer", "init_args": {"lr": 0.1}}}`` is ``{"model": "StarryGazer", "model.lr": 0.1}``.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from depthsuite.runtime.digests import fingerprint

Settings = dict[str, Any]

SEED = "seed_everything"
# Labels, logging and the way to the hardware. None of them changes a score.
INCIDENTAL = (
    "study",
    "variant",
    "wandb",
    "save_every",
    "data.workers",
    "data.eval_batch_size",
    "data.stage1_batch_size",
    "trainer.accelerator",
    "trainer.strategy",
    "trainer.logger",
    "trainer.profiler",
    "trainer.default_root_dir",
    "trainer.enable_progress_bar",
    "trainer.enable_model_summary",
    "trainer.log_every_n_steps",
)


def flatten(config: Mapping[str, Any], prefix: str = "") -> Settings:
    """A class comes before its arguments. Lists, and mappings whose keys are not names, stay whole."""
    settings: Settings = {}
    for name, value in sorted(config.items(), key=lambda item: item[0] != "class_path"):
        key = plain_key(f"{prefix}.{name}")
        if isinstance(value, Mapping) and all(_is_name(child) for child in value):
            settings |= flatten(value, key)
        elif not (name.endswith(("init_args", "dict_kwargs")) and value is None):
            settings[key] = value
    return settings


def plain_key(key: str) -> str:
    """``model.init_args.lr`` as ``model.lr``, and ``model.class_path`` as ``model``."""
    return ".".join(part for part in key.split(".") if part not in ("", "init_args", "class_path"))


def is_under(key: str, parents: Iterable[str]) -> bool:
    """Whether ``key`` is one of ``parents``, or a setting of one."""
    return any(key == parent or key.startswith(f"{parent}.") for parent in parents)


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The settings that could change a score, and that both configs have but with different values."""
    ours, theirs = _essential(first), _essential(second)
    return {key: (value, theirs[key]) for key, value in ours.items() if theirs.get(key, value) != value}


def experiment_digest(config: Mapping[str, Any]) -> str:
    """A hash of the settings that could change a score, less the seed."""
    return fingerprint(sorted((key, value) for key, value in _essential(config).items() if key != SEED))


def _essential(config: Mapping[str, Any]) -> Settings:
    return {key: value for key, value in flatten(config).items() if not is_under(key, INCIDENTAL)}


def _is_name(key: object) -> bool:
    return isinstance(key, str) and all(part.isidentifier() for part in key.removesuffix("+").split("."))
