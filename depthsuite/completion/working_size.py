"""The size at which a large frame is completed."""

import math

import cv2
import numpy as np
import torch

from depthsuite.nn.resizing import Size, resize_sparse

# No prior resolves more than this, so a larger photo is completed at this size and enlarged.
WORKING_PIXELS = 500_000


def working_size(size: Size, pixels: int = WORKING_PIXELS) -> Size:
    shrink = min(math.sqrt(pixels / (size[0] * size[1])), 1)
    return round(size[0] * shrink), round(size[1] * shrink)


def shrink_photo(photo: np.ndarray, pixels: int = WORKING_PIXELS) -> np.ndarray:
    """A uint8 (H, W, 3) photo at its working size."""
    height, width = working_size(photo.shape[:2], pixels)
    if photo.shape[:2] == (height, width):
        return photo
    return cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)


def shrink_points(sparse: np.ndarray, photo_size: Size, pixels: int = WORKING_PIXELS) -> np.ndarray:
    """The (h, w) points of a photo, at the photo's working size. None is blended or duplicated.

    Where a large frame has several points in one pixel, the most central is kept. The nearest would always be
    the one whose noise is the most negative.
    """
    size = working_size(photo_size, pixels)
    if size != tuple(photo_size) and sparse.shape[0] >= size[0] and sparse.shape[1] >= size[1]:
        return np.ascontiguousarray(_central_rows(_central_rows(sparse, size[0]).T, size[1]).T)
    return resize_sparse(torch.from_numpy(sparse), size).numpy()


def _central_rows(sparse: np.ndarray, height: int) -> np.ndarray:
    """``height`` rows, in which each pixel is the most central of the points that fall in it."""
    position = (np.arange(len(sparse)) + 0.5) * height / len(sparse)
    shrunk = np.zeros((height, sparse.shape[1]), sparse.dtype)
    for row in np.argsort(-abs(position % 1 - 0.5), kind="stable"):  # the most central is written last
        np.copyto(shrunk[int(position[row])], sparse[row], where=sparse[row] > 0)
    return shrunk


def resize_intrinsics(intrinsics: np.ndarray, size: Size, new_size: Size) -> np.ndarray:
    """The float32 (3, 3) camera matrix of a resized photo. Pixel centres have whole coordinates."""
    zoom_y = new_size[0] / size[0]
    zoom_x = new_size[1] / size[1]
    resizing = np.array([[zoom_x, 0, (zoom_x - 1) / 2], [0, zoom_y, (zoom_y - 1) / 2], [0, 0, 1]])
    return (resizing @ intrinsics).astype(np.float32)
