"""Maps whose answer is known, and helpers that the tests of completion share."""

import numpy as np
import torch

from depthsuite import Completer
from depthsuite.priors import Prior

SIZE = 120, 160
ROWS, COLUMNS = np.indices(SIZE)
GREY = np.full((*SIZE, 3), 128, np.uint8)
SLOPE = (1 / (0.2 + 0.003 * ROWS + 0.001 * COLUMNS)).astype(np.float32)


class Given(Prior):
    """A prior that returns one fixed map."""

    def __init__(self, disparity):
        super().__init__()
        self.disparity = tensor(disparity)

    def predict(self, images, name):
        return self.disparity


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)[None, None]


def points(depth, count, where=True, seed=0):
    allowed = np.flatnonzero((depth > 0) & where)
    sparse = np.zeros(depth.shape, np.float32)
    chosen = np.random.default_rng(seed).choice(allowed, count, replace=False)
    sparse.flat[chosen] = depth.flat[chosen]
    return sparse


def complete(sparse, disparity, image=GREY, **options):
    depth = Completer(Given(disparity))(image, sparse, **options).depth
    assert np.isfinite(depth).all() and depth.min() > 0
    return depth


def rel(depth, truth):
    return np.mean(abs(depth - truth) / truth)


def shape_overlap(segmenter):
    """The IoU of a bright square with the segment at its centre."""
    picture = np.full((60, 80), 40, np.uint8)
    picture[15:45, 20:50] = 220
    labels = segmenter(picture)
    assert labels[30, 35] > 0
    found = labels == labels[30, 35]
    shape = picture > 100
    return (found & shape).sum() / (found | shape).sum()
