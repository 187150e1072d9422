"""Which code ran: our commit, and a digest of the user's own classes."""

import inspect
import json
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from types import ModuleType
from typing import Any

from depthsuite.runtime.classes import OUR_PACKAGES
from depthsuite.runtime.digests import files_digest

# A run's versions.json names the releases of these.
_LIBRARIES = ("torch", "lightning", "timm")
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@cache
def our_commit() -> str | None:
    """The commit of a clone, with ``-dirty`` after an edit, or of an install from a git URL. A wheel has none."""
    root = Path(__file__).parents[2]
    try:
        if (root / ".git").exists():
            command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
            return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
        origin = json.loads(distribution("depthsuite").read_text("direct_url.json") or "{}")
    except (OSError, PackageNotFoundError):
        return None
    return origin.get("vcs_info", {}).get("commit_id")


def outside_code_digest(definitions: Iterable[Any]) -> str | None:
    """A hash of the files that define these classes and functions, and of the user's files that those import.

    Returns:
        None if all of them are ours or a library's.
    """
    found: set[ModuleType] = set()
    for definition in definitions:
        _collect(inspect.getmodule(definition), found)
    return (
        files_digest(Path(str(module.__file__)) for module in sorted(found, key=lambda module: module.__name__))
        if found
        else None
    )


def _collect(module: ModuleType | None, found: set[ModuleType]) -> None:
    if module is None or module in found or not _is_outside(module):
        return
    found.add(module)
    for value in list(vars(module).values()):
        if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
            imported = inspect.getmodule(value)
            if not str(getattr(imported, "__file__", "")).startswith(_INSTALLED):
                _collect(imported, found)


def _is_outside(module: ModuleType) -> bool:
    package = module.__name__.partition(".")[0]
    if package in OUR_PACKAGES or package in _LIBRARIES or package in sys.stdlib_module_names:
        return False
    return Path(getattr(module, "__file__", None) or "").is_file()
