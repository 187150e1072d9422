"""Configs, recipes and studies as YAML."""

from pathlib import Path
from typing import Any

import yaml

from depthsuite.errors import InputError, reading

# The C loader is ten times as fast, but PyYAML can be built without it.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_yaml(path: Path) -> dict[str, Any]:
    with reading(path, "YAML"):
        content = parse_yaml(path.read_text("utf-8-sig"), path)
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no settings; expected a YAML mapping of names to values.")
    return content


def parse_yaml(text: str, origin: object) -> Any:
    try:
        return yaml.load(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{origin}, line {line}: {error.problem}. Fix the YAML.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not YAML: {str(error).splitlines()[0]}. Save it as plain text.") from error
