"""Dropping the projected points that a nearer surface hides from the photo.

The points have gaps, so a hidden one seldom shares a pixel with what hides it. It shows in another way: nearer
points lie all around it. Beside an edge, or on a slanted surface, they lie on one side only.
"""

import math

import numpy as np
from scipy.spatial import KDTree

NEARER = 1.15  # as a ratio of depths
CLOSE_NEIGHBOURS = 8
WIDE_NEIGHBOURS = 96
SAME_SURFACE = 0.05  # as a share of the depth
LEAST_COMPANIONS = 2
LEAST_OCCLUDERS = 2
WIDEST_GAP = math.radians(170)  # between the directions of points that lie all around another
# A lidar beside the camera has a few mingled points, at poles and leaves, and clearing around them costs accuracy.
# A cloud that holds whole hidden surfaces has more than this share of its points in such neighbourhoods.
LEAST_SHARE_BEHIND = 0.12
MAX_POINTS = 60_000  # a denser map is judged by the nearest point in each square cell


def drop_hidden(sparse: np.ndarray) -> None:
    """Set the hidden points of an (H, W) depth map to 0."""
    cell = 1
    nearest = sparse
    while np.count_nonzero(nearest) > MAX_POINTS:
        cell *= 2
        nearest = _halve(nearest)
    pixels = np.argwhere(nearest > 0)
    depth = nearest[nearest > 0]
    visible = ~_hidden(pixels, depth)
    farthest = np.zeros(nearest.shape, np.float32)
    farthest[tuple(pixels[visible].T)] = depth[visible] * NEARER
    for row, limits in enumerate(farthest):
        band = sparse[row * cell : (row + 1) * cell]
        band[band > limits.repeat(cell)[: band.shape[1]]] = 0


def _halve(sparse: np.ndarray) -> np.ndarray:
    """The nearest point of each 2x2 pixels."""
    nearest = sparse[::2, ::2].copy()
    for row, column in ((0, 1), (1, 0), (1, 1)):
        other = sparse[row::2, column::2]
        overlap = nearest[: other.shape[0], : other.shape[1]]
        np.copyto(overlap, other, where=(other > 0) & ((other < overlap) | (overlap == 0)))
    return nearest


def _hidden(pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Which of (N, 2) pixels with (N,) depths are hidden."""
    if len(depth) <= CLOSE_NEIGHBOURS:
        return np.zeros(len(depth), bool)
    neighbours = KDTree(pixels).query(pixels, min(1 + WIDE_NEIGHBOURS, len(depth)))[1][:, 1:]
    nearer = depth[neighbours] * NEARER < depth[:, None]
    farther = depth[neighbours] > NEARER * depth[:, None]
    close = np.s_[:, :CLOSE_NEIGHBOURS]
    # A wall seen between two boxes also has nearer points around it, some way off. But those are not mingled
    # with the wall's points, as the points of a surface are with the ones that it hides.
    mingled = _surrounded(pixels, neighbours[close], farther[close])
    closely_hidden = _surrounded(pixels, neighbours[close], nearer[close])
    # A stray reading is mingled too, but has no companions at its own depth.
    companions = (abs(depth[neighbours] - depth[:, None]) < SAME_SURFACE * depth[:, None]).sum(1)
    occluders = nearer & (mingled & (companions >= LEAST_COMPANIONS))[neighbours]
    # Where such a sparse surface ends is unknown, so its whole neighbourhood is cleared and left to the prior.
    behind = occluders.sum(1) >= LEAST_OCCLUDERS
    return closely_hidden | behind if behind.mean() > LEAST_SHARE_BEHIND else closely_hidden


def _surrounded(pixels: np.ndarray, neighbours: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which pixels have their ``chosen`` neighbours, both (N, K), in all directions."""
    surrounded = np.zeros(len(pixels), bool)
    candidates = np.flatnonzero(chosen.sum(1) >= 3)
    offsets = pixels[neighbours[candidates]] - pixels[candidates, None]
    angles = np.sort(np.where(chosen[candidates], np.arctan2(offsets[..., 0], offsets[..., 1]), np.inf), axis=1)
    full_turn = angles[:, :1] + 2 * np.pi
    gaps = np.diff(np.minimum(angles, full_turn), axis=1, append=full_turn)
    surrounded[candidates] = gaps.max(1) < WIDEST_GAP
    return surrounded
