"""Weighted least squares around each pixel: depth as a plane plus a multiple of the prior.

With (x, y) a point's offset, p its prior and z its depth, each pixel minimises

    sum over its K points of weight * (z - shift - slope_x * x - slope_y * y - gain * p)^2
    + slope_ridge * (slope_x^2 + slope_y^2) + gain_ridge * (gain - expected_gain)^2

and evaluates the result at its own offset and prior. The training-free baseline fixes the weights and
ridges; the default refiner predicts them.

The fit is at half size, in log depth, with the points' unit divided out. In shapes, (h, w) is the padded
image's size in blocks: half size is (2h, 2w) and full size is (4h, 4w).
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.fitting.alignment import align_globally, typical_depth
from depthsuite.completion.fitting.blocks import BLOCK, PIXELS_PER_BLOCK, from_blocks, to_blocks
from depthsuite.completion.fitting.neighbours import find_neighbours
from depthsuite.nn.fusion import fusable
from depthsuite.nn.resizing import halve, size_of

# The baseline's settings, chosen on rendered validation scenes. Their order is the order of the channels.
PENALTIES = {"distance": 2.0, "prior_difference": 1.6, "colour_difference": 6.0}
RIDGES = {"log_slope_ridge": -3.5, "log_gain_ridge": -7.0, "expected_gain": 0.6}

MAX_LOG_DEPTH = 9  # either side of the points' typical depth
DISTANCE_SOFTENING = 0.1  # in squared radii; keeps the weight of a point on the pixel itself finite
PADDING_LOGIT = -1e4  # finite, so that a block without any point still has weights

_SIGNED_LOG_GAIN = 40  # the slope of ``signed_log`` at zero; it is about linear up to 1 / this
_RADIUS_NEIGHBOUR = 3  # the index of the point whose distance is a block's radius: the fourth nearest
_LEAST_RADIUS = 2  # in pixels
_LOG_SLOPE_RIDGE_RANGE = (-9, 6)
_LOG_GAIN_RIDGE_RANGE = (-11, 4)
_ROUNDING_RIDGE = 1e-5  # as a share of the raw second moments, whose rounding can leave a variance below zero
_MEAN_DEPTH = 3  # the index of z among the moments
_LEAST_DISPARITY = 1e-4
_LEAST_VARIANCE = 1e-6
# How far a fit may extrapolate from the weighted mean of its points.
_DISPARITY_RATIO_RANGE = (0.15, 8.0)
_LOG_DEPTH_CHANGE_RANGE = (-3, 3)

Triple = tuple[Tensor, Tensor, Tensor]


def log_magnitude(log_ratio: Tensor) -> Tensor:
    """Brings differences of 1% and of 100% into one range."""
    return log_ratio.abs().mul_(_SIGNED_LOG_GAIN).add_(1).log_()  # log1p is far slower on a CPU


def signed_log(log_ratio: Tensor) -> Tensor:
    """``log_magnitude``, with the sign kept."""
    return log_ratio.sign() * log_magnitude(log_ratio)


class Regression(NamedTuple):
    """What a fit needs besides its weights. Depth and prior are relative to those of each block's nearest point.

    Attributes:
        products: (B, K, 14, 1, h, w) terms whose weighted means are the first and second moments of x, y, p and z.
        depth_origin: (B, 1, 1, h, w) the nearest point's depth.
        pixel_prior: (B, 1, 4, h, w) each pixel's own p.
    """

    products: Tensor
    depth_origin: Tensor
    pixel_prior: Tensor


class Solution(NamedTuple):
    """A solved fit: the weighted mean of z, the fit's change from that mean, and the variance that it leaves."""

    mean: Tensor
    change: Tensor
    residual_variance: Tensor


