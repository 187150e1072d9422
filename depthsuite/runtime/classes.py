"""Classes by import path."""

import inspect
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, TypeVar

from depthsuite.errors import InputError

OUR_PACKAGES = ("depthsuite", "lightning_modules", "datamodules", "callbacks", "experiments")

Base = TypeVar("Base")


def import_path(named: Any) -> str:
    """The shortest path of a class or function: through the outermost package that exports it."""
    name = named.__qualname__
    parts = named.__module__.split(".")
    for length in range(1, len(parts)):
        package = ".".join(parts[:length])
        if getattr(sys.modules.get(package), name, None) is named:
            return f"{package}.{name}"
    return f"{named.__module__}.{name}"


def import_named(path: str) -> Any:
    """What ``module.name`` names. Use it for what the user typed, and ``find_subclass`` for what a file says."""
    module_name, _, name = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        raise InputError(f"'{path}' is not an import path. Expected one such as lab.Mine.")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"'{path}' can't be imported: there is no module '{error.name}'. "
            "Run this from the folder that holds it, or install it."
        ) from error
    if not hasattr(module, name):
        raise InputError(f"'{path}' can't be imported: {inspect.getsourcefile(module)} defines no '{name}'.")
    return getattr(module, name)


def find_subclass(path: str, base: type[Base]) -> type[Base]:
    """The class at ``path``, which must derive from ``base``."""
    module_name = path.rpartition(".")[0]
    found: Any
    if not module_name or module_name == "__main__" or "<locals>" in path:
        found = _defined_in_this_process(path, base)
    elif module_name.partition(".")[0] in sys.stdlib_module_names or "__" in module_name:
        found = None  # none of these holds such a class, and importing some of them starts a program
    else:
        found = import_named(path)
    if not (isinstance(found, type) and issubclass(found, base)):
        bases = "any of depthsuite's base classes" if base.__name__ == "Configurable" else base.__name__
        raise InputError(f"'{path}' does not derive from {bases}, so it is not built.")
    return found


def constructor_parameters(cls: type) -> dict[str, type]:
    """Each keyword that ``cls`` takes, and the class that declares it. ``**kwargs`` leads to the base's."""
    owners: dict[str, type] = {}
    for owner in cls.__mro__[:-1]:
        if "__init__" not in vars(owner):
            continue
        _, *parameters = inspect.signature(vars(owner)["__init__"]).parameters.values()
        for parameter in parameters:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                owners.setdefault(parameter.name, owner)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return owners


def _defined_in_this_process(path: str, base: type[Base]) -> type[Base]:
    """A class from a script, a notebook or a function's body, which no import can reach."""
    matches = [cls for cls in _subclasses(base) if path in (cls.__name__, f"{cls.__module__}.{cls.__qualname__}")]
    if not matches:
        raise InputError(
            f"'{path}' was defined in a script, so it can't be imported. Define it here before you load the "
            "file. To use it from the command line, keep the class in a module, such as lab.py, and train again."
        )
    return matches[-1]


def _subclasses(base: type[Base]) -> Iterator[type[Base]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
