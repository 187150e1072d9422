"""Where in a frame the error lies: by distance, by distance from a depth edge, and by stated uncertainty.

Inputs are (H, W) NumPy maps in metres, and the truth is 0 where missing.
"""

from typing import NamedTuple

import cv2
import numpy as np

from depthsuite.metrics.formulas import LEAST_DEPTH

BINS_PER_OCTAVE = 2  # of distance, so that one set of bins suits a hand and a street
EDGE_RATIO = 1.1  # two neighbouring pixels lie on a depth edge if one is this many times as far as the other
REMOVED_SHARES = np.arange(20) / 20  # the points of a sparsification curve


class Tally(NamedTuple):
    """One point of a curve, as sums that add up over frames."""

    total: float
    size: int

    @property
    def mean(self) -> float:
        return self.total / self.size


Breakdown = dict[float, Tally]  # by the point's place on the x axis


def has_truth(truth: np.ndarray) -> np.ndarray:
    """Bool (H, W): the pixels that are scored."""
    return (truth > LEAST_DEPTH) & (truth < np.inf)


def by_distance(error: np.ndarray, truth: np.ndarray) -> Breakdown:
    """Absolute errors, summed in bins of true depth. A bin is named by its geometric centre, in metres.

    >>> by_distance(np.array([[0.25, 0.5, 1.0]]), np.array([[0.9, 1.1, 4.0]]))
    {1.0: Tally(total=0.75, size=2), 4.0: Tally(total=1.0, size=1)}
    """
    valid = has_truth(truth)
    bins = np.rint(BINS_PER_OCTAVE * np.log2(truth[valid]))
    return {2 ** (index / BINS_PER_OCTAVE): tally for index, tally in _sum_by_bin(error[valid], bins).items()}


def by_edge_distance(error: np.ndarray, truth: np.ndarray) -> Breakdown:
    """Absolute errors, summed by the distance in pixels to the truth's nearest depth edge; empty if it has none.

    The bins are 0, 1, 2 to 3, 4 to 7 and so on, and each is named by its start.

    >>> by_edge_distance(np.array([[1.0, 0.5, 0.25]]), np.array([[1.0, 2.0, 2.0]]))
    {0.0: Tally(total=1.5, size=2), 1.0: Tally(total=0.25, size=1)}
    """
    valid = has_truth(truth)
    edges = depth_edges(truth)
    if not edges.any():
        return {}
    distance = cv2.distanceTransform((~edges).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    _, bins = np.frexp(np.rint(distance[valid]))  # the number of binary digits
    return {float(2**index // 2): tally for index, tally in _sum_by_bin(error[valid], bins).items()}


def depth_edges(truth: np.ndarray) -> np.ndarray:
    """Bool (H, W): the pixels on both sides of each jump in depth. The rim of a hole is no edge."""
    valid = has_truth(truth)
    edges = np.zeros(truth.shape, bool)
    for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        jumps = np.maximum(truth[first], truth[second]) > EDGE_RATIO * np.minimum(truth[first], truth[second])
        jumps &= valid[first] & valid[second]
        edges[first] |= jumps
        edges[second] |= jumps
    return edges


def sparsification(error: np.ndarray, uncertainty: np.ndarray, truth: np.ndarray) -> Breakdown:
    """The frame's MAE once each of ``REMOVED_SHARES`` of its pixels is removed, the most uncertain first.

    With the error itself as the uncertainty, this is the oracle: the lowest curve that any uncertainty can give.

    >>> error = np.array([[1.0, 3.0]])
    >>> sparsification(error, error, np.ones((1, 2)))[0.5]
    Tally(total=1.0, size=1)
    """
    valid = has_truth(truth)
    if not valid.any():
        return {}
    stated = np.nan_to_num(uncertainty[valid], nan=np.inf)
    order = np.argsort(stated)
    stated = stated[order]
    sums = np.concatenate([[0], np.cumsum(error[valid][order], dtype=np.float64)])
    kept = len(stated) - (REMOVED_SHARES * len(stated)).astype(int)
    # Equally uncertain pixels have no order, so a cut among them takes each at their mean error.
    start = np.searchsorted(stated, stated[kept - 1], "left")
    end = np.searchsorted(stated, stated[kept - 1], "right")
    totals = sums[start] + (sums[end] - sums[start]) * (kept - start) / (end - start)
    return {float(share): Tally(float(mean), 1) for share, mean in zip(REMOVED_SHARES, totals / kept, strict=True)}


def _sum_by_bin(errors: np.ndarray, bins: np.ndarray) -> dict[int, Tally]:
    if len(bins) == 0:
        return {}
    lowest = int(bins.min())
    places = bins.astype(np.intp) - lowest
    totals = np.bincount(places, errors)
    sizes = np.bincount(places)
    return {lowest + int(place): Tally(float(totals[place]), int(sizes[place])) for place in np.flatnonzero(sizes)}
