"""Random access to the rows of parquet shards, from the hub or a folder."""

import bisect
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from datamodules.frames import not_found
from datamodules.samples import FrameError, map_with_progress
from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import atomic_path
from depthsuite.runtime.cache import cache_folder
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.progress import progress

HASHED_TAIL_BYTES = 2**20


def find_shards(root: str | Path | None, repository: str, split: str, rows: int | None = None) -> list[Path]:
    """A split's shards under ``root``, or downloaded from the hub when there is no root.

    Args:
        rows: Download only the shards that hold the first so many.
    """
    patterns = [f"data/{split}-*.parquet", f"{split}-*.parquet"]
    home = f"It is published at https://huggingface.co/datasets/{repository}."
    if not root and rows and (first := _download_first(repository, split, rows, home)):
        return first
    folder = Path(root).expanduser() if root else _download(repository, patterns[0], home)
    for pattern in patterns:
        if shards := sorted(folder.glob(pattern)):
            return shards
    raise not_found(repository.rpartition("/")[2], folder, patterns, home)


def _download_first(repository: str, split: str, rows: int, home: str) -> list[Path]:
    shards: list[Path] = []
    while rows > 0:
        pattern = f"data/{split}-{len(shards):05d}-of-*.parquet"
        shard = next(_download(repository, pattern, home).glob(pattern), None)
        if shard is None:  # the split has no more
            break
        shards.append(shard)
        with reading(shard, "a whole parquet shard", pa.ArrowException):
            rows -= pq.read_metadata(shard).num_rows
    return shards


def _download(repository: str, pattern: str, home: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HTTPError

    try:
        return Path(snapshot_download(repository, repo_type="dataset", allow_patterns=pattern))
    except (OSError, ValueError, HTTPError, RuntimeError) as error:  # as in ``model_file``
        raise InputError(
            f"Could not download {repository} ({type(error).__name__}). Check the connection, or set "
            f"--data.root to a copy of its parquet shards. {home}"
        ) from error


class Shards:
    """Parquet can only be read a row group at a time, which would make shuffling slow.

    The wanted columns of each shard are therefore copied once, still encoded, into an Arrow file in
    the cache. A row is then read through a memory map, so memory does not grow with the shards.
    """

    def __init__(self, paths: Sequence[Path], columns: Sequence[str]) -> None:
        self.paths = paths
        self.columns = list(columns)
        self.keys: list[str] = []
        counts = []
        for path in paths:
            with reading(path, "a whole parquet shard", pa.ArrowException), pq.ParquetFile(path) as file:
                if missing := {"__key__", *columns} - set(file.schema_arrow.names):
                    raise InputError(f"{path} lacks the columns {sorted(missing)}. Is it a shard of this data set?")
                keys = [str(key) for key in file.read(["__key__"])[0].to_pylist()]
            self.keys += keys
            counts.append(len(keys))
        self._starts = [0, *accumulate(counts)]
        self._contents = [_content_key(path) for path in paths]

    def __len__(self) -> int:
        return len(self.keys)

    def prepare(self, rows: range, decode: Callable[[int], object], first: int, step: int, threads: int) -> list[str]:
        """Copy every ``step``-th of the shards that hold ``rows``, and ``decode`` those rows once.

        Returns:
            What is wrong with each row that can't be decoded.
        """
        problems = []
        for shard in progress(self._holding(rows)[first::step], "Indexing shards", show=first == 0):
            own = range(max(self._starts[shard], rows.start), min(self._starts[shard + 1], rows.stop))
            receipt = self._copy(shard).with_suffix(f".{own.start}-{own.stop}.checked")
            if receipt.exists():
                continue
            found = list(filter(None, map_with_progress(partial(_problem, decode), own, threads, label=None)))
            if not found:
                receipt.touch()
            problems += found
        return problems

    def digest(self, rows: range) -> str:
        return fingerprint(self.keys[rows.start : rows.stop], [self._contents[shard] for shard in self._holding(rows)])

    def _holding(self, rows: range) -> range:
        return range(bisect.bisect_right(self._starts, rows.start) - 1, bisect.bisect_left(self._starts, rows.stop))

    def __getitem__(self, index: int) -> dict[str, Any]:
        shard = bisect.bisect_right(self._starts, index) - 1
        with pa.memory_map(str(self._copy(shard))) as source:
            return pa.ipc.open_file(source).get_batch(index - self._starts[shard]).to_pylist()[0]

    def _copy(self, shard: int) -> Path:
        path = self.paths[shard]
        copy = cache_folder("shards") / f"{fingerprint(self._contents[shard], self.columns)}.arrow"
        if not copy.exists():
            with atomic_path(copy) as target, pq.ParquetFile(path, buffer_size=2**20) as file:
                schema = pa.schema([file.schema_arrow.field(name) for name in self.columns])
                with pa.ipc.new_file(target, schema) as writer:
                    for row in _rows(file, self.columns, path):
                        writer.write_batch(row)
        return copy


def _problem(decode: Callable[[int], object], row: int) -> str | None:
    try:
        decode(row)
    except FrameError as error:
        return str(error)
    return None


def _content_key(path: Path) -> str:
    """A shard's size and its end, which lists the size of every part. Reading all of it would take minutes."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - HASHED_TAIL_BYTES, 0))
        return fingerprint(size, np.frombuffer(file.read(), np.uint8))


def _rows(file: pq.ParquetFile, columns: list[str], path: Path) -> Iterator[pa.RecordBatch]:
    with reading(path, "a whole parquet shard", pa.ArrowException):
        for batch in file.iter_batches(8, columns=columns):
            yield from (batch.select(columns).slice(row, 1) for row in range(len(batch)))


def encoded(cell: dict[str, Any] | bytes) -> bytes:
    """An image column's bytes. The hub wraps them in a struct with a path."""
    return cell["bytes"] if isinstance(cell, dict) else cell
