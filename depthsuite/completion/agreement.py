"""Whether sparse points belong to a photo, judged by the photo's monocular prior.

A prior is often wrong about the depth of a whole region, but seldom about which of two nearby points is the nearer.
So this compares the steps between neighbouring points with the prior's steps between the same pixels.
"""

import numpy as np
from scipy.spatial import KDTree

# Below this a pair plainly disagrees. It was chosen on NYU's training frames, with the prior ``compact``.
LEAST_AGREEMENT = 0.35

SAMPLED_POINTS = 500
NEIGHBOURS = 8
LEAST_POINTS = 50  # fewer can disagree by chance
# So can points on one line or in one patch, which fill fewer cells than this of a grid over the photo.
GRID = 8
LEAST_CELLS = 17
# Points are flat if, with their noise averaged away, nearly all are this near one plane, as a share of their depth.
FLAT_RELIEF = 0.04
FLAT_QUANTILE = 0.97


def agreement(prior: np.ndarray, sparse: np.ndarray) -> float:
    """From 0, unrelated, to 1. It is also 1 without evidence: few or bunched points, a plane, a blank prior.

    Args:
        prior: (H, W) relative disparity.
        sparse: (H, W) depth in any unit, 0 where missing.
    """
    pixels = _sample(sparse)
    cells = np.unique(pixels * GRID // sparse.shape, axis=0)
    if len(pixels) < LEAST_POINTS or len(cells) < LEAST_CELLS:
        return 1.0
    rows, columns = pixels.T
    if np.ptp(prior[rows, columns]) == 0 or _is_flat(pixels, 1 / sparse[rows, columns].astype(float)):
        return 1.0
    return float(np.clip(step_correlation(prior, sparse), 0, 1))


def step_correlation(prior: np.ndarray, sparse: np.ndarray) -> float:
    """From -1 to 1, between the steps in the (H, W) prior and those in the points' disparity. 0 without steps."""
    pixels = _sample(sparse)
    if len(pixels) <= NEIGHBOURS:
        return 0.0
    rows, columns = pixels.T
    neighbours = _neighbours(pixels)
    expected = _steps(prior[rows, columns].astype(float), neighbours)
    measured = _steps(1 / sparse[rows, columns].astype(float), neighbours)
    # A mirrored map still agrees along the mirror's axis, so the worse direction counts double.
    offsets = abs(pixels[neighbours] - pixels[:, None])
    vertical = offsets[..., 0] > offsets[..., 1]
    directed = [_cosine(expected[chosen], measured[chosen]) for chosen in (vertical, ~vertical)]
    overall = _cosine(expected, measured)
    return (overall + min(directed)) / 2


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    norm = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / norm) if norm > 0 else 0.0


def _sample(sparse: np.ndarray) -> np.ndarray:
    """(N, 2) rows and columns of points. A fixed number, so that neighbours lie as far apart in dense depth."""
    indices = np.flatnonzero(sparse > 0)
    if len(indices) > SAMPLED_POINTS:
        indices = np.random.default_rng(0).choice(indices, SAMPLED_POINTS, replace=False)
    return np.column_stack(np.unravel_index(indices, sparse.shape))


def _neighbours(pixels: np.ndarray) -> np.ndarray:
    """(N, 1 + NEIGHBOURS) indices of each point and its nearest others."""
    return KDTree(pixels).query(pixels, 1 + NEIGHBOURS)[1]


def _steps(values: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Signed square roots of differences, so that a few large edges or wrong readings don't decide alone."""
    differences = values[neighbours] - values[:, None]
    return np.sign(differences) * np.sqrt(abs(differences))


def _is_flat(pixels: np.ndarray, disparity: np.ndarray) -> bool:
    """The disparity of a plane is affine in the pixel's coordinates. Medians remove noise and stray readings."""
    neighbours = _neighbours(pixels)
    design = np.column_stack([pixels, np.ones(len(pixels))])
    plane = design @ np.linalg.lstsq(design, np.median(disparity[neighbours], axis=1))[0]
    relief = np.median((1 - plane / disparity)[neighbours], axis=1)
    return bool(np.quantile(abs(relief), FLAT_QUANTILE) < FLAT_RELIEF)
