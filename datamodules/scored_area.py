"""The part of the truth that a protocol scores."""

from dataclasses import dataclass

import numpy as np

from depthsuite.errors import InputError


@dataclass(frozen=True)
class ScoredArea:
    """Truth outside it is taken as missing. Predictions are not clamped.

    Attributes:
        depth_range: Metres that the truth must lie strictly between.
        crop: The rows and columns to keep, as (top, bottom, left, right): in pixels, or in shares of the
            frame if none is above 1.
    """

    depth_range: tuple[float, float] | None
    crop: tuple[float, float, float, float] | None

    def __post_init__(self) -> None:
        if self.depth_range and not 0 <= self.depth_range[0] < self.depth_range[1]:
            raise InputError(f"depth_range is {list(self.depth_range)}; expected [nearest, farthest] in metres.")
        if self.crop and not (0 <= self.crop[0] < self.crop[1] and 0 <= self.crop[2] < self.crop[3]):
            raise InputError(
                f"eval_crop is {list(self.crop)}; expected [top, bottom, left, right], with top above "
                "bottom and left before right."
            )
        if self.crop and max(self.crop) > 1 and not all(float(edge).is_integer() for edge in self.crop):
            raise InputError(f"eval_crop is {list(self.crop)}; expected four whole pixels, or four shares from 0 to 1.")

    def protocol(self) -> dict[str, str]:
        settings = {"depth_range": self.depth_range, "eval_crop": self.crop}
        return {name: ",".join(f"{value:g}" for value in values) for name, values in settings.items() if values}

    def of(self, depth: np.ndarray) -> np.ndarray:
        """(H, W) truth with 0 outside the area."""
        scored = np.zeros_like(depth)
        window = self._window(*depth.shape)
        scored[window] = depth[window]
        if self.depth_range:
            nearest, farthest = self.depth_range
            scored[(scored <= nearest) | (scored >= farthest)] = 0
        return scored

    def _window(self, height: int, width: int) -> tuple[slice, slice]:
        top, bottom, left, right = self.crop or (0, 1, 0, 1)
        if max(bottom, right) <= 1:
            return slice(int(top * height), int(bottom * height)), slice(int(left * width), int(right * width))
        if bottom > height or right > width:
            raise InputError(
                f"eval_crop reaches row {bottom:g} and column {right:g}, but the frames are {width}x{height} as they "
                "are scored. Give it in those pixels, or as shares from 0 to 1."
            )
        return slice(int(top), int(bottom)), slice(int(left), int(right))
