"""Recipes and studies: YAML files, named by a path or by their place in the package."""

import difflib
from pathlib import Path

from depthsuite import migration
from depthsuite.errors import InputError
from depthsuite.files.yaml_files import read_yaml
from depthsuite.records.settings import Settings, flatten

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


def baseline_parts(name: str) -> list[str]:
    """``baselines/DATA_METHOD`` is short for ``starrygazer/DATA`` and ``baselines/METHOD``. Else, nothing."""
    data, _, method = name.removeprefix("baselines/").partition("_")
    parts = [f"starrygazer/{data}", f"baselines/{method}"]
    is_short_form = name.startswith("baselines/") and name not in shipped("recipes")
    return parts if is_short_form and set(parts) <= set(shipped("recipes")) else []


def recipe_layers(name: str, beside: Path = Path(), seen: tuple[Path, ...] = ()) -> list[Settings]:
    """A recipe's settings, after those of each recipe that it ``extends``."""
    if parts := baseline_parts(name):
        return [layer for part in parts for layer in recipe_layers(part)]
    path = locate(name, "recipes", beside)
    if path.resolve() in seen:
        raise InputError(f"The recipe {path} extends itself. Remove the loop.")
    recipe = migration.upgrade_config(read_yaml(path))
    parents = recipe.pop("extends", None) or []
    if isinstance(parents, str):
        parents = [parents]
    if not isinstance(parents, list) or not all(isinstance(word, str) for word in [*parents, *recipe]):
        raise InputError(f"{path} is not a recipe: its keys must be names, and 'extends' a recipe or a list of them.")
    inherited = [layer for parent in parents for layer in recipe_layers(parent, path.parent, (*seen, path.resolve()))]
    return [*inherited, flatten(recipe)]
