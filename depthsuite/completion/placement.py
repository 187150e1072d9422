"""Where the pixels of a small depth map lie on its photo. Maps are float32 (h, w), and 0 where missing.

A sensor's pixel, like an averaged one, lies at the centre of its block. One that was picked by ``depth[::4, ::4]`` or
by OpenCV's nearest neighbour lies at its top left corner. No file says which, but at the right places each jump in
depth comes with a jump in colour.
"""

import numpy as np

from depthsuite.completion.working_size import WORKING_PIXELS

LEAST_BLOCK = 2  # in the photo's pixels; in a smaller block the two places are less than a pixel apart
EDGE_RATIO = 1.1  # of two neighbouring depths
LEAST_EDGES = 50  # pairs of neighbours
LEAST_LEAD = 1.25  # of the corners' jumps in colour over the centres'


def place_points(sparse: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """``sparse`` at the size of the uint8 (H, W, 3) photo if its pixels plainly lie at corners, and else as it is."""
    if len(photo) < LEAST_BLOCK * len(sparse) or sparse.size > WORKING_PIXELS:
        return sparse
    corners, centres = (_pixels(sparse, photo, offset) for offset in (0, 0.5))
    at_corners, at_centres = (_colour_jumps(sparse, photo[pixels]) for pixels in (corners, centres))
    if len(at_corners) < LEAST_EDGES or at_corners.mean() <= LEAST_LEAD * at_centres.mean():
        return sparse
    placed = np.zeros(photo.shape[:2], sparse.dtype)
    placed[corners] = sparse
    return placed


def _pixels(sparse: np.ndarray, photo: np.ndarray, offset: float) -> tuple[np.ndarray, ...]:
    """The index of the photo's pixels that lie ``offset`` of a block into each block."""
    sides = zip(sparse.shape, photo.shape[:2], strict=True)
    return np.ix_(*(((np.arange(small) + offset) * large / small).astype(int) for small, large in sides))


def _colour_jumps(depth: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The differences of (h, w, 3) colours between those neighbours that have an edge in depth between them."""
    jumps = []
    for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        nearer = np.minimum(depth[first], depth[second])
        is_edge = (nearer > 0) & (np.maximum(depth[first], depth[second]) > EDGE_RATIO * nearer)
        jumps.append(abs(colours[first][is_edge].astype(int) - colours[second][is_edge]).sum(1))
    return np.concatenate(jumps)
