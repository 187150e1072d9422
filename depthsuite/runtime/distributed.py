"""Sharing Python values between the processes of a run."""

from typing import Any, TypeVar

import torch.distributed

Item = TypeVar("Item")


def gather(items: list[Item], world_size: int) -> list[Item]:
    """Every rank's items, on every rank."""
    if world_size == 1:
        return items
    by_rank: list[Any] = [None] * world_size
    torch.distributed.all_gather_object(by_rank, items)
    return [item for own in by_rank for item in own]
