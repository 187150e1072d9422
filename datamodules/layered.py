"""What the layered data sets share."""

import random
from typing import Any

import albumentations as A
import cv2
import numpy as np

from datamodules.samples import Samples
from depthsuite.layered.tuples import KINDS, PADDING, Tuples, draw_tuples

TUPLES_OF_EACH_KIND = 400
# Rounding the share of fake tuples can add one to each kind.
MOST_DRAWN_TUPLES = len(KINDS) * (TUPLES_OF_EACH_KIND + 1)


class DenseLayerSamples(Samples):
    """Photos with true layers. A subclass implements ``read``.

    Args:
        transform: Moves the photo and the layers together.
        with_tuples: Also draw tuples from the layers, for scoring.
    """

    def __init__(self, names: list[str], seed: int, transform: A.Compose | None, with_tuples: bool) -> None:
        super().__init__(names, seed)
        self.transform = transform
        self.with_tuples = with_tuples

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The uint8 (H, W, 3) photo, and (4, H, W) metres, nearest first, with 0 where there is no layer."""
        raise NotImplementedError

    def load(self, index: int, seed: int) -> dict[str, Any]:
        image, layers = self.read(index)
        if self.transform:
            self.transform.set_random_state(np.random.default_rng(seed), random.Random(seed))
            moved = self.transform(image=image, mask=layers.transpose(1, 2, 0))
            image = moved["image"]
            layers = np.ascontiguousarray(moved["mask"].transpose(2, 0, 1))
        sample = {"image": np.ascontiguousarray(image).transpose(2, 0, 1), "layers": layers}
        if self.with_tuples:
            sample |= tuple_fields([draw_tuples(layers, TUPLES_OF_EACH_KIND, seed)], MOST_DRAWN_TUPLES)
        return sample


def square_crops(side: int, at_random: bool) -> A.Compose:
    """The short side to ``side``, then a random crop and flip, or the centre."""
    steps = [A.SmallestMaxSize(side, interpolation=cv2.INTER_AREA)]
    if at_random:
        steps += [A.RandomCrop(side, side), A.HorizontalFlip()]
    else:
        steps.append(A.CenterCrop(side, side))
    return A.Compose(steps, mask_interpolation=cv2.INTER_NEAREST_EXACT, strict=True)


def tuple_fields(subsets: list[Tuples], length: int = 0) -> dict[str, np.ndarray]:
    """``layer_all`` and then ``layer_first`` as ``Batch`` fields, padded to ``length`` for batching."""
    points = np.concatenate([subset.points for subset in subsets])
    real = np.concatenate([subset.real for subset in subsets])
    first = np.arange(len(real)) >= len(subsets[0].real)
    spare = max(length - len(real), 0)
    return {
        "tuples": np.pad(points, ((0, spare), (0, 0), (0, 0)), constant_values=PADDING),
        "tuples_real": np.pad(real, (0, spare)),
        "tuples_first": np.pad(first, (0, spare)),
    }
