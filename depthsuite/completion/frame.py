"""One frame, at its own size and at the working size. Maps are float32 (H, W)."""

import cv2
import numpy as np
import torch

from depthsuite.completion.edges import snap_edges
from depthsuite.completion.full_size import enlarge, enlarge_along_edges, restore_detail
from depthsuite.completion.placement import place_points
from depthsuite.completion.working_size import shrink_photo, shrink_points
from depthsuite.errors import InputError
from depthsuite.files.depth import as_depth
from depthsuite.files.images import as_photo
from depthsuite.nn.resizing import check_same_view, resize_sparse

OVERRULED = 0.1  # a reading is overruled if the result differs from it by more than this share


class SparseFrame:
    """A photo and its points, checked, as ``Completer`` takes them."""

    def __init__(self, image: np.ndarray, sparse: np.ndarray) -> None:
        self.photo = as_photo(np.asarray(image))
        self.measured = as_depth(sparse)
        self.size = self.photo.shape[0], self.photo.shape[1]
        check_same_view(self.size, (self.measured.shape[0], self.measured.shape[1]), "The depth")
        if not self.measured.any():
            raise InputError("The sparse depth has no points: no value is positive and finite. Give at least one.")
        self.measured = place_points(self.measured, self.photo)
        self.small_photo = shrink_photo(self.photo)
        self.small_points = shrink_points(self.measured, self.size)

    def at_full_size(self, small: np.ndarray, sharp: bool, keep_measured: bool) -> np.ndarray:
        """A new map, from a result at the working size."""
        small = snap_edges(small, self.small_photo) if sharp else small.copy()
        depth = enlarge_along_edges(small, self.small_photo, self.photo, sharp)
        if depth.shape != small.shape and self.measured.size > small.size:
            is_dense = 2 * int(np.count_nonzero(self.measured)) > self.measured.size
            readings = enlarge(self.measured, self.size, cv2.INTER_NEAREST_EXACT) if is_dense else self._placed()
            restore_detail(depth, readings, overruled(small, self.small_points))
        if keep_measured:
            placed = self._placed()
            depth = np.where(placed > 0, placed, depth)
        return depth

    def _placed(self) -> np.ndarray:
        return resize_sparse(torch.from_numpy(self.measured), self.size).numpy()


def overruled(depth: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where the depth does not follow a point."""
    return (points > 0) & (abs(depth - points) > OVERRULED * points)
