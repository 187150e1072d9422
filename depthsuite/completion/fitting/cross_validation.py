"""How well the points predict one another, with the prior and without it. Shapes are as in ``LocalProblem``.

Where the prior helps, it can be trusted between the points too. Where neither fit predicts a point,
the sensor is noisy, the point is wrong, or it lies on something small.
"""

import torch
from torch import Tensor

from depthsuite.completion.fitting.local_fit import (
    DISTANCE_SOFTENING,
    PENALTIES,
    RIDGES,
    LocalProblem,
    log_magnitude,
    solve_fit,
    weighted_means,
)
from depthsuite.nn.fusion import fusable

RIGID_LOG_RIDGE = 4.0  # holds the prior's gain at its expected value


@fusable
def leave_one_out_errors(problem: LocalProblem) -> Tensor:
    """Predict each block's nearest point from its other points, by the training-free fit in log depth.

    Returns:
        (B, 2, h, w) prediction minus measurement, with the prior and then without it. 0 for a lone point.
    """

    def from_nearest(values: Tensor) -> Tensor:
        return values - values[:, :1]

    squared_distance = from_nearest(problem.down).square() + from_nearest(problem.right).square()
    colour_difference = (problem.near_colour - problem.near_colour[:, :, :1]).abs().mean(1)
    prior_difference = log_magnitude(from_nearest(problem.near_prior))
    without_prior = (
        -PENALTIES["distance"] * (squared_distance + DISTANCE_SOFTENING).log()
        - PENALTIES["colour_difference"] * colour_difference
    )
    with_prior = without_prior - PENALTIES["prior_difference"] * prior_difference
    logits = torch.cat([with_prior, without_prior], 2) + problem.padding_logits
    moments = weighted_means(logits[:, 1:], problem.in_log_depth.products[:, 1:])

    # Depth and prior are relative to the nearest point's, so its own are both 0.
    x = problem.right[:, :1]
    y = problem.down[:, :1]
    zero = torch.zeros_like(x)
    log_slope_ridge = zero + RIDGES["log_slope_ridge"]
    log_gain_ridge = torch.cat([zero + RIDGES["log_gain_ridge"], zero + RIGID_LOG_RIDGE], 2)
    expected_gain = torch.cat([zero + RIDGES["expected_gain"], zero], 2)
    solution = solve_fit(moments, (log_slope_ridge, log_gain_ridge, expected_gain), (x, y, zero), 1.0)
    return (solution.mean + solution.change)[:, 0]
