"""Writes that leave either the old file or the whole new one."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from depthsuite.errors import InputError


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside ``target``, and rename it over ``target`` once it is written."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(target: Path, content: bytes | memoryview) -> None:
    with atomic_path(target) as partial:
        partial.write_bytes(content)


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode())


def write_json(target: Path, content: object) -> None:
    write_text(target, json.dumps(content, indent=2, allow_nan=False) + "\n")


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if an output is an input under any name."""
    input_identities = {_identity(path) for path in inputs if path.exists()}
    for output in outputs:
        if output.exists() and _identity(output) in input_identities:
            raise InputError(f"{output} is an input and would be overwritten. Choose another --out.")


def _identity(path: Path) -> tuple[int, int]:
    """The device and the inode, which every link to a file shares."""
    status = path.stat()
    return status.st_dev, status.st_ino
