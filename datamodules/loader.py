"""The DataLoader of every data module."""

import signal
from collections.abc import Iterator
from typing import Any

import cv2
import torch
from torch.utils.data import DataLoader, Dataset, Sampler, default_collate

from depthsuite.errors import InputError

# A scheduler signals every process of a job. Workers outlive it by this long, for the trainer's last save.
WORKER_GRACE_SECONDS = 60


class Loader(DataLoader):
    """Raises a worker's ``InputError`` as it is. PyTorch would bury its message in the worker's traceback."""

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        return map(_unless_failed, super().__iter__())


def make_loader(
    samples: Dataset, order: Sampler, batch_size: int, workers: int, persistent: bool, pin_memory: bool
) -> Loader:
    return Loader(
        _ErrorsAsValues(samples),
        batch_size=batch_size,
        sampler=order,
        num_workers=workers,
        collate_fn=_collate,
        persistent_workers=persistent and workers > 0,
        pin_memory=pin_memory,
        worker_init_fn=_start_worker,
        generator=torch.Generator(),  # so that starting a pass draws nothing from the run's own stream
    )


class _ErrorsAsValues(Dataset):
    def __init__(self, samples: Any) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> Any:
        try:
            return self.samples[index]
        except InputError as error:
            return error


def _collate(samples: list[Any]) -> Any:
    for sample in samples:
        if isinstance(sample, InputError):
            return sample
    sizes = {sample["image"].shape[1:]: sample["name"] for sample in samples}
    if len(sizes) > 1:
        found = " and ".join(f"'{name}' is {width}x{height}" for (height, width), name in sizes.items())
        return InputError(f"The frames of a batch must have one size, but {found}. Use a crop, or a batch size of 1.")
    return default_collate(samples)


def _unless_failed(batch: Any) -> Any:
    if isinstance(batch, InputError):
        raise batch
    return batch


def _start_worker(worker: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGTERM, lambda *_: signal.alarm(WORKER_GRACE_SECONDS))
