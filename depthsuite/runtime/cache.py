"""Arrays on disk, keyed by what they were computed from."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from depthsuite.errors import reading
from depthsuite.files.atomic import write_bytes

CACHE_FORMAT = 1
Arrays = dict[str, np.ndarray]


def cache_folder(section: str) -> Path:
    root = os.environ.get("DEPTHSUITE_CACHE") or platformdirs.user_cache_dir("depthsuite")
    return Path(root).expanduser() / f"v{CACHE_FORMAT}" / section


class ArrayCache:
    """One file an entry, renamed into place: safe to kill, and to share between processes."""

    def __init__(self, section: str) -> None:
        self.folder = cache_folder(section)

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.safetensors"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def load(self, key: str) -> Arrays:
        with reading(self.path(key), "a cache entry, which is rebuilt if you delete it", safetensors.SafetensorError):
            return safetensors.numpy.load_file(self.path(key))

    def fetch(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """The stored entry, or else ``compute``'s result, which is then stored."""
        if key in self:
            return self.load(key)
        return self.store(key, compute())

    def store(self, key: str, arrays: Arrays) -> Arrays:
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_bytes(self.path(key), safetensors.numpy.save(arrays))
        return arrays
