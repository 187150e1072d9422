"""One split of a data set, as a PyTorch ``Dataset``."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

from torch.utils.data import Dataset

from depthsuite.errors import InputError
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.progress import progress
from depthsuite.runtime.seeding import derive_seed
from depthsuite.runtime.threads import map_on_helpers

Item = TypeVar("Item")
Result = TypeVar("Result")


class FrameError(InputError):
    """One frame's files can't be used. The other frames' may be fine."""


class NotCachedError(InputError):
    """A loader's worker misses a cache entry that only the main process may make."""


class Prepared(NamedTuple):
    """The outcome of preparing a shard of frames.

    Attributes:
        problems: What is wrong with each bad frame.
        stage1_keys: The cache entries that the frames need.
    """

    problems: Sequence[str] = ()
    stage1_keys: Sequence[str] = ()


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

    def prepare(self, shard: range, threads: int) -> Prepared:
        """Do the once-only work for the frames in ``shard``."""
        return Prepared()

    def stamp(self) -> str | None:
        """A quick hash of all that ``prepare`` depends on, by which a later run skips it; None never skips it."""
        return None

    def release(self) -> None:
        """Let go of any model that ``prepare`` loaded."""

    def digest(self, of_contents: bool) -> str:
        """A hash that changes when the frames do, and not when they are moved.

        Args:
            of_contents: Read the files. Otherwise their sizes stand for them, as a training set is too large to read.
        """
        return fingerprint(self.names)


def map_with_progress(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, label: str | None
) -> list[Result]:
    """``work`` on every item, on helper threads. A ``label`` of None shows no progress bar."""
    with closing(map_on_helpers(work, items, threads)) as results:
        return list(progress(results, label or "", len(items), show=label is not None))
