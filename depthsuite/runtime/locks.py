"""One writer for a folder at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from depthsuite.errors import InputError


@contextmanager
def locked(folder: Path, holder: str, wait_seconds: float = 0) -> Iterator[None]:
    """Hold ``folder``, or raise. The system lets go of it when the process ends, however that happens.

    Args:
        holder: What else could be holding it, such as "run".
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout as error:
        raise in_use(folder, holder) from error
    try:
        yield
    finally:
        lock.release()


def in_use(folder: Path, holder: str) -> InputError:
    return InputError(f"Another {holder} is using {folder}. Wait for it to end, or choose another folder.")
