"""The pass that checks every frame and fills the cache, spread over a run's processes, before any loader starts."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
import torch.distributed

from datamodules.samples import Prepared, Samples
from depthsuite.errors import InputError
from depthsuite.runtime.cache import ArrayCache, cache_folder
from depthsuite.runtime.distributed import gather

# A node with a warm cache waits this long for one with a cold cache. PyTorch's default is half an hour.
LONGEST_WAIT = timedelta(days=30)
MOST_PROBLEMS_SHOWN = 50

Item = TypeVar("Item")


class Preparation:
    """Ranks that share a cache divide its frames, wherever they are. Each cache is filled whole.

    Args:
        threads: That this rank decodes and writes with.
    """

    def __init__(self, rank: int, world_size: int, threads: int) -> None:
        self.rank = rank
        self.world_size = world_size
        self.threads = threads
        self._group: Any = None

    def run(self, splits: Sequence[Samples]) -> None:
        """Raises an ``InputError`` that names every bad frame, on every rank."""
        if self.world_size > 1:  # over gloo, since NCCL would hold a GPU while it waits
            self._group = torch.distributed.new_group(backend="gloo", timeout=LONGEST_WAIT)
        receipts = [samples.stamp() for samples in splits]
        is_ready = [_is_complete(receipt) for receipt in receipts]
        if all(self._gather([all(is_ready)])):
            return
        team = self._ranks_sharing_my_cache()
        problems = []
        for samples, receipt, ready in zip(splits, receipts, is_ready, strict=True):
            shard = range(team.index(self.rank), len(samples), len(team))
            by_rank = self._gather([Prepared() if ready else samples.prepare(shard, self.threads)])
            found = [problem for prepared in by_rank for problem in prepared.problems]
            if receipt and not ready and not found and self.rank == team[0]:
                _write_receipt(receipt, [key for rank in team for key in by_rank[rank].stage1_keys])
            problems += found
        _report(sorted(set(problems)))

    def _gather(self, items: list[Item]) -> list[Item]:
        return gather(items, self.world_size, self._group)

    def _ranks_sharing_my_cache(self) -> list[int]:
        """Each rank leaves a mark in its cache and looks for the others, since one path may be a disk on each node."""
        if self.world_size == 1:
            return [0]
        folder = cache_folder("receipts")
        folder.mkdir(parents=True, exist_ok=True)
        mark = folder / f".{secrets.token_hex(8)}.mark"
        mark.touch()
        try:
            team = [rank for rank, name in enumerate(self._gather([mark.name])) if (folder / name).exists()]
            self._gather([None])  # no mark goes until every rank has looked
        finally:
            mark.unlink()
        return team


def _is_complete(receipt: str | None) -> bool:
    """Whether these very files were prepared before, and the cache still holds what that made."""
    entry = ArrayCache("receipts").load(receipt) if receipt else None
    stage1 = ArrayCache("stage1")
    return entry is not None and all(key in stage1 for key in entry["keys"].tobytes().decode().split())


def _write_receipt(receipt: str, keys: list[str]) -> None:
    ArrayCache("receipts").store(receipt, {"keys": np.frombuffer(" ".join(keys).encode(), np.uint8)})


def _report(problems: list[str]) -> None:
    if len(problems) > MOST_PROBLEMS_SHOWN:
        problems[MOST_PROBLEMS_SHOWN:] = [f"and {len(problems) - MOST_PROBLEMS_SHOWN} more."]
    if problems:
        raise InputError("\n  ".join(["These frames can't be used, so nothing was started:", *problems]))
