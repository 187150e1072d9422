"""Finding files in a user's folders, and pairing them by name."""

import os
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

from depthsuite.errors import InputError
from depthsuite.files.images import PHOTO_SUFFIXES
from depthsuite.runtime.digests import fingerprint

RECEIPTS = ".done"  # in each folder that a command has written results to


def files_by_name(folder: Path, suffixes: Collection[str], skip: Iterable[Path | None] = ()) -> dict[str, list[Path]]:
    """Visible files below ``folder``, by relative path without the suffix, in sorted order.

    Files that a command wrote into a folder below it are left out.

    Args:
        skip: Folders and files to leave out, such as the folder that results go to.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    found: dict[str, list[Path]] = {}
    skipped = {path.resolve() for path in skip if path}
    root = folder.resolve()
    skipped_names = {path.name for path in skipped}
    visited = set()
    result_folders = []
    for parent, children, files in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        if RECEIPTS in children and real != root:
            result_folders.append(Path(parent))
        # os.walk descends only into the folders that are left in this list.
        children[:] = [name for name in sorted(children) if _worth_entering(Path(parent, name), root, skipped)]
        for filename in sorted(files):
            path = Path(parent, filename)
            is_skipped = filename in skipped_names and path.resolve() in skipped
            is_result = any(path.is_relative_to(out) and record_of(path, out).exists() for out in result_folders)
            if _visible(filename) and path.suffix.lower() in suffixes and not is_skipped and not is_result:
                name = path.relative_to(folder).with_suffix("").as_posix()
                found.setdefault(unicodedata.normalize("NFC", name), []).append(path)
    return dict(sorted(found.items()))


def record_of(result: Path, out: Path) -> Path:
    """The file that exists once a command has written ``result`` into its folder ``out``."""
    return out / RECEIPTS / fingerprint("file", result.relative_to(out).as_posix())


def find_photos(folder: Path, skip: Iterable[Path | None]) -> dict[str, list[Path]]:
    photos = files_by_name(folder, PHOTO_SUFFIXES, skip)
    if not photos:
        raise InputError(f"{folder} holds no photos; expected {', '.join(sorted(PHOTO_SUFFIXES))} files.")
    return photos


def only_file(files: dict[str, list[Path]], name: str, role: str) -> Path:
    """The one file called ``name``. ``role`` says what it is, such as "depth in sparse/"."""
    matches = files.get(name, [])
    if not matches:
        raise InputError(f"'{name}' has no {role}. Files are paired by name, less the suffix; add or rename it.")
    if len(matches) > 1:
        raise InputError(f"'{name}' has more than one {role}: {', '.join(p.name for p in matches)}. Keep one.")
    return matches[0]


def _worth_entering(folder: Path, root: Path, skipped: set[Path]) -> bool:
    """A link to a folder above ``root``, or to one that is reached by its own name, would repeat photos."""
    real = folder.resolve()
    reached_anyway = real.is_relative_to(root) and all(map(_visible, real.relative_to(root).parts))
    repeats = folder.is_symlink() and (reached_anyway or root.is_relative_to(real))
    return _visible(folder.name) and real not in skipped and not repeats


def _visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
