"""The curves, against pixel-by-pixel references."""

import numpy as np
import pytest
from scipy import ndimage

from callbacks.error_curves import add_up, measure_curves
from depthsuite.drawing.curves import DISTANCE, EDGE_DISTANCE, ORACLE, SPARSIFICATION


def means(breakdown):
    return {x: tally.mean for x, tally in breakdown.items()}


@pytest.fixture
def frame():
    """A box at 1 m before a wall at 4 m with a hole in it; the truth, the error and an uncertainty."""
    rng = np.random.default_rng(0)
    truth = np.full((20, 42), 4.0)
    truth[5:12, 4:10] = 1
    truth[:4, -10:] = 0
    return truth, rng.random(truth.shape), rng.random(truth.shape)


def test_error_by_distance_pools_the_pixels_of_all_frames(frame):
    truth, error, _ = frame
    near = np.ones_like(truth)
    curves = add_up([measure_curves(truth + error, truth, None), measure_curves(near + 0.5, near, None)])
    at_one_metre = np.concatenate([error[truth == 1], np.full(truth.size, 0.5)])
    assert means(curves[DISTANCE]) == pytest.approx({1: at_one_metre.mean(), 4: error[truth == 4].mean()})
    assert SPARSIFICATION not in curves


def test_error_by_edge_distance_ignores_the_rim_of_a_hole(frame):
    truth, error, _ = frame
    edges = ndimage.binary_dilation(truth == 1) & ~ndimage.binary_erosion(truth == 1)
    distance = np.where(truth > 0, ndimage.distance_transform_edt(~edges).round(), -1)
    bins = {0: 0, 1: 1, 2: 3, 4: 7, 8: 15, 16: 31, 32: 63}
    expected = {low: error[(low <= distance) & (distance <= high)].mean() for low, high in bins.items()}
    assert means(measure_curves(truth + error, truth, None)[EDGE_DISTANCE]) == pytest.approx(expected)


def test_sparsification_removes_the_most_uncertain_first(frame):
    truth, error, uncertainty = frame
    curves = measure_curves(truth + error, truth, uncertainty)
    for curve, rank in ((SPARSIFICATION, uncertainty), (ORACLE, error)):
        errors = [error for _, error in sorted(zip(rank[truth > 0], error[truth > 0], strict=True))]
        for share in (0, 0.25, 0.9):
            assert curves[curve][share].mean == pytest.approx(np.mean(errors[: round((1 - share) * len(errors))]))


def test_a_constant_uncertainty_gains_nothing(frame):
    truth, error, _ = frame
    curve = measure_curves(truth + error, truth, np.ones_like(truth))[SPARSIFICATION]
    assert list(means(curve).values()) == pytest.approx([error[truth > 0].mean()] * 20)


def test_a_frame_without_truth_adds_nothing():
    ones = np.ones((4, 4))
    assert add_up([measure_curves(ones, 0 * ones, ones)]) == {}
