"""The depth of a frame's glass, from arrays to arrays. Maps are (H, W)."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from depthsuite.completion.full_size import enlarge
from depthsuite.completion.refiner import Refiner, as_completion, checked
from depthsuite.completion.working_size import shrink_photo, shrink_points
from depthsuite.errors import InputError
from depthsuite.nn.resizing import Size, check_same_view
from depthsuite.weights.sources import open_weights

DEFAULT_GLASS_REFINER = "glass_refiner"
GLASS_PIXELS = 23_000  # the size that it trained at, where it sees a whole door or table at once
SUPPORT_PIXELS = 12  # at that size. Glass with no reading this near its outline is placed by a guess.
GUESSED_ERROR = 0.5  # as a share of the depth
_WINDOW = (3, 3)


@dataclass(frozen=True)
class GlassSurface:
    """``mask`` is bool. ``depth`` and ``uncertainty`` are smaller than it, and hold only inside it."""

    mask: np.ndarray
    depth: np.ndarray
    uncertainty: np.ndarray

    def mask_at(self, size: Size) -> np.ndarray:
        return _coverage(self.mask, size) > 0.5

    def paste_depth(self, depth: np.ndarray) -> None:
        self._paste(self.depth, depth)

    def paste_uncertainty(self, uncertainty: np.ndarray) -> None:
        self._paste(self.uncertainty, uncertainty)

    def _paste(self, values: np.ndarray, into: np.ndarray) -> None:
        size = into.shape[0], into.shape[1]
        np.copyto(into, enlarge(values, size), where=self.mask_at(size))


class GlassMeasurer:
    """Runs a refiner of glass, by default the shipped one."""

    def __init__(self, ckpt_path: str | Path | None, device: torch.device) -> None:
        self.device = device
        self.refiner = open_weights(ckpt_path or DEFAULT_GLASS_REFINER).build(Refiner).to(device)
        if "glass" not in self.refiner.further_inputs() or self.refiner.needs_prior:
            raise InputError(
                f"{ckpt_path} holds a {type(self.refiner).__name__}; expected a refiner that takes 'glass' and "
                "no prior, such as the result of the recipe shipped/glass_refiner."
            )

    @torch.no_grad()
    def __call__(self, photo: np.ndarray, points: np.ndarray, mask: np.ndarray) -> GlassSurface | None:
        """None if the bool ``mask`` is empty. The uint8 (H, W, 3) photo and the two maps may differ in size."""
        if not mask.any():
            return None
        small_photo = shrink_photo(photo, GLASS_PIXELS)
        small_points = shrink_points(points, (photo.shape[0], photo.shape[1]), GLASS_PIXELS)
        small_mask = _shrink_mask(mask, (small_photo.shape[0], small_photo.shape[1]))
        image = torch.from_numpy(small_photo).to(self.device).permute(2, 0, 1)[None]
        sparse, glass = (torch.from_numpy(values).to(self.device)[None, None] for values in (small_points, small_mask))
        output = self.refiner(image, torch.zeros_like(sparse), sparse, glass=glass)
        depth, uncertainty, _ = as_completion(checked(self.refiner, output, sparse))
        spread = torch.zeros_like(depth) if uncertainty is None else uncertainty
        surface, error = (values[0, 0].cpu().numpy() for values in (depth, spread))
        error = np.where(_unsupported(small_mask, small_points), np.maximum(error, GUESSED_ERROR * surface), error)
        return GlassSurface(mask, _extend(surface, small_mask), _extend(error, small_mask))


def as_mask(values: np.ndarray, photo_size: Size) -> np.ndarray:
    """A user's mask as bool, once it is known to show the photo's view."""
    mask = np.asarray(values)
    if mask.ndim != 2 or mask.dtype.kind not in "buif":
        raise InputError(f"The glass mask is {mask.dtype} {mask.shape}; expected (H, W), and true or 1 on glass.")
    check_same_view(photo_size, (mask.shape[0], mask.shape[1]), "The glass mask")
    return mask > 0.5


def _coverage(mask: np.ndarray, size: Size) -> np.ndarray:
    """The share of each pixel of a map of that size which is inside the mask."""
    shrinking = size[0] < len(mask)
    return enlarge(mask.astype(np.float32), size, cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def _shrink_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """The pixels that are mostly glass, and those that a thin piece of glass only touches."""
    coverage = _coverage(mask, size)
    mostly = coverage > 0.5
    return mostly | ((coverage > 0) & (cv2.blur(mostly.astype(np.float32), _WINDOW) == 0))


def _unsupported(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """True on each piece of glass that has no reading around it."""
    count, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    on_or_beside = cv2.dilate(mask.astype(np.uint8), np.ones(_WINDOW, np.uint8)) > 0
    reach = np.ones((2 * SUPPORT_PIXELS + 1,) * 2, np.uint8)
    near_reading = cv2.dilate(((points > 0) & ~on_or_beside).astype(np.uint8), reach)
    return (np.bincount(pieces.ravel(), near_reading.ravel(), count) == 0)[pieces]


def _extend(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Continue the values a pixel past the mask, so that enlarging them mixes in nothing from outside it."""
    share = cv2.blur(mask.astype(np.float32), _WINDOW)
    beside = ~mask & (share > 0.1)
    return np.where(beside, cv2.blur(values * mask, _WINDOW) / share.clip(0.1), values)
