"""Progress for long work, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

REFRESH_SECONDS = 2


def progress(items: Iterable[Item], label: str, total: int | None = None, show: bool = True) -> Iterator[Item]:
    """Yield ``items``. A bar appears only once the work has taken a while."""
    yield from tqdm(
        items, desc=label, total=total, delay=REFRESH_SECONDS, mininterval=REFRESH_SECONDS, disable=not show
    )
