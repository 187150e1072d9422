"""Predicting each point from the others."""

import numpy as np
import pytest
import torch

from depthsuite.completion.fitting.cross_validation import leave_one_out_errors
from depthsuite.completion.fitting.local_fit import LocalProblem
from tests.depthsuite.completion.examples import COLUMNS, ROWS, SIZE, SLOPE, points, tensor

BUMPY = SLOPE * (1 + 0.2 * np.sin(COLUMNS / 4) * np.sin(ROWS / 4))


def errors(sparse, prior):
    """With the prior, and without it."""
    return leave_one_out_errors(LocalProblem(torch.zeros(1, 3, *SIZE), tensor(prior), tensor(sparse)))[0]


def test_a_true_prior_predicts_the_points_better_than_none():
    with_prior, without = errors(points(BUMPY, 200), 1 / BUMPY).abs().mean((1, 2))
    assert with_prior < without / 3


def test_a_false_prior_predicts_them_no_better():
    with_prior, without = errors(points(SLOPE, 200), 1 / BUMPY).abs().mean((1, 2))
    assert without < with_prior


def test_a_wrong_point_does_not_predict_itself():
    sparse = points(SLOPE, 200)
    sparse[61, 81] = 2 * SLOPE[61, 81]
    assert errors(sparse, 1 / SLOPE)[:, 61 // 4, 81 // 4].tolist() == pytest.approx([-np.log(2)] * 2, abs=0.03)


def test_a_lone_point_has_no_error():
    assert errors(points(SLOPE, 1), 1 / SLOPE).abs().max() < 1e-4
