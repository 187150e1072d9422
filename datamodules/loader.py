"""The DataLoader of every data module."""

import multiprocessing.util
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

import cv2
import torch
from torch.utils.data import DataLoader, Dataset, Sampler, default_collate

from datamodules.samples import NotCachedError
from depthsuite.errors import InputError


class Loader(DataLoader):
    """Finishes in the main process what a worker could not.

    A batch with a missing cache entry is loaded again here, where the models may run. An ``InputError`` is raised
    as it is, since PyTorch would bury its message in the worker's traceback.
    """

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if self.num_workers > 0:
            self.worker_init_fn = partial(_start_worker, _exit_flag(os.getpid()))
        return map(self._finish, super().__iter__())

    def _finish(self, batch: Any) -> Any:
        if isinstance(batch, _Failure) and isinstance(batch.error, NotCachedError):
            batch = cast(_WholeBatches, self.dataset).__getitems__(batch.indices)
        if isinstance(batch, _Failure):
            raise batch.error
        return batch


def make_loader(
    samples: Dataset, order: Sampler, batch_size: int, workers: int, persistent: bool, pin_memory: bool
) -> Loader:
    return Loader(
        _WholeBatches(samples),
        batch_size=batch_size,
        sampler=order,
        num_workers=workers,
        collate_fn=_as_it_is,
        persistent_workers=persistent and workers > 0,
        pin_memory=pin_memory,
        generator=torch.Generator(),  # so that starting a pass draws nothing from the run's own stream
    )


@dataclass(frozen=True)
class _Failure:
    error: InputError
    indices: list[Any]


class _WholeBatches(Dataset):
    """Returns a collated batch, or the reason why there is none."""

    def __init__(self, samples: Any) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> dict[str, Any]:
        return self.samples[index]

    def __getitems__(self, indices: list[Any]) -> Any:
        try:
            return _collate([self.samples[index] for index in indices])
        except InputError as error:
            return _Failure(error, indices)


def _collate(samples: list[dict[str, Any]]) -> Any:
    sizes = {sample["image"].shape[1:]: sample["name"] for sample in samples}
    if len(sizes) > 1:
        found = " and ".join(f"'{name}' is {width}x{height}" for (height, width), name in sizes.items())
        raise InputError(f"The frames of a batch must have one size, but {found}. Use a crop, or a batch size of 1.")
    return default_collate(samples)


def _as_it_is(batch: Any) -> Any:
    return batch


@cache
def _exit_flag(process_id: int) -> torch.Tensor:
    """Shared with the workers, and set as this process exits. The id keeps a forked process from reusing it."""
    with torch.inference_mode(False):  # a tensor made during a test could not be set after it
        flag = torch.tensor(False, device="cpu").share_memory_()
    # Unlike ``atexit``, this is sure to run just before multiprocessing sends its SIGTERM and waits for the workers.
    multiprocessing.util.Finalize(None, flag.fill_, args=(True,), exitpriority=0)
    return flag


def _start_worker(trainer_is_exiting: torch.Tensor, worker: int) -> None:
    """A scheduler sends SIGTERM to every process of a job, but the trainer needs batches until it has saved.

    So a worker obeys only once the trainer is exiting. If the trainer is killed, PyTorch ends its workers.
    """

    def exit_with_trainer(*_: object) -> None:
        if trainer_is_exiting:
            os._exit(0)  # PyTorch reports any other status as a crash

    cv2.setNumThreads(0)
    signal.signal(signal.SIGTERM, exit_with_trainer)
