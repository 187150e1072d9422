"""Sharing Python values between the processes of a run."""

from typing import Any, TypeVar

import torch.distributed

Item = TypeVar("Item")


def gather(items: list[Item], world_size: int, group: Any = None) -> list[Item]:
    """Every rank's items, on every rank. It waits for all of them, for as long as the process ``group`` allows."""
    if world_size == 1:
        return items
    by_rank: list[Any] = [None] * world_size
    torch.distributed.all_gather_object(by_rank, items, group)
    return [item for own in by_rank for item in own]
