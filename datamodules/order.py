"""Samplers whose order follows from the seed and the step alone."""

from collections.abc import Callable, Iterator
from itertools import count, islice

import numpy as np
from torch.utils.data import DistributedSampler

from datamodules.samples import SampleIndex, Samples
from depthsuite.runtime.seeding import derive_seed


class EvaluationOrder(DistributedSampler):
    """Every frame once. Ranks get equal shards, so that none waits; the padding is marked."""

    def __init__(self, samples: Samples, world_size: int, rank: int) -> None:
        super().__init__(samples, world_size, rank, shuffle=False)
        self.frames = len(samples)

    def __iter__(self) -> Iterator:
        for position in range(self.rank, self.total_size, self.num_replicas):
            yield SampleIndex(position % self.frames, padding=position >= self.frames)


class TrainingOrder(DistributedSampler):
    """An endless chain of shuffles, entered after the batches that have been trained on.

    A resumed run therefore sees exactly the samples that an unbroken one would have.

    Args:
        batches_done: Gives that number, for each rank.
    """

    def __init__(
        self, samples: Samples, world_size: int, rank: int, seed: int, batch_size: int, batches_done: Callable[[], int]
    ) -> None:
        super().__init__(samples, world_size, rank, seed=seed)
        self.frames = len(samples)
        self.batch_size = batch_size
        self.batches_done = batches_done

    def __len__(self) -> int:
        batches = max(self.frames // (self.num_replicas * self.batch_size), 1)
        return batches * self.batch_size

    def __iter__(self) -> Iterator:
        start = self.batches_done() * self.batch_size * self.num_replicas + self.rank
        shuffled_epoch = None
        for position in islice(count(start, self.num_replicas), len(self)):
            epoch, offset = divmod(position, self.frames)
            if epoch != shuffled_epoch:
                order = np.random.default_rng([self.seed, epoch]).permutation(self.frames)
                shuffled_epoch = epoch
            yield SampleIndex(int(order[offset]), derive_seed(self.seed, position))
