"""What the layered data sets share, and rendered scenes with glass."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import albumentations as A
import cv2
import numpy as np

from datamodules.base import DataModule, Samples, Split
from depthsuite.layered.tuples import PADDING, Tuples, draw_tuples
from depthsuite.runtime.progress import progress
from depthsuite.scenes import SceneKind
from depthsuite.scenes.library import GLASS_KINDS, SceneLibrary

TUPLES_OF_EACH_KIND = 400


class DenseLayerSamples(Samples):
    """Photos with (4, H, W) true layers. Evaluation splits also get tuples drawn from them."""

    def __init__(
        self,
        names: list[str],
        seed: int,
        read: Callable[[int], tuple[np.ndarray, np.ndarray]],
        transform: A.Compose | None,
        with_tuples: bool,
    ) -> None:
        super().__init__(names, seed)
        self.read, self.transform, self.with_tuples = read, transform, with_tuples

    def load(self, index: int, seed: int) -> dict[str, Any]:
        image, layers = self.read(index)
        if self.transform:
            self.transform.set_random_state(np.random.default_rng(seed), random.Random(seed))
            moved = self.transform(image=image, mask=layers.transpose(1, 2, 0))
            image, layers = moved["image"], np.ascontiguousarray(moved["mask"].transpose(2, 0, 1))
        sample = {"image": np.ascontiguousarray(image).transpose(2, 0, 1), "layers": layers}
        if self.with_tuples:
            subsets = [draw_tuples(layers, TUPLES_OF_EACH_KIND, seed)]
            sample |= tuple_fields(subsets, 3 * TUPLES_OF_EACH_KIND + 3)
        return sample


def tuple_fields(subsets: list[Tuples], length: int = 0) -> dict[str, np.ndarray]:
    """``layer_all`` and then ``layer_first`` as ``Batch`` fields, padded to ``length`` for batching."""
    points, real = (np.concatenate(parts) for parts in zip(*subsets, strict=True))
    first, spare = np.arange(len(real)) >= len(subsets[0].real), max(length - len(real), 0)
    return {
        "tuples": np.pad(points, ((0, spare), (0, 0), (0, 0)), constant_values=PADDING),
        "tuples_real": np.pad(real, (0, spare)),
        "tuples_first": np.pad(first, (0, spare)),
    }


def square_crops(side: int, training: bool) -> A.Compose:
    """The short side to ``side``, then a random crop and flip, or the centre."""
    steps = [A.RandomCrop(side, side), A.HorizontalFlip()] if training else [A.CenterCrop(side, side)]
    shrink = A.SmallestMaxSize(side, interpolation=cv2.INTER_AREA)
    return A.Compose([shrink, *steps], mask_interpolation=cv2.INTER_NEAREST_EXACT, strict=True)


class _RenderedSamples(DenseLayerSamples):
    def prepare(self, share: range, threads: int) -> None:
        for index in progress(share, "Rendering", show=share.start == 0):
            self.read(index)


@dataclass(eq=False, kw_only=True)
class RenderedLayers(DataModule):
    """Rendered scenes with glass: layered truth, and tuples that each touch glass.

    Args:
        scenes: How many to use for training, validation and testing.
        kinds: Cycled through.
        size: (height, width), in multiples of 14.
        augment: Flip and jitter the training scenes.
    """

    scenes: tuple[int, int, int] = (200, 10, 30)
    kinds: tuple[SceneKind, ...] = GLASS_KINDS
    size: tuple[int, int] = (168, 224)
    augment: bool = True

    def samples(self, split: Split) -> Samples:
        library = SceneLibrary(split, self.kinds, self.size)
        augment = A.Compose([A.HorizontalFlip(), A.ColorJitter(0.3, 0.3, 0.3, 0.03)], strict=True)
        transform = augment if self.augment and split == "train" else None
        names = [str(index) for index in range(library.count(self.scenes))][: self.limit]
        return _RenderedSamples(names, self.seed, partial(_read_scene, library), transform, split != "train")

    def describe(self, split: Split) -> dict[str, Any]:
        return {"scenes": SceneLibrary(split, self.kinds, self.size).describe()}


def _read_scene(library: SceneLibrary, index: int) -> tuple[np.ndarray, np.ndarray]:
    scene = library[index]
    return scene.image, scene.nearest_layers()
