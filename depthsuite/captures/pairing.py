"""Finding files in a user's folders, and pairing them by name."""

import os
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

from depthsuite.errors import InputError


def files_by_name(folder: Path, suffixes: Collection[str], skip: Iterable[Path | None] = ()) -> dict[str, list[Path]]:
    """Visible files below ``folder``, by relative path without the suffix, in sorted order.

    Args:
        skip: Folders to leave out, such as the one that results go to.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    found: dict[str, list[Path]] = {}
    skipped = {path.resolve() for path in skip if path}
    for parent, children, files in os.walk(folder, followlinks=True):
        # os.walk descends only into the folders that are left in this list.
        children[:] = [name for name in children if _visible(name) and Path(parent, name).resolve() not in skipped]
        for filename in sorted(files):
            path = Path(parent, filename)
            if _visible(filename) and path.suffix.lower() in suffixes:
                name = path.relative_to(folder).with_suffix("").as_posix()
                found.setdefault(unicodedata.normalize("NFC", name), []).append(path)
    return dict(sorted(found.items()))


def only_file(files: dict[str, list[Path]], name: str, role: str) -> Path:
    """The one file called ``name``. ``role`` says what it is, such as "depth in sparse/"."""
    matches = files.get(name, [])
    if not matches:
        raise InputError(f"'{name}' has no {role}. Files are paired by name, less the suffix; add or rename it.")
    if len(matches) > 1:
        raise InputError(f"'{name}' has more than one {role}: {', '.join(p.name for p in matches)}. Keep one.")
    return matches[0]


def _visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
