"""The local fit, against NumPy's least squares."""

import numpy as np
import pytest
import torch

from depthsuite.completion.fitting.local_fit import LocalProblem
from tests.depthsuite.completion.examples import (
    points,
    tensor,
)


def test_the_local_fit_is_weighted_ridge_regression(room):
    image, truth, prior = room
    problem = LocalProblem(torch.from_numpy(image).permute(2, 0, 1)[None], tensor(prior), tensor(points(truth, 200)))
    logits = torch.randn(1, 30, 40, 4, 16)
    ridges = torch.tensor([-2.0, -4.0, 0.6]).view(1, 3, 1, 1).expand(1, 3, 60, 80)
    fitted = problem.fit(logits, ridges, in_disparity=False)[0]
    block = 0, 11, 17, 0
    x, y, p, z = (
        values[block].double().numpy()
        for values in (problem.right, problem.down, problem.near_prior, problem.near_depth)
    )
    root = logits[block].softmax(0).sqrt().numpy()
    penalty = np.diag(np.exp([-np.inf, -1, -1, -2]))
    design = np.vstack([np.c_[np.ones(16), x, y, p] * root[:, None], penalty])
    solution = np.linalg.lstsq(design, np.r_[z * root, penalty @ [0, 0, 0, 0.6]])[0]
    offset = -1 / float(problem.radius[block])
    assert float(fitted[0, 0, 22, 34]) == pytest.approx(
        solution @ [1, offset, offset, problem.half_prior[0, 0, 22, 34]], abs=1e-3
    )


def test_the_local_fit_ignores_a_lowered_matmul_precision(room):
    image, truth, prior = room
    problem = LocalProblem(torch.from_numpy(image).permute(2, 0, 1)[None], tensor(prior), tensor(points(truth, 200)))
    logits, ridges = torch.randn(1, 30, 40, 4, 16), torch.full((1, 3, 60, 80), -4.0)
    exact = problem.fit(logits, ridges, in_disparity=True)[0]
    torch.set_float32_matmul_precision("medium")
    try:
        lowered = problem.fit(logits, ridges, in_disparity=True)[0]
    finally:
        torch.set_float32_matmul_precision("highest")
    torch.testing.assert_close(lowered, exact, rtol=0, atol=1e-3)
