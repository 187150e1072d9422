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
    logits = torch.randn(1, 16, 4, 30, 40)
    ridges = torch.tensor([-2.0, -4.0, 0.6]).view(1, 3, 1, 1, 1).expand(1, 3, 4, 30, 40)
    fitted = problem.fit(logits, ridges, in_disparity=False)[0]
    block = np.s_[0, :, 0, 11, 17]
    x, y, p, z = (
        values[block].double().numpy()
        for values in (problem.right, problem.down, problem.near_prior, problem.near_depth)
    )
    root = logits[block].softmax(0).sqrt().numpy()
    penalty = np.diag(np.exp([-np.inf, -1, -1, -2]))
    design = np.vstack([np.c_[np.ones(16), x, y, p] * root[:, None], penalty])
    solution = np.linalg.lstsq(design, np.r_[z * root, penalty @ [0, 0, 0, 0.6]])[0]
    offset = -1 / float(problem.radius[block])
    assert float(fitted[0, 0, 0, 11, 17]) == pytest.approx(
        solution @ [1, offset, offset, problem.half_prior[0, 0, 22, 34]], abs=1e-3
    )
