"""A spinning lidar that is mounted beside the camera, and the truth that driving benchmarks build from its scans.

Maps are (1, 1, H, W): one frame at a time. A range is drawn from afresh for each frame, and lengths are in pixels.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.patterns import bent_rows
from depthsuite.completion.synthesis.fields import chance, log_uniform, patchy_field, smooth_field, uniform
from depthsuite.completion.synthesis.filters import misalign_edges, window_minimum

EDGE_RATIO = 1.15  # of the depths on the two sides of an edge
MISALIGNMENT_RANGE = (0, 1.5)
FATTENING_THRESHOLD_RANGE = (-2, 0.5)  # a beam is wide, and returns the nearest thing that it touches

# A sweep takes a tenth of a second, in which the vehicle moves, so points can land beside their object.
LAG_CHANCE = 0.25
LAG_RANGE = (1, 6)
NEVER = (9, 10)  # as a threshold on a field of unit variance

# Parallax is how far a point at the typical depth moves between the lidar's view and the camera's.
PARALLAX_RANGE = (2, 24)
PARALLAX_STEPS = 4  # the distances at which a pixel looks for background
LINE_PARALLAX_RANGE = (0, 6)  # its vertical part, which breaks the scan lines at each edge

LINE_SPACING_RANGE = (3.5, 7)
FEWER_BEAMS_CHANCE = 0.2
FEWER_BEAMS_FACTOR_RANGE = (1.5, 4)
LINE_DENSITY_RANGE = (0.3, 0.6)  # the share of a line's pixels that get a point
POINT_NOISE_RANGE = (0.0005, 0.003)  # in log depth

# Each returns nothing where a random value of unit variance is above its threshold.
DARK_THRESHOLD_RANGE = (0.3, 2)  # black paint and glass
RIM_THRESHOLD_RANGE = (-0.5, 1.5)  # surfaces that the beam only grazes
RIM_RADIUS = 3

TOP_CHANCE = 0.25  # that the highest beam is in view
TOP_RANGE = (0.05, 0.55)  # the share of the rows that are above it
CUT_CHANCE = 0.2  # that the points are cut off short of the lidar's reach, which the truth is not
CUT_RANGE = (1.2, 4)  # in typical depths
REACH_RANGE = (55, 100)  # in metres. Neither the points nor the truth go farther.
FADING_RANGE = (0.5, 1.2)  # the share of returns that are lost at that distance; the loss grows with its square

OCCLUSION_RADIUS = 2
OCCLUDED_SHARE_KEPT = 0.65
TRUTH_NOISE_RANGE = (0.007, 0.013)  # in log depth: how far the scans of a moving vehicle disagree


def scan(depth: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The points of one sweep over ``depth`` in metres, and the target to learn from them."""
    depth = misalign_edges(depth, MISALIGNMENT_RANGE, FATTENING_THRESHOLD_RANGE)
    unit = typical_depth(depth)
    rows = bent_rows(depth)
    spacing = log_uniform(depth, *LINE_SPACING_RANGE)
    spacing = torch.where(
        chance(depth, FEWER_BEAMS_CHANCE), spacing * log_uniform(depth, *FEWER_BEAMS_FACTOR_RANGE), spacing
    )
    line_parallax = uniform(depth, *LINE_PARALLAX_RANGE)
    density = uniform(depth, *LINE_DENSITY_RANGE)

    def hits(surface: Tensor) -> Tensor:
        on_line = (rows - line_parallax * _disparity(surface, unit)) % spacing < 1
        return (surface > 0) & on_line & (torch.rand_like(surface) < density)

    seen = torch.where(chance(depth, LAG_CHANCE), misalign_edges(depth, LAG_RANGE, NEVER), depth)
    hidden = hidden_background(seen, parallax=float(log_uniform(torch.empty(1), *PARALLAX_RANGE)))
    points = torch.where(hits(hidden), hidden, 0)
    points = torch.where(hits(seen) & _reflects(seen, batch), seen, points)
    reach = log_uniform(depth, *REACH_RANGE)
    points = points * _in_view(points, unit) * _returns(points, reach)
    noise = log_uniform(depth, *POINT_NOISE_RANGE) * torch.randn_like(depth)
    return points * noise.exp(), _accumulated_truth(depth) * (depth < reach)


