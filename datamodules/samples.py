"""One split of a data set, as a PyTorch ``Dataset``."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from torch.utils.data import Dataset

from depthsuite.errors import InputError
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.progress import progress
from depthsuite.runtime.seeding import derive_seed
from depthsuite.runtime.threads import map_on_helpers


class FrameError(InputError):
    """One frame's files can't be used. The other frames' may be fine."""


class SampleIndex(NamedTuple):
    """One sample to load. Training samples carry their own seed."""

    frame: int
    seed: int | None = None
    padding: bool = False


class Samples(Dataset):
    """A subclass implements ``load``, and ``prepare`` if it has files to check or a cache to fill."""

    def __init__(self, names: list[str], seed: int) -> None:
        self.names = names
        self.seed = seed

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: SampleIndex | int) -> dict[str, Any]:
        frame, seed, padding = index if isinstance(index, SampleIndex) else SampleIndex(index)
        name = self.names[frame]
        if seed is None:
            seed = derive_seed(self.seed, name)
        return {**self.load(frame, seed), "name": name, "seed": seed, "padding": padding}

    def load(self, index: int, seed: int) -> dict[str, Any]:
        """The fields of ``Batch``, as arrays or tensors without the batch axis."""
        raise NotImplementedError

    def prepare(self, shard: range, threads: int) -> list[str]:
        """Do the once-only work for the frames in ``shard``, and say what is wrong with each bad one."""
        return []

    def digest(self, of_contents: bool) -> str:
        """A hash that changes when the frames do, and not when they are moved.

        Args:
            of_contents: Read the files. Otherwise their sizes stand for them, as a training set is too large to read.
        """
        return fingerprint(self.names)


def visit_frames(work: Callable[[int], object], indices: Sequence[int], threads: int, label: str | None) -> list[str]:
    """Call ``work`` on every index, and return the messages of the ``FrameError``s that it raised.

    Args:
        label: Of the progress bar; None shows none.
    """

    def attempt(index: int) -> str | None:
        try:
            work(index)
        except FrameError as error:
            return str(error)
        return None

    with closing(map_on_helpers(attempt, indices, threads)) as attempts:
        outcomes = progress(attempts, label or "", len(indices), show=label is not None)
        return [problem for problem in outcomes if problem]
