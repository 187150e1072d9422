"""Merging layers of settings into one config."""

import difflib
from collections.abc import Iterable
from typing import Any

import torch.optim
from lightning import LightningDataModule

import datamodules
import depthsuite
import lightning_modules
from depthsuite.errors import InputError
from depthsuite.records.settings import Settings, flatten, is_under
from depthsuite.runtime.classes import constructor_parameters, import_named, import_path
from experiments.training.arguments import Layer
from lightning_modules import Experiment

# The settings whose value is a class, and the packages in which a bare name is looked up.
CLASS_SETTINGS = {
    "model": (lightning_modules,),
    "model.network": (depthsuite,),
    "model.criterion": (depthsuite,),
    "model.pairs": (depthsuite,),
    "model.augmentation": (depthsuite,),
    "model.held_out": (depthsuite,),
    "model.optimizer": (depthsuite, torch.optim),
    "model.scheduler": (depthsuite, torch.optim.lr_scheduler),
    "data": (datamodules,),
    "data.segmenter": (depthsuite,),
}
CALLBACKS = "trainer.callbacks"
_WITHOUT = {
    "scheduler": "For a constant rate, use --model.scheduler ConstantLR --model.scheduler.factor 1.",
    "augmentation": "For none, use --model.augmentation.sensor 0 --model.augmentation.distorted_prior 0.",
}


def merge(layers: Iterable[Layer]) -> Settings:
    """Later layers win. A class keeps those earlier settings that it takes, and drops the rest."""
    settings: Settings = {}
    for layer in layers:
        layer = _with_one_rate(layer)
        for key, value in layer:
            _drop_outdated(settings, key, value)
        for key, value in layer:
            _apply(settings, key, value)
    return settings


def class_at(settings: Settings, key: str) -> Any:
    """The class, or for a loss the function, that a setting names; None if it is unset."""
    name = settings.get(key)
    if name is None:
        return None
    if "." in str(name):
        return import_named(str(name))
    for package in CLASS_SETTINGS[key]:
        for exported in package.__all__:
            if exported.lower() == str(name).lower():
                return getattr(package, exported)
    raise InputError(f"{key} is '{name}', which is none of our classes. Name your own by its import path, as lab.Mine.")


def with_defaults(settings: Settings) -> Settings:
    """Name the parts that the module would choose for itself, so that the record shows them and their settings."""
    module = module_class(settings)
    settings = {"trainer.gradient_clip_val": module.gradient_clip, **settings}
    for name, owner in constructor_parameters(module).items():
        default = vars(owner).get("default_parts", {}).get(name)
        if (
            default
            and settings.setdefault(f"model.{name}", import_path(module.default_parts.get(name, default))) is None
        ):
            raise InputError(f"model.{name} can't be null. {_WITHOUT.get(name, 'Leave it out to get the default.')}")
    return settings


def module_class(settings: Settings) -> type[Experiment]:
    module = class_at(settings, "model")
    if module is None or settings.get("data") is None:
        raise InputError("The config names no model or no data. Add --config RECIPE.")
    _check_base(settings, "model", Experiment)
    return module


def checked(settings: Settings) -> Settings:
    """With every class under its import path, once each is known to fit and to take its settings."""
    _check_base(settings, "model.network", module_class(settings).network_type)
    _check_base(settings, "data", LightningDataModule)
    settings = dict(settings)
    for key in CLASS_SETTINGS:
        named = class_at(settings, key)
        if named is None:
            continue
        settings[key] = import_path(named)
        accepted = _accepted(named)
        if unknown := _children(settings, key) - accepted - {"dict_kwargs"}:
            name = min(unknown)
            close = difflib.get_close_matches(name, accepted, 1)
            choices = ", ".join(sorted(accepted)) or "none"
            advice = f"Did you mean {key}.{close[0]}?" if close else f"It takes: {choices}."
            raise InputError(f"{named.__name__} has no setting {key}.{name}. {advice}")
    return settings


def nest(settings: Settings, parent: str = "") -> Any:
    """The config that LightningCLI takes: the inverse of ``flatten``."""
    prefix = f"{parent}." if parent else ""
    names = dict.fromkeys(key.removeprefix(prefix).partition(".")[0] for key in settings if key.startswith(prefix))
    children = {name: nest(settings, prefix + name) for name in names}
    own = settings.get(parent)
    if not children:
        return own
    if own is None:
        return children
    extra = {"dict_kwargs": children.pop("dict_kwargs")} if "dict_kwargs" in children else {}
    return {"class_path": own, "init_args": children, **extra}


def _with_one_rate(layer: Layer) -> Layer:
    """The optimiser's rate is the module's ``lr``, under either name."""
    given = dict(layer)
    if "model.optimizer.lr" in given and "model.lr" in given:
        raise InputError("model.lr and model.optimizer.lr are both set, and are the same setting. Keep one.")
    return [("model.lr" if key == "model.optimizer.lr" else key, value) for key, value in layer]


def _drop_outdated(settings: Settings, key: str, value: Any) -> None:
    """Remove the earlier layers' settings of ``key`` that its new ``value`` does not take."""
    earlier = _children(settings, key)
    if not earlier or settings.get(key, "unset") == value:
        return
    kept = _accepted(class_at({key: value}, key)) if key in CLASS_SETTINGS else set()
    outdated = [f"{key}.{name}" for name in earlier - kept]
    for own in [own for own in settings if is_under(own, outdated)]:
        del settings[own]


def _apply(settings: Settings, key: str, value: Any) -> None:
    if key.endswith("+"):
        key = key.removesuffix("+")
        settings[key] = [*_as_list(settings.get(key)), *_as_list(value)]
    elif key.startswith(f"{CALLBACKS}.") and settings.get(CALLBACKS):  # a setting of the last one
        *others, last = _as_list(settings[CALLBACKS])
        settings[CALLBACKS] = [*others, nest(flatten({CALLBACKS: last}) | {key: value}, CALLBACKS)]
    else:
        settings[key] = value


def _as_list(value: Any) -> list:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _children(settings: Settings, key: str) -> set[str]:
    return {own.removeprefix(f"{key}.").partition(".")[0] for own in settings if own.startswith(f"{key}.")}


def _accepted(named: Any) -> set[str]:
    return set(constructor_parameters(named)) if isinstance(named, type) else set()


def _check_base(settings: Settings, key: str, base: type) -> None:
    named = class_at(settings, key)
    if named is not None and not (isinstance(named, type) and issubclass(named, base)):
        raise InputError(f"{key} is {settings[key]}; expected a subclass of {import_path(base)}.")
