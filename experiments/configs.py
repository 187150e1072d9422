"""Recipes and studies: YAML files, named by a path or by their place in the package."""

import difflib
import json
import secrets
import time
from pathlib import Path
from typing import Any

import yaml

from depthsuite.errors import InputError, reading

HERE = Path(__file__).parent


def shipped(section: str) -> list[str]:
    """The names in ``recipes`` or ``studies``."""
    folder = HERE / section
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.yaml"))


def locate(name: str, section: str, beside: Path = Path()) -> Path:
    for path in (beside / Path(name).expanduser(), HERE / section / f"{name}.yaml"):
        if path.is_file():
            return path
    names = shipped(section)
    raise InputError(
        f"'{name}' is neither a file nor one of the shipped {section}. "
        f"Try: {', '.join(difflib.get_close_matches(name, names, 5, 0.5) or names)}."
    )


def read_yaml(path: Path) -> dict[str, Any]:
    with reading(path, "YAML"):
        try:
            content = yaml.safe_load(path.read_text("utf-8-sig"))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            raise InputError(f"{path}, line {line}: {error.problem}. Fix the YAML.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no settings; expected a YAML mapping of names to values.")
    return content


def recipe_layers(name: str, beside: Path = Path(), seen: tuple[Path, ...] = ()) -> list[dict[str, Any]]:
    """A recipe's settings, after those of each recipe that it ``extends``."""
    path = locate(name, "recipes", beside)
    if path.resolve() in seen:
        raise InputError(f"The recipe {path} extends itself. Remove the loop.")
    recipe = read_yaml(path)
    parent = recipe.pop("extends", None)
    return [*(recipe_layers(parent, path.parent, (*seen, path.resolve())) if parent else []), recipe]


def split_recipes(args: list[str]) -> tuple[list[str], list[str]]:
    """The names given with ``--config``, and every other argument."""
    names, rest, words = [], [], iter(args)
    for word in words:
        flag, joined, value = word.partition("=")
        if flag in ("--config", "-c"):
            names.append(value if joined else next(words, ""))
        else:
            rest.append(word)
    return names, rest


def new_folder(root: str | Path, label: str) -> Path:
    """A path under ``root`` that no other run will choose."""
    return Path(root, f"{label}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def as_flags(settings: dict[str, Any]) -> list[str]:
    """``{"data.points": "grid:8"}`` as ``["--data.points=grid:8"]``."""
    return [f"--{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in settings.items()]
