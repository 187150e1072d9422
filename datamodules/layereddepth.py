"""LayeredDepth: the real benchmark with ordinal tuples, and its synthetic training set."""

import json
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import albumentations as A
import numpy as np

from datamodules.base import DataModule
from datamodules.layered import DenseLayerSamples, square_crops, tuple_fields
from datamodules.samples import FrameError, Prepared, Samples
from datamodules.shards import Shards, encoded, find_shards
from depthsuite.batches import Split
from depthsuite.errors import InputError, reading
from depthsuite.files.depth import decode_map
from depthsuite.files.images import IMAGE_ERRORS, read_photo
from depthsuite.layered.tuples import from_benchmark

METRES_A_STEP = np.float32(0.001)
FARTHEST_METRES = 80
ENTRY_LAYERS = [f"depth_{layer}.png" for layer in (1, 3, 5, 7)]
# Of the training images, validation takes this many, or one in ten of a smaller copy.
VALIDATION_IMAGES = 200


class _RealSamples(Samples):
    def __init__(self, shards: Shards, rows: range, seed: int) -> None:
        super().__init__(_names(shards, rows), seed)
        self.shards = shards
        self.rows = rows

    def load(self, index: int, seed: int) -> dict[str, Any]:
        return self._decode(self.rows[index])

    def prepare(self, shard: range, threads: int) -> Prepared:
        return Prepared(self.shards.prepare(self.rows, self._decode, shard.start, shard.step, threads))

    def digest(self, of_contents: bool) -> str:
        return self.shards.digest(self.rows)

    def _decode(self, row_number: int) -> dict[str, Any]:
        row = self.shards[row_number]
        origin = f"LayeredDepth image {self.shards.keys[row_number]}"
        try:
            with reading(origin, "a photo with its tuples", KeyError, TypeError):
                sample = {"image": read_photo(encoded(row["image.png"]), origin).transpose(2, 0, 1)}
                if "tuples.json" not in row:
                    return sample
                labels = row["tuples.json"] or {}
                if not isinstance(labels, dict):
                    labels = json.loads(labels)
                return sample | tuple_fields(
                    [from_benchmark(labels.get(name)) for name in ("layer_all", "layer_first")]
                )
        except InputError as error:
            raise FrameError(str(error)) from error


@dataclass(eq=False, kw_only=True)
class LayeredDepth(DataModule):
    """``validate`` and ``test`` score the 300 validation photos, since test labels are withheld.

    Args:
        root: A copy of the parquet shards; by default they are downloaded.
        predict_split: The photos that ``predict`` writes a submission for.
    """

    is_benchmark = True
    ordinal_predictions = True

    root: str | Path | None = field(default=None, kw_only=False)
    predict_split: Literal["test", "validation"] = "test"

    def samples(self, split: Split) -> Samples:
        if split == "train":
            raise InputError("LayeredDepth has no training split. Train with --config seegroup/syn.")
        if self.eval_batch_size != 1:
            raise InputError("LayeredDepth's photos differ in size. Leave --data.eval_batch_size at 1.")
        if split == "predict":
            shards = Shards(
                find_shards(self.root, "princeton-vl/LayeredDepth", self.predict_split, self.limit), ["image.png"]
            )
        else:
            paths = find_shards(self.root, "princeton-vl/LayeredDepth", "validation", self.limit)
            shards = Shards(paths, ["image.png", "tuples.json"])
        return _RealSamples(shards, range(len(shards))[: self.limit], self.seed)


class _SyntheticSamples(DenseLayerSamples):
    def __init__(self, shards: Shards, rows: range, seed: int, transform: A.Compose | None, with_tuples: bool) -> None:
        super().__init__(_names(shards, rows), seed, transform, with_tuples)
        self.shards = shards
        self.rows = rows

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        photo, steps = self._decode(self.rows[index])
        layers = (steps * METRES_A_STEP).astype(np.float32)
        layers[layers > FARTHEST_METRES] = 0
        # Where an earlier layer is empty, the later ones move up.
        for earlier, later in combinations(layers, 2):
            empty = earlier == 0
            np.copyto(earlier, later, where=empty)
            np.copyto(later, 0, where=empty)
        return photo, layers

    def prepare(self, shard: range, threads: int) -> Prepared:
        return Prepared(self.shards.prepare(self.rows, self._decode, shard.start, shard.step, threads))

    def digest(self, of_contents: bool) -> str:
        return self.shards.digest(self.rows)

    def _decode(self, row_number: int) -> tuple[np.ndarray, np.ndarray]:
        row = self.shards[row_number]
        origin = f"LayeredDepth-Syn image {self.shards.keys[row_number]}"
        try:
            with reading(origin, "a photo with four depth layers", TypeError, *IMAGE_ERRORS):
                steps = np.stack([decode_map(encoded(row[column]), origin) for column in ENTRY_LAYERS])
                return read_photo(encoded(row["image.png"]), origin), steps
        except InputError as error:
            raise FrameError(str(error)) from error


@dataclass(eq=False, kw_only=True)
class LayeredDepthSyn(DataModule):
    """``fit`` validates on 200 of the training images, which it does not train on.

    ``test`` scores the data set's own validation images at full size, densely and on tuples drawn from them.

    Args:
        root: A copy of the parquet shards; by default they are downloaded.
        crop: The side of the square that training and validation see.
        test_on_real: Make ``test`` score LayeredDepth's real validation photos instead.
        real_root: A copy of those shards.
    """

    is_benchmark = True

    root: str | Path | None = field(default=None, kw_only=False)
    batch_size: int = 4
    crop: int = 518
    test_on_real: bool = False
    real_root: str | Path | None = None

    def describe(self, split: Split) -> dict[str, Any]:
        return {"data": LayeredDepth.__name__} if self.test_on_real and split == "test" else {}

    def samples(self, split: Split) -> Samples:
        if split == "test" and self.test_on_real:
            return LayeredDepth(self.real_root, limit=self.limit, eval_batch_size=self.eval_batch_size).samples(split)
        fitting = split in ("train", "val")
        needed_rows = self.limit + VALIDATION_IMAGES if self.limit and fitting else self.limit
        paths = find_shards(
            self.root, "princeton-vl/LayeredDepth-Syn", "train" if fitting else "validation", needed_rows
        )
        shards = Shards(paths, ["image.png", *ENTRY_LAYERS])
        rows = range(len(shards))
        if not fitting:
            return _SyntheticSamples(shards, rows[: self.limit], self.seed, None, with_tuples=split == "test")
        if len(rows) < 2:
            raise InputError("LayeredDepth-Syn's training shards hold fewer than two images. Copy more of them.")
        held_out = min(VALIDATION_IMAGES, max(len(rows) // 10, 1))
        rows = rows[:held_out] if split == "val" else rows[held_out:]
        crops = square_crops(self.crop, at_random=split == "train")
        return _SyntheticSamples(shards, rows[: self.limit], self.seed, crops, with_tuples=False)


def _names(shards: Shards, rows: range) -> list[str]:
    """Keys as a submission spells them: no folder, and no leading zeros."""
    return [shards.keys[row].rpartition("/")[2].lstrip("0") or "0" for row in rows]
