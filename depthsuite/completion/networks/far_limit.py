"""Keeps distant things near their points. Shapes are as in ``LocalProblem``.

A prior can't tell a tree at 70 m from the sky behind it, and a lidar leaves few points on either. A network that
follows the prior there overshoots by hundreds of metres.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.fitting.blocks import BLOCK
from depthsuite.completion.fitting.local_fit import LocalProblem

DISTANT = 5  # in typical depths; nothing nearer is limited
MARGIN = 0.03  # in log depth, beyond the farthest of a block's points
HELD_PIXELS = 16  # farther than this from every point, the limit recedes
RECEDING_PER_PIXEL = 0.03  # in log depth
EXCESS_KEPT = 0.05  # so that what is limited keeps its order


def limit_far_depth(problem: LocalProblem, log_depth: Tensor) -> Tensor:
    """(B, 1, 4h, 4w) ``log_depth``, with what lies beyond all the points around it drawn back towards them."""
    farthest = problem.near_depth.amax(1).clamp_min(math.log(DISTANT))
    neighbours = problem.neighbours
    pixels_to_nearest = (neighbours.down[:, 0].square() + neighbours.right[:, 0].square()).sqrt()
    limit = farthest + MARGIN + RECEDING_PER_PIXEL * (pixels_to_nearest - HELD_PIXELS).relu()
    limit = F.interpolate(limit, scale_factor=BLOCK, mode="bilinear")
    return torch.minimum(log_depth, torch.lerp(limit, log_depth, EXCESS_KEPT))
