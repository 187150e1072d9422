"""Progress for long work, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None, show: bool = True) -> Iterator[Item]:
    """Yield ``items``. A bar appears only once the work has taken a while."""
    yield from tqdm(items, label, total, delay=2, mininterval=2, disable=not show)