def hidden_background(depth: Tensor, parallax: float) -> Tensor:
    """What the lidar sees past one side of each object, at the pixels where the object hides it; 0 elsewhere.

    The band's width follows the step in disparity, and is ``parallax`` for an object at the typical depth
    before a far background.
    """
    height, width = depth.shape[-2:]
    direction = math.pi * float(torch.rand(()))  # from the right, through down, to the left
    unit = typical_depth(depth)
    disparity = _disparity(depth, unit)
    background = torch.zeros_like(depth)
    for step in range(PARALLAX_STEPS, 0, -1):  # the closest background is the last to be written
        distance = parallax * step / PARALLAX_STEPS
        down = min(round(distance * math.sin(direction)), height - 1)
        right = max(min(round(distance * math.cos(direction)), width - 1), 1 - width)
        behind = F.pad(depth, (right, -right, down, -down))
        band = parallax * (disparity - _disparity(behind, unit))
        reaches = band > distance - parallax / PARALLAX_STEPS
        background = torch.where((depth > 0) & (behind > EDGE_RATIO * depth) & reaches, behind, background)
    # Ground near the horizon is steep enough to pass for an edge, but hides nothing.
    near_edge = -window_minimum(-_jumps(disparity).float(), math.ceil(parallax)) > 0
    return background * near_edge


def _disparity(depth: Tensor, unit: Tensor) -> Tensor:
    return torch.where(depth > 0, unit / depth, 0)


def _jumps(disparity: Tensor) -> Tensor:
    """True beside each break in a surface. On a plane, disparity is the mean of its neighbours'."""
    padded = F.pad(disparity, (1, 1, 1, 1), mode="replicate")
    vertical = padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] - 2 * disparity
    horizontal = padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:] - 2 * disparity
    return torch.maximum(vertical.abs(), horizontal.abs()) > (1 - 1 / EDGE_RATIO) * disparity


def _reflects(depth: Tensor, batch: Batch) -> Tensor:
    """False in patches of some objects, and along some of their rims."""
    darkness = patchy_field(depth, batch, wavelength=10)
    on_rim = -window_minimum(-depth, RIM_RADIUS) > EDGE_RATIO * depth
    threshold = torch.where(on_rim, uniform(depth, *RIM_THRESHOLD_RANGE), uniform(depth, *DARK_THRESHOLD_RANGE))
    return darkness < threshold


def _returns(points: Tensor, reach: Tensor) -> Tensor:
    """False where the echo is too faint."""
    lost_share = uniform(points, *FADING_RANGE) * (points / reach).square()
    return (points < reach) & (torch.rand_like(points) > lost_share)


def _in_view(points: Tensor, unit: Tensor) -> Tensor:
    """False above the highest beam, and beyond a cut."""
    height = points.shape[-2]
    row_share = torch.arange(height, device=points.device)[:, None] / height
    above = chance(points, TOP_CHANCE) & (row_share < uniform(points, *TOP_RANGE))
    beyond = chance(points, CUT_CHANCE) & (points > unit * log_uniform(points, *CUT_RANGE))
    return ~above & ~beyond


def _accumulated_truth(depth: Tensor) -> Tensor:
    """Depth without some of the background beside each edge, which a benchmark drops as possibly hidden.

    A refiner then settles a doubtful edge in favour of the near object, which is also the safer mistake.
    """
    nearest = window_minimum(depth.masked_fill(depth <= 0, torch.inf), OCCLUSION_RADIUS)
    occluded = (depth > EDGE_RATIO * nearest) & (torch.rand_like(depth) > OCCLUDED_SHARE_KEPT)
    noise = log_uniform(depth, *TRUTH_NOISE_RANGE) * smooth_field(depth, wavelength=3)
    return torch.where(occluded, 0, depth * noise.exp())
