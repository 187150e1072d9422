"""A study: variants times a grid times seeds, each one a run of a recipe."""

import math
import re
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from experiments.configs import as_flags, locate, read_yaml, shipped

MAX_TRIALS = 1000
_KEYS = {"title", "method", "metrics", "published", "recipe", "command", "settings", "variants", "grid", "seeds"}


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
    recipe: str | None = None
    command: str = "run"
    settings: dict[str, Any] = field(default_factory=dict)
    variants: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=lambda: [0])

    def trials(self, seeds: list[int] | None = None) -> list[Trial]:
        seeds, trials = seeds or self.seeds, []
        if max(len(self.variants), 1) * len(seeds) * math.prod(map(len, self.grid.values())) > MAX_TRIALS:
            raise InputError(f"The study has more than the limit of {MAX_TRIALS} trials. Split it.")
        for (name, own), point in product((self.variants or {"": {}}).items(), product(*self.grid.values())):
            cell = dict(zip(self.grid, point, strict=True))
            variant = (
                " ".join([str(name), *(f"{k.rpartition('.')[2]}={v}" for k, v in cell.items())]).strip() or "default"
            )
            settings = {**self.settings, **(own or {}), **cell}
            recipe, command = (settings.pop("recipe", self.recipe), settings.pop("command", self.command))
            if not recipe or command not in ("run", "test"):
                raise InputError(f"The variant '{variant}' needs a 'recipe', and a 'command' of run or test.")
            recipe = recipe if recipe in shipped("recipes") else str(locate(recipe, "recipes", self.folder).resolve())
            # Without training, another seed would only repeat the run.
            for seed in seeds if command == "run" else seeds[:1]:
                labels = {"seed_everything": seed, "wandb.study": self.name, "wandb.variant": variant}
                trials.append(Trial(variant, seed, command, [f"--config={recipe}", *as_flags(settings | labels)]))
        if len({trial.name for trial in trials}) < len(trials):
            raise InputError("Two trials of the study would share a folder. Give each variant and seed its own name.")
        return trials


def load_study(name: str, small: bool = False) -> Study:
    """The keys under ``small`` replace the others in the small form."""
    path = locate(name, "studies")
    content = read_yaml(path)
    small_form = content.pop("small", None)
    if small and small_form is None:
        raise InputError(f"{path} has no 'small' form. Add one, or drop --small.")
    content |= small_form if small else {}
    if unknown := content.keys() - _KEYS:
        raise InputError(
            f"{path} has the unknown keys {sorted(unknown)}. Expected some of: {', '.join(sorted(_KEYS))}."
        )
    blank = Study("", path.parent)
    for key, value in content.items():
        kind = str if key == "recipe" else type(getattr(blank, key))
        if not isinstance(value, kind) or (
            key == "grid" and not all(isinstance(v, list) for v in content["grid"].values())
        ):
            raise InputError(
                f"In {path}, '{key}' is {value!r}; expected a {kind.__name__}{' of lists' * (key == 'grid')}."
            )
    stem = name if name in shipped("studies") else path.stem
    return Study(_slug(stem) + "-small" * small, path.parent, **content)


def _slug(text: str) -> str:
    return re.sub(r"[^\w.=+]+", "-", text).strip("-.") or "-"
