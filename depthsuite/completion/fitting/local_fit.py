"""Weighted least squares around each pixel: depth as a plane plus a multiple of the prior.

The training-free baseline fixes the weights and ridges; the default refiner predicts them.
Everything here is at half size, in log depth, with the points' unit divided out.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.fitting.alignment import align_globally, typical_depth
from depthsuite.completion.fitting.neighbours import BLOCK, find_neighbours, from_blocks, to_blocks
from depthsuite.nn.resizing import size_of

# The baseline's settings, chosen on rendered validation scenes.
PENALTIES = (2.0, 1.6, 6.0)  # on a point's distance, prior difference and colour difference
RIDGES = (-3.5, -7.0, 0.6)  # log ridge on the slope, log ridge on the prior's gain, expected gain


def squash(log_ratio: Tensor) -> Tensor:
    """Brings differences of 1% and of 100% into one range, keeping their sign."""
    return log_ratio.sign() * (log_ratio.abs() * 40 + 1).log()  # log1p is far slower on a CPU


class LocalProblem:
    """One batch's points and neighbourhoods, padded to whole blocks.

    Args:
        image: (B, 3, H, W) in 0..255.
        prior: (B, 1, H, W) relative disparity.
        sparse: (B, 1, H, W) depth, 0 where missing.
    """

    def __init__(self, image: Tensor, prior: Tensor, sparse: Tensor) -> None:
        self.size, self.unit = size_of(sparse), typical_depth(sparse)
        padding = 0, -self.size[1] % BLOCK, 0, -self.size[0] % BLOCK
        sparse = sparse / self.unit
        self.colour = F.pad(image.float() / 255, padding, mode="replicate")
        self.prior = F.pad(align_globally(prior, sparse).log(), padding, mode="replicate")
        self.valid = F.pad(sparse, padding) > 0
        self.points = torch.where(self.valid, F.pad(sparse, padding), 1).log()
        self.half_prior = F.avg_pool2d(self.prior, 2)

        near = self.neighbours = find_neighbours(self.valid)
        at_points = near.read(torch.cat([self.points, self.prior, self.colour], 1)).mT
        self.near_depth, self.near_prior = at_points[..., :1, :], at_points[..., 1:2, :]
        self.reach = (near.down[..., 3:4].square() + near.right[..., 3:4].square() + 4).sqrt()
        self.down, self.right = near.down / self.reach, near.right / self.reach
        corner = torch.arange(4, device=sparse.device)[:, None]
        pixel_down, pixel_right = ((corner // 2 * 2 - 1) / self.reach, (corner % 2 * 2 - 1) / self.reach)
        self.pixel_offset = from_blocks(torch.cat([pixel_down, pixel_right], -1))

        self.distance = (self.down - pixel_down).square() + (self.right - pixel_right).square()
        colour = to_blocks(F.avg_pool2d(self.colour, 2))
        colour_gap = torch.stack(
            [(colour[..., i : i + 1] - at_points[..., 2 + i : 3 + i, :]).abs() for i in range(3)]
        ).mean(0)
        prior_gap = squash(to_blocks(self.half_prior) - self.near_prior).abs()
        self.costs = torch.stack([(self.distance + 0.1).log(), prior_gap, colour_gap], dim=-2)
        self._in_log = self._terms(self.near_depth, self.near_prior, self.half_prior)
        self._in_disparity = self._terms((-self.near_depth).exp(), (-self.near_prior).exp(), (-self.half_prior).exp())

    def baseline(self) -> tuple[Tensor, Tensor]:
        """The fit with fixed settings."""
        logits = torch.stack([-gain * self.costs[..., i, :] for i, gain in enumerate(PENALTIES)]).sum(0)
        ridges = torch.cat([torch.full_like(self.half_prior, value) for value in RIDGES], 1)
        return self.fit(logits, ridges, in_disparity=False)

    def fit(self, logits: Tensor, ridges: Tensor, in_disparity: bool) -> tuple[Tensor, Tensor]:
        """Solve at every pixel.

        Args:
            logits: (B, h, w, 4, K) unnormalised log weights of the points.
            ridges: (B, 3, 2h, 2w), as ``RIDGES``.
            in_disparity: Fit 1 / z, in which planes are exactly flat, rather than log z, which
                extrapolates safely.

        Returns:
            (B, 1, 2h, 2w) log depth, and the points' relative scatter about the fit.
        """
        terms, origin, own_prior = self._in_disparity if in_disparity else self._in_log
        weights = logits.masked_fill(~self.neighbours.found, -1e4).softmax(-1)
        x, y, p, z, xx, xy, xp, yy, yp, pp, xz, yz, pz, zz = from_blocks(weights @ terms).split(1, 1)
        slope_ridge, gain_ridge, gain = ridges.split(1, 1)
        mean = origin + z
        scale = mean.clamp_min(1e-4).square() if in_disparity else torch.ones_like(mean)
        # Rounding in the raw moments can leave a variance below zero; these floors outweigh it.
        slope_ridge = slope_ridge.clamp(-9, 6).exp() + 1e-5 * (xx + yy).detach()
        gain_ridge = gain_ridge.clamp(-11, 4).exp() * scale + 1e-5 * pp.detach()
        xz, yz, pz = xz - x * z, yz - y * z, pz - p * z
        a, b, c = _solve_symmetric(
            (xx - x * x + slope_ridge, xy - x * y, xp - x * p),
            (yy - y * y + slope_ridge, yp - y * p, pp - p * p + gain_ridge),
            (xz, yz, pz + gain_ridge * gain),
        )
        own_y, own_x = self.pixel_offset.split(1, 1)
        change = a * (own_x - x) + b * (own_y - y) + c * (own_prior - p)
        scatter = ((zz - z * z - a * xz - b * yz - c * pz).abs() / scale + 1e-6).sqrt().detach()
        if in_disparity:
            mean = mean.clamp_min(1e-4)
            return -(mean * (1 + change / mean).clamp(0.15, 8.0)).log(), scatter
        return mean + change.clamp(-3, 3), scatter

    def to_depth(self, log_depth: Tensor) -> Tensor:
        """A padded full-size map as depth of the input's size and unit."""
        return log_depth[..., : self.size[0], : self.size[1]].clamp(-9, 9).exp() * self.unit

    def _terms(self, depth: Tensor, prior: Tensor, own_prior: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The 14 products to average, about each block's nearest point so that float32 suffices."""
        x, y, p, z = self.right, self.down, prior - prior[..., :1], depth - depth[..., :1]
        products = [x, y, p, z, x * x, x * y, x * p, y * y, y * p, p * p, x * z, y * z, p * z, z * z]
        origins = torch.cat([depth[..., :1], prior[..., :1]], -1).expand(-1, -1, -1, 4, -1)
        depth_origin, prior_origin = from_blocks(origins).split(1, 1)
        return torch.cat(products, -2).mT, depth_origin, own_prior - prior_origin


Triple = tuple[Tensor, Tensor, Tensor]


def _solve_symmetric(first_row: Triple, rest: Triple, right: Triple) -> Triple:
    """Elimination on a positive definite 3x3 system at each pixel, given by its upper triangle."""
    (a, b, c), (d, e, f), (u, v, w) = first_row, rest, right
    second, third = b / a, c / a
    d, e, f = d - second * b, e - second * c, f - third * c
    v, w = v - second * u, w - third * u
    ratio = e / d
    z = (w - ratio * v) / (f - ratio * e)
    y = (v - e * z) / d
    return (u - b * y - c * z) / a, y, z
