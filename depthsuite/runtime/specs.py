"""Objects as plain data, and back.

A spec is ``{"class_path": ..., "init_args": {...}}``, as in a LightningCLI config. Checkpoints store
specs in place of objects, so they open without unpickling.
"""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import partial
from os import PathLike, fspath
from typing import Any, Self, TypeVar

import numpy as np

from depthsuite.errors import InputError
from depthsuite.runtime.classes import find_subclass, import_path

Spec = dict[str, Any]
Base = TypeVar("Base")


class Configurable:
    """Remembers its constructor's arguments. Only subclasses of this are ever built from a file."""

    given_arguments: set[str]  # those that the caller named or placed, rather than left to their defaults
    _arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance = super().__new__(cls)
        if not _is_built_from_fields(cls):
            defaults, given = _bind(cls, args, kwargs)
            vars(instance).update(_arguments=defaults | given, given_arguments=set(given))
        return instance

    def arguments(self) -> dict[str, Any]:
        """The keywords that would build this object again."""
        cls: Any = type(self)
        if _is_built_from_fields(cls):
            return {field.name: getattr(self, field.name) for field in dataclasses.fields(cls) if field.init}
        return dict(self._arguments)


def is_spec(value: object) -> bool:
    return isinstance(value, Mapping) and "class_path" in value


def describe(value: Any) -> Any:
    """``value`` as data that JSON can hold. Of an object that is not ``Configurable``, only the class is kept."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, Configurable):
        return {"class_path": import_path(type(value)), "init_args": describe(value.arguments())}
    if isinstance(value, partial) and not value.args:
        return {**describe(value.func), "init_args": describe(value.keywords)}
    named = value if inspect.isclass(value) or inspect.isfunction(value) else type(value)
    return {"class_path": import_path(named)}


def build(spec: Spec, base: type[Base], **replacements: Any) -> Base:
    """The object that ``spec`` describes, if it is a ``base``. ``replacements`` stand in for stored arguments."""
    cls = find_subclass(spec["class_path"], base)
    stored = {name: value for name, value in init_args(spec).items() if name not in replacements}
    return construct(cls, build_value(stored) | replacements)


def construct(cls: type[Base], arguments: dict[str, Any]) -> Base:
    """``cls(**arguments)``, for arguments that were stored, and so may be for other code."""
    try:
        inspect.signature(cls.__init__).bind(None, **arguments)
    except TypeError as error:
        raise InputError(
            f"{import_path(cls)} was saved with the settings {sorted(arguments)}, which no longer fit it "
            f"({error}). Use the code that it was saved with."
        ) from error
    return cls(**arguments)


def build_value(value: Any) -> Any:
    """Plain data, with each spec in it built."""
    if is_spec(value):
        return build(value, Configurable)
    if isinstance(value, Mapping):
        return {key: build_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [build_value(item) for item in value]
    return value


def check_buildable(value: Any) -> None:
    """Raise unless every spec in ``value`` names a ``Configurable``. Nothing is built."""
    if is_spec(value):
        find_subclass(str(value["class_path"]), Configurable)
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            check_buildable(item)


def init_args(spec: Spec) -> dict[str, Any]:
    """A spec's arguments. jsonargparse keeps those that go to ``**kwargs`` apart."""
    return {**spec.get("init_args", {}), **spec.get("dict_kwargs", {})}


def _is_built_from_fields(cls: type) -> bool:
    """Whether its constructor is a dataclass's, whose fields already hold the arguments."""
    constructor_owner = next(base for base in cls.__mro__ if "__init__" in vars(base))
    return "__dataclass_fields__" in vars(constructor_owner)


def _bind(cls: Any, args: tuple, kwargs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A constructor's defaults, and one call's arguments. A default that is an object stays out of both."""
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    positional = [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    given = dict(zip(positional, args, strict=False)) | kwargs
    defaults = {}
    for parameter in parameters:
        if _is_plain(parameter.default):
            defaults[parameter.name] = parameter.default
        elif given.get(parameter.name) is parameter.default:
            del given[parameter.name]
    return defaults, given


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_plain(item) for item in value)
    return value is None or type(value) in (bool, int, float, str)
