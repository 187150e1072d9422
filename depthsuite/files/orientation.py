"""EXIF orientation: how a photo's stored pixels are turned to show it upright."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Orientation:
    """Swap rows with columns if ``transposed``, then reverse the axes in ``flipped`` (0 is the rows)."""

    transposed: bool = False
    flipped: tuple[int, ...] = ()

    def upright(self, stored: np.ndarray) -> np.ndarray:
        """A stored (H, W, ...) map, turned as the photo is."""
        return np.ascontiguousarray(np.flip(stored.swapaxes(0, 1) if self.transposed else stored, self.flipped))

    def stored(self, upright: np.ndarray) -> np.ndarray:
        """The inverse of ``upright``, as a view."""
        unflipped = np.flip(upright, self.flipped)
        return unflipped.swapaxes(0, 1) if self.transposed else unflipped

    def stored_size(self, upright_size: tuple[int, int]) -> tuple[int, int]:
        return (upright_size[1], upright_size[0]) if self.transposed else upright_size

    def upright_intrinsics(self, intrinsics: np.ndarray, upright_size: tuple[int, int]) -> np.ndarray:
        """The stored photo's (3, 3) camera matrix, for the upright photo."""
        order = [1, 0, 2] if self.transposed else [0, 1, 2]
        turned = intrinsics[np.ix_(order, order)]
        for axis in self.flipped:
            turned[1 - axis, 2] = upright_size[axis] - 1 - turned[1 - axis, 2]
        return turned


UPRIGHT = Orientation()
BY_EXIF_TAG = {
    2: Orientation(False, (1,)),
    3: Orientation(False, (0, 1)),
    4: Orientation(False, (0,)),
    5: Orientation(True, ()),
    6: Orientation(True, (1,)),
    7: Orientation(True, (0, 1)),
    8: Orientation(True, (0,)),
}
