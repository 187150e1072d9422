"""Both sides of an edge."""

import numpy as np
import torch

from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.networks.sides import EdgeSides
from tests.depthsuite.completion.examples import COLUMNS, SIZE, points, tensor

WIDTH = 8


def sides_of(depth):
    """What an untrained head makes of this (H, W) depth."""
    problem = LocalProblem(torch.zeros(1, 3, *SIZE), tensor(1 / depth), tensor(points(depth, 200)))
    features = torch.zeros(1, WIDTH, SIZE[0] // 2, SIZE[1] // 2)
    with torch.no_grad():
        sides = EdgeSides(WIDTH)(problem, features, (tensor(depth) / problem.unit).log())
    return {name: values[0, 0].numpy() for name, values in sides.items()}


def test_a_ramp_is_pushed_towards_its_closer_end():
    ramp = np.interp(COLUMNS, [76, 84], [2, 4])
    sides = sides_of(ramp)
    assert (sides["near_depth"] <= ramp + 1e-4).all() and (sides["far_depth"] >= ramp - 1e-4).all()
    assert sides["near_depth"].min() > 1.999 and sides["far_depth"].max() < 4.001
    assert (sides["sharp_depth"][:, 77] < ramp[:, 77]).all()
    assert (sides["sharp_depth"][:, 83] > ramp[:, 83]).all()


def test_one_surface_is_left_as_it_is():
    wall = np.interp(COLUMNS, [0, 160], [2, 2.2])
    np.testing.assert_allclose(sides_of(wall)["sharp_depth"], wall, rtol=1e-5)
