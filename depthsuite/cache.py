"""Arrays on disk, keyed by what they were computed from."""

import hashlib
import os
from collections.abc import Callable, Iterable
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


def fingerprint(*parts: object) -> str:
    """A hash of arrays' contents and of other values' ``repr``."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
            part = part.shape, part.dtype.str
        digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()[:32]


def file_stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Values that change whenever one of the files does, without reading them."""
    return [(os.path.abspath(p), (stat := p.stat()).st_size, stat.st_mtime_ns) for p in paths]


def derive_seed(*parts: object) -> int:
    """A 32-bit seed that depends on ``parts`` alone, on every machine."""
    return int(fingerprint(*parts)[:8], 16)


class ArrayCache:
    """One file an entry, renamed into place: safe to kill, and to share between processes."""

    def __init__(self, section: str) -> None:
        self.folder = cache_folder(section)

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.safetensors"

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def load(self, key: str) -> Arrays:
        with reading(self.path(key), "a cache entry, which is rebuilt if you delete it"):
            return safetensors.numpy.load_file(self.path(key))

    def fetch(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """The stored entry, or else ``compute``'s result, which is then stored."""
        if key in self:
            return self.load(key)
        arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
        write_bytes(self.path(key), safetensors.numpy.save(arrays))
        return arrays