class LocalProblem:
    """One batch's points and neighbourhoods, padded to whole blocks.

    Args:
        image: (B, 3, H, W) in 0..255.
        prior: (B, 1, H, W) relative disparity.
        sparse: (B, 1, H, W) depth, 0 where missing.

    Attributes:
        size: (H, W), before padding.
        unit: (B, 1, 1, 1) typical depth of the points, which every depth below is divided by.
        colour: (B, 3, 4h, 4w) in 0..1. ``half_colour`` is the same at half size.
        prior: (B, 1, 4h, 4w) log depth of the globally aligned prior. ``half_prior`` is the same at half size.
        valid: (B, 1, 4h, 4w) True at the points. ``measured_share`` is its mean at half size.
        points: (B, 1, 4h, 4w) log depth of the points, 0 elsewhere.
        near_depth, near_prior: (B, K, 1, h, w) ``points`` and ``prior`` at each block's neighbours.
        near_colour: (B, 3, K, 1, h, w) ``colour`` at them.
        radius: (B, 1, 1, h, w) size of each block's neighbourhood in pixels. Offsets are in this unit, so
            that the same settings suit any density of points.
        down, right: (B, K, 1, h, w) offsets of the neighbours from the block's centre.
        pixel_down, pixel_right: (B, 1, 4, h, w) offsets of each pixel from its block's centre.
        costs: (B, K, 4, h, w) for each of ``PENALTIES``: how each neighbour differs from each pixel.
        in_log_depth, in_disparity: What the two kinds of fit need besides their weights.
    """

    def __init__(self, image: Tensor, prior: Tensor, sparse: Tensor) -> None:
        self.size = size_of(sparse)
        self.unit = typical_depth(sparse)
        height, width = self.size
        padding = 0, -width % BLOCK, 0, -height % BLOCK
        sparse = sparse / self.unit
        self.colour = F.pad(image.float() / 255, padding, mode="replicate").contiguous()
        self.half_colour = halve(self.colour)
        self.prior = F.pad(align_globally(prior, sparse).log(), padding, mode="replicate")
        self.half_prior = halve(self.prior)
        sparse = F.pad(sparse, padding)
        self.valid = sparse > 0
        self.measured_share = halve(self.valid.float())
        self.points = torch.where(self.valid, sparse, 1).log()

        self.neighbours = find_neighbours(self.valid)
        at_neighbours = self.neighbours.read(torch.cat([self.points, self.prior, self.colour], 1))
        self.near_depth = at_neighbours[:, 0]
        self.near_prior = at_neighbours[:, 1]
        self.near_colour = at_neighbours[:, 2:]
        self.padding_logits = torch.where(self.neighbours.found, 0.0, PADDING_LOGIT)

        down_to_edge = self.neighbours.down[:, _RADIUS_NEIGHBOUR, None]
        right_to_edge = self.neighbours.right[:, _RADIUS_NEIGHBOUR, None]
        self.radius = (down_to_edge.square() + right_to_edge.square() + _LEAST_RADIUS**2).sqrt()
        self.down = self.neighbours.down / self.radius
        self.right = self.neighbours.right / self.radius

        # A block's four half-size pixels are centred one full-size pixel to either side of its centre.
        pixel = torch.arange(PIXELS_PER_BLOCK, device=sparse.device).view(-1, 1, 1)
        self.pixel_down = (pixel // 2 * 2 - 1) / self.radius  # -1, -1, 1, 1
        self.pixel_right = (pixel % 2 * 2 - 1) / self.radius  # -1, 1, -1, 1

        pixel_prior = to_blocks(self.half_prior)
        self.costs = self._costs(pixel_prior, to_blocks(self.half_colour))
        self.in_log_depth = self._regression(self.near_depth, self.near_prior, pixel_prior)
        self.in_disparity = self._regression((-self.near_depth).exp(), (-self.near_prior).exp(), (-pixel_prior).exp())

    def baseline(self) -> tuple[Tensor, Tensor]:
        """``fit`` in log depth, with fixed settings. Both maps are (B, 1, 2h, 2w)."""
        log_depth, scatter = self._fixed_fit()
        return from_blocks(log_depth), from_blocks(scatter)

    def fit(self, logits: Tensor, ridges: Tensor, in_disparity: bool) -> tuple[Tensor, Tensor]:
        """Solve at every pixel.

        Args:
            logits: (B, K, 4, h, w) unnormalised log weights of the points.
            ridges: (B, 3, 4, h, w), in the order of ``RIDGES``.
            in_disparity: Fit 1 / z, in which planes are exactly flat, rather than log z, which
                extrapolates safely.

        Returns:
            (B, 1, 4, h, w) log depth, and the points' relative scatter about the fit in the same shape.
        """
        regression = self.in_disparity if in_disparity else self.in_log_depth
        moments = weighted_means(logits + self.padding_logits, regression.products)
        mean = regression.depth_origin + moments[_MEAN_DEPTH]
        # Differences of log depth are relative already; those of disparity become so over their mean.
        squared_scale = mean.clamp_min(_LEAST_DISPARITY).square() if in_disparity else 1.0
        pixel = self.pixel_right, self.pixel_down, regression.pixel_prior
        _, change, residual_variance = solve_fit(moments, ridges.split(1, 1), pixel, squared_scale)
        scatter = (residual_variance / squared_scale + _LEAST_VARIANCE).sqrt().detach()
        if in_disparity:
            mean = mean.clamp_min(_LEAST_DISPARITY)
            disparity = mean * (1 + change / mean).clamp(*_DISPARITY_RATIO_RANGE)
            return -disparity.log(), scatter
        return mean + change.clamp(*_LOG_DEPTH_CHANGE_RANGE), scatter

    def unpad(self, values: Tensor) -> Tensor:
        """A (B, C, 4h, 4w) map at the input's size."""
        height, width = self.size
        return values[..., :height, :width]

    def to_depth(self, log_depth: Tensor) -> Tensor:
        """(B, 1, 4h, 4w) log depth as depth of the input's size and unit."""
        return self.unpad(log_depth).clamp(-MAX_LOG_DEPTH, MAX_LOG_DEPTH).exp() * self.unit

    @fusable
    def _fixed_fit(self) -> tuple[Tensor, Tensor]:
        logits = torch.zeros_like(self.costs["distance"])
        for name, penalty in PENALTIES.items():
            logits.sub_(self.costs[name], alpha=penalty)
        ridges = torch.cat([torch.full_like(self.radius, value) for value in RIDGES.values()], 1)
        return self.fit(logits, ridges, in_disparity=False)

    @fusable
    def _costs(self, pixel_prior: Tensor, pixel_colour: Tensor) -> dict[str, Tensor]:
        squared_distance = (self.down - self.pixel_down).square_() + (self.right - self.pixel_right).square_()
        red, green, blue = [(pixel_colour[:, band, None] - self.near_colour[:, band]).abs_() for band in range(3)]
        return {
            "distance": squared_distance.add_(DISTANCE_SOFTENING).log_(),
            "prior_difference": log_magnitude(pixel_prior - self.near_prior),
            "colour_difference": red.add_(green).add_(blue).div_(3),
        }

    def _regression(self, near_depth: Tensor, near_prior: Tensor, pixel_prior: Tensor) -> Regression:
        """Measuring from each block's nearest point keeps the moments small enough for float32."""
        nearest_depth = near_depth[:, :1]
        nearest_prior = near_prior[:, :1]
        x = self.right
        y = self.down
        p = near_prior - nearest_prior
        z = near_depth - nearest_depth
        products = [x, y, p, z, x * x, x * y, x * p, y * y, y * p, p * p, x * z, y * z, p * z, z * z]
        return Regression(torch.stack(products, 2), nearest_depth, pixel_prior - nearest_prior)


def unnormalised_softmax(logits: Tensor) -> Tensor:
    """Weights along axis 1, of which the largest is 1. ``softmax`` is slow on any axis but the last."""
    return (logits - logits.detach().amax(1, keepdim=True)).exp_()


def weighted_means(logits: Tensor, products: Tensor) -> tuple[Tensor, ...]:
    """The (B, 1, P, h, w) mean of each of M products over the points, for P sets of weights.

    Args:
        logits: (B, K, P, h, w) unnormalised log weights.
        products: (B, K, M, 1, h, w).
    """
    # A point at a time. A matrix product would need its own layout, and a GPU may round one to 10 bits.
    shares = unnormalised_softmax(logits)
    weights = shares.split(1, 1)
    terms = products.unbind(1)
    means = weights[0] * terms[0]
    for weight, term in zip(weights[1:], terms[1:], strict=True):
        means.addcmul_(weight, term)
    return (means / shares.sum(1, keepdim=True)).split(1, 1)


def solve_fit(
    moments: Sequence[Tensor], ridges: Sequence[Tensor], at: Triple, squared_scale: Tensor | float
) -> Solution:
    """Solve the weighted fit and evaluate it. All the tensors broadcast to one shape.

    Args:
        moments: The weighted means of ``Regression.products``.
        ridges: In the order of ``RIDGES``.
        at: The x, y and p to evaluate at.
        squared_scale: Of z and p, by which the gain's ridge is multiplied.
    """
    x, y, p, z, xx, xy, xp, yy, yp, pp, xz, yz, pz, zz = moments  # x is the mean of x, xy that of x * y, and so on
    log_slope_ridge, log_gain_ridge, expected_gain = ridges
    slope_ridge = log_slope_ridge.clamp(*_LOG_SLOPE_RIDGE_RANGE).exp() + _ROUNDING_RIDGE * (xx + yy).detach()
    gain_ridge = log_gain_ridge.clamp(*_LOG_GAIN_RIDGE_RANGE).exp() * squared_scale + _ROUNDING_RIDGE * pp.detach()

    # The normal equations, in covariances, which eliminate the shift.
    cov_xz = xz - x * z
    cov_yz = yz - y * z
    cov_pz = pz - p * z
    slope_x, slope_y, gain = _solve_symmetric(
        first_row=(xx - x * x + slope_ridge, xy - x * y, xp - x * p),
        second_row=(yy - y * y + slope_ridge, yp - y * p),
        third_row=pp - p * p + gain_ridge,
        right_side=(cov_xz, cov_yz, cov_pz + gain_ridge * expected_gain),
    )
    at_x, at_y, at_p = at
    change = slope_x * (at_x - x) + slope_y * (at_y - y) + gain * (at_p - p)
    residual_variance = (zz - z * z - slope_x * cov_xz - slope_y * cov_yz - gain * cov_pz).abs()
    return Solution(z, change, residual_variance)


def _solve_symmetric(
    first_row: Triple, second_row: tuple[Tensor, Tensor], third_row: Tensor, right_side: Triple
) -> Triple:
    """Solve A x = b at each pixel by Gaussian elimination. A is positive definite, given by its upper triangle.

    | a11 a12 a13 | | x1 |   | b1 |
    |  .  a22 a23 | | x2 | = | b2 |
    |  .   .  a33 | | x3 |   | b3 |
    """
    a11, a12, a13 = first_row
    a22, a23 = second_row
    a33 = third_row
    b1, b2, b3 = right_side

    # Eliminate x1 from the second and third rows.
    factor21 = a12 / a11
    factor31 = a13 / a11
    a22 = a22 - factor21 * a12
    a23 = a23 - factor21 * a13
    a33 = a33 - factor31 * a13
    b2 = b2 - factor21 * b1
    b3 = b3 - factor31 * b1

    # Eliminate x2 from the third row, and substitute back.
    factor32 = a23 / a22
    x3 = (b3 - factor32 * b2) / (a33 - factor32 * a23)
    x2 = (b2 - a23 * x3) / a22
    x1 = (b1 - a12 * x2 - a13 * x3) / a11
    return x1, x2, x3
