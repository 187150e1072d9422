"""Arrays on disk, keyed by what they were computed from."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from depthsuite.files.atomic import write_bytes

CACHE_FORMAT = 1
SECTIONS = {
    "stage1": "priors and segments",
    "frames": "your own frames, decoded",
    "scenes": "rendered scenes",
    "shards": "parquet shards, indexed",
    "tokens": "a frozen backbone's tokens",
    "receipts": "lists of what has been prepared",
}
Arrays = dict[str, np.ndarray]


def cache_root() -> Path:
    return Path(os.environ.get("DEPTHSUITE_CACHE") or platformdirs.user_cache_dir("depthsuite")).expanduser()


def cache_folder(section: str) -> Path:
    return cache_root() / f"v{CACHE_FORMAT}" / section


class ArrayCache:
    """One file an entry, renamed into place: safe to kill, and to share between processes."""

    def __init__(self, section: str) -> None:
        self.folder = cache_folder(section)

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.safetensors"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def load(self, key: str) -> Arrays | None:
        """None if the entry is missing or cut short."""
        try:
            return safetensors.numpy.load_file(self.path(key))
        except (FileNotFoundError, safetensors.SafetensorError):
            return None

    def fetch(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """The stored entry, or else ``compute``'s result, which is then stored."""
        return self.load(key) or self.store(key, compute())

    def store(self, key: str, arrays: Arrays) -> Arrays:
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_bytes(self.path(key), safetensors.numpy.save(arrays))
        return arrays
