"""A trainer command's arguments, read once. This imports nothing heavy, so a mistake shows at once."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from depthsuite.files.yaml_files import parse_yaml, read_yaml
from depthsuite.records.settings import flatten, plain_key
from experiments.configs import recipe_layers

# One source's settings, in the order given. A key that ends in + appends to a list.
Layer = list[tuple[str, Any]]

SECTIONS = ("model", "data", "trainer", "wandb")
SINGLE_SETTINGS = ("ckpt_path", "run_dir", "save_every", "seed_everything", "study", "variant", "test_only")
_QUERIES = ("help", "print_config", "print_shtab")


@dataclass(frozen=True)
class Recipe:
    """One ``--config``, with the recipes that it extends."""

    name: str
    layers: list[Layer]

    def names(self, key: str) -> bool:
        return any(own == key for layer in self.layers for own, _ in layer)

    @property
    def is_fragment(self) -> bool:
        """Whether it only changes another recipe, as a baseline does."""
        return not self.names("model")


@dataclass(frozen=True)
class Arguments:
    """Flags win over recipes, and a later recipe over an earlier one.

    Attributes:
        queries: Flags that print something in place of running, such as ``--help``.
    """

    recipes: list[Recipe] = field(default_factory=list)
    flags: Layer = field(default_factory=list)
    queries: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Arguments":
        """LightningCLI's syntax: ``--name value`` or ``--name=value``."""
        arguments = cls()
        waiting = list(words)
        while waiting:
            word = waiting.pop(0)
            flag, joined, value = word.partition("=")
            name = {"-c": "config", "-h": "help"}.get(flag, flag.removeprefix("--"))
            if not flag.startswith("-"):
                raise InputError(
                    f"Expected an option, such as --config RECIPE; got '{word}'. A list is one word, as in [1,2]."
                )
            if name in _QUERIES:
                arguments.queries.append(word)
                continue
            if name.endswith(".help"):
                arguments.queries.extend([word, *waiting[:1]])
                del waiting[:1]
                continue
            if name != "config":
                _check_name(name, "The command")
            if not joined:
                if not waiting or waiting[0].startswith("--"):
                    raise InputError(f"{flag} needs a value.")
                value = waiting.pop(0)
            if name == "config":
                arguments.recipes.append(_read_recipe(value))
            else:
                arguments.flags.extend(as_layer({name: _read_value(name, value)}))
        return arguments

    def after(self, settings: Mapping[str, Any], recipe: str | None = None) -> "Arguments":
        """These arguments, as if ``recipe`` and ``settings`` had come before them."""
        recipes = [_read_recipe(recipe), *self.recipes] if recipe else self.recipes
        return replace(self, recipes=recipes, flags=[*as_layer(settings), *self.flags])

    def then(self, settings: Mapping[str, Any]) -> "Arguments":
        """These arguments, with ``settings`` as their last flags."""
        return replace(self, flags=[*self.flags, *as_layer(settings)])

    @property
    def recipe_layers(self) -> list[Layer]:
        return [layer for recipe in self.recipes for layer in recipe.layers]

    def value(self, key: str) -> Any:
        """The last value that any recipe or flag gives ``key``; None if none does."""
        values = [value for layer in (*self.recipe_layers, self.flags) for own, value in layer if own == key]
        return values[-1] if values else None

    def path(self, key: str) -> Path | None:
        value = self.value(key)
        return Path(str(value)).expanduser() if value else None


def as_layer(settings: Mapping[str, Any]) -> Layer:
    layer: Layer = []
    for key, value in settings.items():
        if key.endswith("+"):
            layer.append((plain_key(key), value))
        else:
            layer.extend(flatten({key: value}).items())
    return layer


def _read_recipe(name: str) -> Recipe:
    layers = [list(settings.items()) for settings in recipe_layers(name)]
    for layer in layers:
        for key, _ in layer:
            _check_name(key, f"The recipe {name}")
    return Recipe(name, layers)


def _read_value(name: str, text: str) -> Any:
    """Other text stays text: the setting's type decides what it means."""
    if name in SECTIONS and text.endswith((".yaml", ".yml", ".json")):
        return read_yaml(Path(text))
    if name not in ("study", "variant", "run_dir") and text.startswith(("{", "[")):
        return parse_yaml(text, f"--{name}")
    return None if text == "null" else text


def _check_name(key: str, source: str) -> None:
    known = (*SECTIONS, *SINGLE_SETTINGS)
    first = key.partition(".")[0]
    if first not in known:
        close = difflib.get_close_matches(first, (*known, "config", "extends"), 1)
        guess = f" Did you mean {close[0]}?" if close else ""
        raise InputError(
            f"{source} has no option --{first}.{guess} Options are like --trainer.max_steps, --model.lr, "
            "--data.root and --ckpt_path; 'depthsuite fit --help' lists them."
        )
