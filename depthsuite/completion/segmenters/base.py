"""The interface of every segmenter."""

from typing import Self

import numpy as np
import torch

from depthsuite.runtime.code import outside_code_digest
from depthsuite.runtime.specs import Configurable, describe


class Segmenter(Configurable):
    """Divides a picture into regions."""

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """int16 (H, W) labels of a uint8 (H, W, 3) or (H, W) picture; 0 is in no segment."""
        raise NotImplementedError

    def to(self, device: torch.device) -> Self:
        """Run any model on ``device`` from now on."""
        return self

    def unload(self) -> None:
        """Free any model. It loads again on its next use."""

    def identity(self) -> tuple:
        """Changes whenever the result for an unchanged picture could."""
        return describe(self), outside_code_digest([type(self)])


def depth_picture(disparity: np.ndarray) -> np.ndarray:
    """A prior, min-max normalised to uint8 for a segmenter."""
    values = disparity.astype(np.float32)
    return np.rint((values - values.min()) * (255 / max(float(np.ptp(values)), 1e-20))).astype(np.uint8)
