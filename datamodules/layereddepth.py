"""LayeredDepth: the real benchmark with ordinal tuples, and its synthetic training set."""

import json
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np

from datamodules.base import DataModule, Samples, Split
from datamodules.layered import DenseLayerSamples, square_crops, tuple_fields
from datamodules.shards import Shards, encoded, find_shards
from depthsuite.errors import InputError, reading
from depthsuite.files.depth import decode_map
from depthsuite.files.images import read_photo
from depthsuite.layered.tuples import from_benchmark

FARTHEST_METRES = 80
ENTRY_LAYERS = [f"depth_{layer}.png" for layer in (1, 3, 5, 7)]


class _RealSamples(Samples):
    def __init__(self, shards: Shards, names: list[str], seed: int) -> None:
        super().__init__(names, seed)
        self.shards = shards

    def prepare(self, share: range, threads: int) -> None:
        self.shards.prepare(share.start, share.step, len(self))

    def load(self, index: int, seed: int) -> dict[str, Any]:
        row, origin = self.shards[index], f"LayeredDepth image {self.names[index]}"
        sample = {"image": read_photo(encoded(row["image.png"]), origin).transpose(2, 0, 1)}
        if "tuples.json" not in row:
            return sample
        with reading(origin, "a row with tuples"):
            labels = row["tuples.json"] or {}
            labels = labels if isinstance(labels, dict) else json.loads(labels)
            return sample | tuple_fields(
                [from_benchmark(labels.get(subset)) for subset in ("layer_all", "layer_first")]
            )


@dataclass(eq=False, kw_only=True)
class LayeredDepth(DataModule):
    """``validate`` and ``test`` score the 300 validation photos, since test labels are withheld.

    Args:
        root: A copy of the parquet shards; by default they are downloaded.
        predict_split: The photos that ``predict`` writes a submission for.
    """

    root: str | None = None
    predict_split: Literal["test", "validation"] = "test"

    def samples(self, split: Split) -> Samples:
        if split == "train":
            raise InputError("LayeredDepth has no training split. Train with --config seegroup/syn.")
        if self.eval_batch_size != 1:
            raise InputError("LayeredDepth's photos differ in size. Leave --data.eval_batch_size at 1.")
        name = self.predict_split if split == "predict" else "validation"
        columns = ["image.png"] + ["tuples.json"] * (split != "predict")
        shards = Shards(find_shards(self.root, "princeton-vl/LayeredDepth", name), columns)
        return _RealSamples(shards, _names(shards)[: self.limit], self.seed)


class _SyntheticSamples(DenseLayerSamples):
    shards: Shards

    def prepare(self, share: range, threads: int) -> None:
        self.shards.prepare(share.start, share.step, len(self))


@dataclass(eq=False, kw_only=True)
class LayeredDepthSyn(DataModule):
    """``test`` scores the validation images at full size, densely and on tuples drawn from them.

    Args:
        root: A copy of the parquet shards; by default they are downloaded.
        crop: The side of the square that training and validation see.
        test_on_real: Make ``test`` score LayeredDepth's real validation photos instead.
        real_root: A copy of those shards.
    """

    batch_size: int = 4
    root: str | None = None
    crop: int = 518
    test_on_real: bool = False
    real_root: str | None = None

    def describe(self, split: Split) -> dict[str, Any]:
        return {"data": LayeredDepth.__name__} if self.test_on_real else {}

    def samples(self, split: Split) -> Samples:
        if split == "test" and self.test_on_real:
            real = LayeredDepth(root=self.real_root, limit=self.limit, eval_batch_size=self.eval_batch_size)
            return real.samples(split)
        paths = find_shards(self.root, "princeton-vl/LayeredDepth-Syn", "train" if split == "train" else "validation")
        shards = Shards(paths, ["image.png", *ENTRY_LAYERS])
        transform = square_crops(self.crop, split == "train") if split in ("train", "val") else None
        samples = _SyntheticSamples(
            _names(shards)[: self.limit], self.seed, partial(_read_synthetic, shards), transform, split == "test"
        )
        samples.shards = shards
        return samples


def _names(shards: Shards) -> list[str]:
    """Keys as a submission spells them: no folder, and no leading zeros."""
    return [key.rpartition("/")[2].lstrip("0") or "0" for key in shards.keys]


def _read_synthetic(shards: Shards, index: int) -> tuple[np.ndarray, np.ndarray]:
    row, origin = shards[index], f"LayeredDepth-Syn image {shards.keys[index]}"
    with reading(origin, "a photo with four depth layers"):
        layers = np.stack([decode_map(encoded(row[column]), origin) for column in ENTRY_LAYERS])
    layers = (layers * np.float32(0.001)).astype(np.float32)
    layers[layers > FARTHEST_METRES] = 0
    # Where an earlier layer is empty, the later ones move up.
    for earlier, later in combinations(layers, 2):
        empty = earlier == 0
        np.copyto(earlier, later, where=empty)
        np.copyto(later, 0, where=empty)
    return read_photo(encoded(row["image.png"]), origin), layers
