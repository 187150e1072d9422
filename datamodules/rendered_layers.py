"""Rendered scenes with glass: the layered data set that needs no download."""

from dataclasses import dataclass
from typing import Any

import albumentations as A
import numpy as np

from datamodules.base import DataModule
from datamodules.layered import DenseLayerSamples
from datamodules.samples import Prepared, Samples
from depthsuite.batches import Split
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.progress import progress
from depthsuite.scenes import SceneKind
from depthsuite.scenes.library import GLASS_KINDS, SceneLibrary


class _RenderedSamples(DenseLayerSamples):
    def __init__(self, library: SceneLibrary, count: int, seed: int, transform: A.Compose | None) -> None:
        super().__init__([str(index) for index in range(count)], seed, transform, library.split != "train")
        self.library = library

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        scene = self.library[index]
        return scene.image, scene.nearest_layers()

    def prepare(self, shard: range, threads: int) -> Prepared:
        for index in progress(shard, "Rendering", show=shard.start == 0):
            self.read(index)
        return Prepared()

    def digest(self, of_contents: bool) -> str:
        return fingerprint(self.names, self.library.describe())


@dataclass(eq=False, kw_only=True)
class RenderedLayers(DataModule):
    """Layered truth, and tuples that each touch glass.

    Args:
        scenes: How many to use for training, validation and testing.
        kinds: Cycled through.
        size: (height, width), in multiples of 14.
        augment: Flip and jitter the training scenes.
    """

    is_benchmark = True

    scenes: tuple[int, int, int] = (200, 10, 30)
    kinds: tuple[SceneKind, ...] = GLASS_KINDS
    size: tuple[int, int] = (168, 224)
    augment: bool = True

    def samples(self, split: Split) -> Samples:
        library = SceneLibrary(split, self.kinds, self.size)
        count = library.count(self.scenes)
        transform = None
        if self.augment and split == "train":
            jitter = A.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.3, hue=0.03)
            transform = A.Compose([A.HorizontalFlip(), jitter], strict=True)
        return _RenderedSamples(library, min(count, self.limit or count), self.seed, transform)

    def describe(self, split: Split) -> dict[str, Any]:
        return {"scenes": SceneLibrary(split, self.kinds, self.size).describe()}
