"""Configs, recipes, studies and calibration as YAML."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from depthsuite.errors import InputError, reading

MAX_YAML_BYTES = 4 * 2**20
MAX_VALUES = 500_000  # with every alias written out
MAX_NESTING = 50
_MERGE_KEY = "<<"

# The C loaders are ten times as fast, but PyYAML can be built without them.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_yaml(path: Path) -> dict[str, Any]:
    with reading(path, "YAML"):
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_YAML_BYTES // 2**20} MB for YAML. Check the path.")
        content = parse_yaml(path.read_text("utf-8-sig"), path)
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no settings; expected a YAML mapping of names to values.")
    return content


def parse_yaml(text: str, origin: object) -> Any:
    with _explained(origin):
        _check_extent(text, origin)
        _refuse_repeated_keys(yaml.compose(text, _LOADER), origin)
        return yaml.load(text, _LOADER)


def parse_yaml_as_text(text: str, origin: object) -> list[Any]:
    """Every document, with tags ignored and every value left as text."""
    with _explained(origin):
        _check_extent(text, origin)
        return list(yaml.load_all(text, _TEXT_LOADER))


@contextmanager
def _explained(origin: object) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{origin}, line {line}: {error.problem}. Fix the YAML.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not YAML: {str(error).splitlines()[0]}. Save it as plain text.") from error


def _refuse_repeated_keys(node: yaml.Node | None, origin: object) -> None:
    """PyYAML keeps the last of them, which would silently drop the settings under the first."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item, origin)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != _MERGE_KEY:
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise InputError(f"{origin}, line {line}: '{key.value}' is given twice. Join the two into one.")
                seen.add(key.value)
            _refuse_repeated_keys(value, origin)


def _check_extent(text: str, origin: object) -> None:
    """Count the values without building them: a few lines of nested aliases can stand for billions."""
    count = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # the anchor of each, and the count at its start
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if count > MAX_VALUES or len(open_collections) > MAX_NESTING:
            raise InputError(
                f"{origin} is past the limit of {MAX_VALUES:,} values or {MAX_NESTING} levels, with its aliases "
                "written out. Remove the nested aliases or brackets."
            )
