"""A study: variants times a grid times seeds, each one a run of a recipe."""

import json
import math
import re
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from depthsuite.files.yaml_files import read_yaml
from experiments.configs import baseline_parts, locate, shipped

MAX_TRIALS = 1000
# Each key of a study's file, its type, and that type in words.
_KEYS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "title": (str, "text"),
    "method": (str, "text"),
    "metrics": (list, "a list"),
    "published": (dict, "a dict"),
    "recipe": ((str, list), "a recipe or a list of them"),
    "command": (str, "run or test"),
    "settings": (dict, "a dict"),
    "variants": (dict, "a dict of dicts"),
    "grid": (dict, "a dict of lists"),
    "seeds": (list, "a list"),
}


@dataclass(frozen=True)
class Trial:
    variant: str
    seed: int
    command: str
    args: list[str]

    @property
    def name(self) -> str:
        return f"{_slug(self.variant)}/seed-{self.seed}"


@dataclass(frozen=True)
class Study:
    """One form of a study's file; ``docs/studies.md`` describes the keys."""

    name: str
    folder: Path
    title: str = ""
    method: str = "starrygazer"
    metrics: list[str] = field(default_factory=list)
    published: dict[str, dict[str, float]] = field(default_factory=dict)
    recipe: str | list[str] | None = None
    command: str = "run"
    settings: dict[str, Any] = field(default_factory=dict)
    variants: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=lambda: [0])

    def trials(self, seeds: list[int] | None = None) -> list[Trial]:
        seeds = seeds or self.seeds
        variants = self.variants or {"": None}
        if len(variants) * len(seeds) * math.prod(map(len, self.grid.values())) > MAX_TRIALS:
            raise InputError(f"The study has more than the limit of {MAX_TRIALS} trials. Split it.")
        trials = []
        for name, own in variants.items():
            if both := self.grid.keys() & (own or {}).keys():
                raise InputError(f"The variant '{name}' and the grid both set '{min(both)}'. Set it in one of them.")
            for values in product(*self.grid.values()):
                cell = dict(zip(self.grid, values, strict=True))
                trials += self._trials_of(_variant_name(name, cell), self.settings | (own or {}) | cell, seeds)
        if len({trial.name for trial in trials}) < len(trials):
            raise InputError("Two trials of the study would share a folder. Give each variant and seed its own name.")
        return trials

    def _trials_of(self, variant: str, settings: dict[str, Any], seeds: list[int]) -> list[Trial]:
        recipes = settings.pop("recipe", self.recipe)
        command = settings.pop("command", self.command)
        if not recipes or command not in ("run", "test"):
            raise InputError(f"The variant '{variant}' needs a 'recipe', and a 'command' of run or test.")
        configs = [f"--config={self._located(name)}" for name in ([recipes] if isinstance(recipes, str) else recipes)]
        if command == "test":  # without training, another seed would only repeat the run
            seeds = seeds[:1]
        trials = []
        for seed in seeds:
            labels = {"seed_everything": seed, "study": self.name, "variant": variant}
            trials.append(Trial(variant, seed, command, [*configs, *as_flags(settings | labels)]))
        return trials

    def _located(self, recipe: str) -> str:
        if recipe in shipped("recipes") or baseline_parts(recipe):
            return recipe
        return str(locate(recipe, "recipes", self.folder).resolve())


def load_study(name: str, small: bool = False) -> Study:
    """The keys under ``small`` replace the others in the small form."""
    path = locate(name, "studies")
    content = read_yaml(path)
    small_form = content.pop("small", None)
    stem = _slug(name if name in shipped("studies") else path.stem)
    if small:
        if not isinstance(small_form, dict):
            raise InputError(f"{path} has no 'small' form. Add one, or drop --small.")
        content |= small_form
        stem += "-small"
    _check_keys(content, path)
    return Study(stem, path.parent, **content)


def as_flags(settings: dict[str, Any]) -> list[str]:
    """``{"data.points": "grid:8"}`` as ``["--data.points=grid:8"]``, for the command line of another process."""
    return [f"--{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in settings.items()]


def _check_keys(content: dict[str, Any], path: Path) -> None:
    if unknown := content.keys() - _KEYS.keys():
        raise InputError(f"{path} has the unknown keys {sorted(unknown)}. Expected some of: {', '.join(_KEYS)}.")
    entry_types: dict[str, Any] = {"grid": list, "variants": dict | None}
    for key, value in content.items():
        kind, words = _KEYS[key]
        fits = isinstance(value, kind)
        if fits and key in entry_types:
            fits = all(isinstance(entry, entry_types[key]) for entry in content[key].values())
        if not fits:
            raise InputError(f"In {path}, '{key}' is {value!r}; expected {words}.")


def _variant_name(name: object, cell: dict[str, Any]) -> str:
    choices = [f"{key.rpartition('.')[2]}={value}" for key, value in cell.items()]
    return " ".join([str(name), *choices]).strip() or "default"


def _slug(text: str) -> str:
    return re.sub(r"[^\w.=+]+", "-", text).strip("-.") or "-"
