"""Short hashes that say whether something has changed."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

FileStamp = tuple[str, int, int]


def fingerprint(*parts: object) -> str:
    """A hash of arrays' contents and of other values' ``repr``."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
            part = part.shape, part.dtype.str
        digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()[:32]


def file_stamps(paths: Iterable[Path]) -> list[FileStamp]:
    """Each file's path, size and time of change. They are quick to read, but a copy of the file has others."""
    stamps = []
    for path in paths:
        status = os.stat(path)
        stamps.append((os.path.abspath(path), status.st_size, status.st_mtime_ns))
    return stamps


def files_digest(paths: Iterable[Path]) -> str:
    """A hash of the files' contents, wherever they lie. A process reads an unchanged file once."""
    return fingerprint([_content_digest(stamp) for stamp in file_stamps(paths)])


@cache
def _content_digest(stamp: FileStamp) -> str:
    with open(stamp[0], "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
