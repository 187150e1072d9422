"""Real points as a target: some are hidden from the refiner, which has to predict them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from depthsuite.completion.synthesis.fields import smooth_field, uniform
from depthsuite.runtime.specs import Configurable

PATCH_WAVELENGTH = 16  # in pixels
PATCH_THRESHOLD = 0.8  # a field of about unit variance is above this in the hidden patches


@dataclass
class PointHider(Configurable):
    """Splits measured points into an input and a target.

    Args:
        share: The range of each image's share of points that are hidden at random.
        patches: Hide whole patches too, which a dense sensor needs: a lone hidden pixel is too easy to predict.
    """

    share: tuple[float, float] = (0.1, 0.5)
    patches: bool = True

    def __call__(self, measured: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, 1, H, W) points that are given, and those that are hidden."""
        hide = torch.rand_like(measured) < uniform(measured, *self.share)
        if self.patches:
            hide |= smooth_field(measured, PATCH_WAVELENGTH) > PATCH_THRESHOLD
        hidden = torch.where(hide, measured, 0)
        return measured - hidden, hidden
