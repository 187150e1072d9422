"""The size at which a large frame is completed."""

import math

import cv2
import numpy as np

from depthsuite.nn.resizing import Size

# No prior resolves more than this, so a larger photo is completed at this size and enlarged.
WORKING_PIXELS = 500_000


def working_size(size: Size) -> Size:
    shrink = min(math.sqrt(WORKING_PIXELS / (size[0] * size[1])), 1)
    return round(size[0] * shrink), round(size[1] * shrink)


def shrink_photo(photo: np.ndarray) -> np.ndarray:
    """A uint8 (H, W, 3) photo at its working size."""
    height, width = working_size(photo.shape[:2])
    if photo.shape[:2] == (height, width):
        return photo
    return cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)


def resize_intrinsics(intrinsics: np.ndarray, size: Size, new_size: Size) -> np.ndarray:
    """The float32 (3, 3) camera matrix of a resized photo. Pixel centres have whole coordinates."""
    zoom_y = new_size[0] / size[0]
    zoom_x = new_size[1] / size[1]
    resizing = np.array([[zoom_x, 0, (zoom_x - 1) / 2], [0, zoom_y, (zoom_y - 1) / 2], [0, 0, 1]])
    return (resizing @ intrinsics).astype(np.float32)
