"""The limit on distant depth."""

import torch

from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.networks.far_limit import limit_far_depth


def limited(metres):
    """A prediction of ``metres`` everywhere, over points at 10 m along the bottom of a tall frame."""
    sparse = torch.zeros(1, 1, 200, 40)
    sparse[..., 180::4, ::4] = 10
    problem = LocalProblem(torch.zeros(1, 3, 200, 40), torch.ones_like(sparse), sparse)
    return problem.to_depth(limit_far_depth(problem, torch.full_like(sparse, metres / 10).log()))[0, 0]


def test_moderate_depth_is_left_alone():
    torch.testing.assert_close(limited(45), torch.full((200, 40), 45.0))


def test_distant_depth_is_drawn_back_near_the_points_alone_and_keeps_its_order():
    depth = limited(300)
    assert depth[175:].min() > 50 and depth[175:].max() < 60
    torch.testing.assert_close(depth[:80], torch.full((80, 40), 300.0))
    assert (limited(400) > depth).all()
