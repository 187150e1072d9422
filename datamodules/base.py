"""Loaders whose order and random draws follow from the seed and the step alone."""

import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
import torch
from lightning import LightningDataModule
from lightning.pytorch.utilities import suggested_max_num_workers
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from depthsuite.errors import InputError
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.seeding import derive_seed

Split = Literal["train", "val", "test", "predict"]
SPLITS: dict[str, tuple[Split, ...]] = {
    "fit": ("train", "val"),
    "validate": ("val",),
    "test": ("test",),
    "predict": ("predict",),
}


class Draw(NamedTuple):
    """One sample to load. Training draws carry their own seed."""

    frame: int
    seed: int | None = None
    repeat: bool = False


class Samples(Dataset):
    """One split. A subclass implements ``load``, and ``prepare`` if it has a cache to fill."""

    def __init__(self, names: list[str], seed: int) -> None:
        self.names, self.seed = names, seed

    def __len__(self) -> int:
        return len(self.names)

    def load(self, index: int, seed: int) -> dict[str, Any]:
        """The fields of ``Batch``, as arrays or tensors without the batch axis."""
        raise NotImplementedError

    def prepare(self, share: range, threads: int) -> None:
        """Do the once-only work for the frames in ``share``."""

    def __getitem__(self, draw: Draw | int) -> dict[str, Any]:
        index, seed, repeat = draw if isinstance(draw, Draw) else Draw(draw)
        name = self.names[index]
        seed = derive_seed(self.seed, name) if seed is None else seed
        return {**self.load(index, seed), "name": name, "seed": seed, "repeat": repeat}


class EvaluationOrder(DistributedSampler):
    """Every frame once. Ranks get equal shares, so that none waits; the padding is marked."""

    def __iter__(self) -> Iterator:
        frames = self._frames
        return (Draw(i % frames, repeat=i >= frames) for i in range(self.rank, self.total_size, self.num_replicas))

    @property
    def _frames(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]


class TrainingOrder(EvaluationOrder):
    """An endless chain of shuffles, entered wherever the trainer's step says.

    A resumed run therefore sees exactly the samples that an unbroken one would have.
    """

    def __init__(self, samples: Samples, data: "DataModule") -> None:
        super().__init__(samples, data.world_size, data.rank, seed=int(os.environ.get("PL_GLOBAL_SEED", 0)))
        self.data = data

    def __len__(self) -> int:
        return max(self._frames // (self.num_replicas * self.data.batch_size), 1) * self.data.batch_size

    def __iter__(self) -> Iterator:
        trainer = self.data.trainer
        batches = trainer.global_step * trainer.accumulate_grad_batches if trainer else 0
        start = batches * self.data.batch_size * self.num_replicas + self.rank
        shuffled, order = -1, np.arange(0)
        for position in islice(count(start, self.num_replicas), len(self)):
            lap, offset = divmod(position, self._frames)
            if lap != shuffled:
                shuffled, order = (lap, np.random.default_rng([self.seed, lap]).permutation(self._frames))
            yield Draw(int(order[offset]), derive_seed(self.seed, position))


@dataclass(eq=False, kw_only=True)
class DataModule(LightningDataModule):
    """What every data set shares.

    Args:
        batch_size: Training samples a step, on each device.
        eval_batch_size: Frames a step otherwise. Above 1, they must have one size.
        workers: Loader processes for each device; by default, what the cores allow.
        limit: Use only the first so many frames of each split.
        seed: Decides the evaluation points and tuples. It is apart from the training seed, so
            that runs are compared on the same points.
    """

    batch_size: int = 8
    eval_batch_size: int = 1
    workers: int | None = None
    limit: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__init__()
        if min(self.batch_size, self.eval_batch_size, 1 if self.limit is None else self.limit) < 1:
            raise InputError("batch_size, eval_batch_size and limit must be at least 1.")
        self.splits: dict[Split, Samples] = {}

    def samples(self, split: Split) -> Samples:
        raise NotImplementedError

    def describe(self, split: Split) -> dict[str, Any]:
        """What else, besides the frames and the seed, must match for two scores to be compared."""
        return {}

    def protocol(self, split: Split) -> dict[str, Any]:
        names = self.splits[split].names
        return {
            "data": type(self).__name__,
            "frames": fingerprint(names)[:12],
            "seed": self.seed,
            **self.describe(split),
        }

    @property
    def rank(self) -> int:
        return self.trainer.global_rank if self.trainer else 0

    @property
    def world_size(self) -> int:
        return self.trainer.world_size if self.trainer else 1

    def setup(self, stage: str) -> None:
        # Each node prepares every frame, in case nodes don't share a cache; its devices divide them.
        first, step = (self.trainer.local_rank, self.trainer.num_devices) if self.trainer else (0, 1)
        for split in SPLITS[stage]:
            samples = self.splits[split] = self.samples(split)
            samples.prepare(range(first, len(samples), step), min(suggested_max_num_workers(step) + 1, 8))
        if self.trainer:
            self.trainer.strategy.barrier()

    def train_dataloader(self) -> DataLoader:
        return self._loader("train", TrainingOrder(self.splits["train"], self), self.batch_size)

    def val_dataloader(self) -> DataLoader:
        return self._evaluation_loader("val")

    def test_dataloader(self) -> DataLoader:
        return self._evaluation_loader("test")

    def predict_dataloader(self) -> DataLoader:
        return self._evaluation_loader("predict")

    def _evaluation_loader(self, split: Split) -> DataLoader:
        order = EvaluationOrder(self.splits[split], self.world_size, self.rank, shuffle=False)
        return self._loader(split, order, self.eval_batch_size)

    def _loader(self, split: Split, order: EvaluationOrder, batch_size: int) -> DataLoader:
        return DataLoader(
            self.splits[split],
            batch_size=batch_size,
            sampler=order,
            num_workers=self._workers(),
            persistent_workers=self._workers() > 0 and split == "train",
            pin_memory=bool(self.trainer and self.trainer.strategy.root_device.type == "cuda"),
            worker_init_fn=_start_worker,
            generator=torch.Generator(),
        )

    def _workers(self) -> int:
        if self.workers is not None:
            return self.workers
        if not self.trainer or self.trainer.strategy.root_device.type == "cpu":
            return 0  # the model needs the cores
        return min(suggested_max_num_workers(self.trainer.num_devices), 12)


def _start_worker(worker: int) -> None:
    cv2.setNumThreads(0)
    # A scheduler signals every process of a job. Workers must outlive the trainer's last save.
    signal.signal(signal.SIGTERM, lambda *_: signal.alarm(60))
