"""Makes clean training data as flawed as real sensors and real priors are."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.synthesis.fields import chance, log_uniform, per_segment, smooth_field, uniform
from depthsuite.nn.resizing import blur
from depthsuite.runtime.specs import Configurable


@dataclass
class Augmentation(Configurable):
    """Each argument is the share of frames that get that fault.

    Args:
        sensor: The target is shifted against the photo by a pixel or two, with fattened and
            blended edges, as a depth camera's is.
        sharp_prior: The prior is replaced by one made from the target, anywhere from sharp to
            blurry, so that the refiner learns to make use of a better prior than it trained with.
        distorted_prior: The prior gets smooth errors, loses objects, and copies texture.
    """

    sensor: float = 0.7
    sharp_prior: float = 0.0
    distorted_prior: float = 0.5

    def __call__(self, batch: Batch, target: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the (B, 1, H, W) prior and target to train on."""
        prior = batch["prior"]
        if self.sharp_prior:
            prior = torch.where(chance(prior, self.sharp_prior), _prior_from(target, batch), prior)
        if self.distorted_prior:
            prior = torch.where(chance(prior, self.distorted_prior), _distort(prior, batch), prior)
        if self.sensor:
            target = torch.where(chance(target, self.sensor), _as_measured(target), target)
        return prior, target


def _gaussian(values: Tensor, deviation: Tensor, radius: int) -> Tensor:
    """Blur each image by its own deviation, in pixels."""
    taps = torch.arange(-radius, radius + 1, device=values.device)
    kernel = (-0.5 * (taps / deviation).square()).softmax(-1)
    padded = F.pad(values, (radius,) * 4, mode="replicate").transpose(0, 1)
    blurred = F.conv2d(F.conv2d(padded, kernel, groups=len(values)), kernel.mT, groups=len(values))
    return blurred.transpose(0, 1)


def _warp(values: Tensor, pixels: Tensor) -> Tensor:
    height, width = values.shape[-2:]
    planes = []
    for side, shape in ((width, (1, -1)), (height, (-1, 1))):
        shift = uniform(values, -1, 1) + 0.6 * smooth_field(values, 48) + 0.4 * smooth_field(values, 6)
        centres = torch.arange(side, device=values.device).view(shape) + 0.5
        planes.append((centres + pixels * shift)[:, 0] * 2 / side - 1)
    return F.grid_sample(values, torch.stack(planes, -1), "nearest", "border", align_corners=False)


def _as_measured(depth: Tensor) -> Tensor:
    warped = _warp(depth, uniform(depth, 0, 2.4))
    nearest = -F.max_pool2d(-warped.masked_fill(warped <= 0, torch.inf), 3, 1, 1)
    # Only across edges: on a smooth surface the warp would just add steps.
    moved = torch.where(smooth_field(depth, 32) > uniform(depth, -1, 2), nearest, warped)
    at_edge = ((moved - depth).abs() > 0.04 * depth) & (moved > 0) & moved.isfinite() & (depth > 0)
    depth = torch.where(at_edge, moved, depth)
    valid, deviation = (depth > 0).float(), log_uniform(depth, 0.4, 1.2)
    blended = _gaussian(depth, deviation, 3) / _gaussian(valid, deviation, 3).clamp_min(1e-6)
    return blended * valid * (uniform(depth, 0, 0.004) * smooth_field(depth, 6)).exp()


def _prior_from(target: Tensor, batch: Batch) -> Tensor:
    disparity = torch.where(target > 0, 1 / target, 0)
    strength = log_uniform(target, 0.01, 0.12)
    error = smooth_field(target, 128) + 0.2 * smooth_field(target, 32)
    if "objects" in batch:
        error = error + 0.6 * per_segment(batch["objects"])
    return _gaussian(disparity * (strength * error).exp(), log_uniform(target, 0.3, 4), 8)


def _distort(prior: Tensor, batch: Batch) -> Tensor:
    lost = (smooth_field(prior, 40) - uniform(prior, 0, 2)).clamp(0, 1)
    prior = prior.lerp(blur(prior, 24), lost)
    grey = batch["image"].float().mean(1, keepdim=True) / 255
    texture = (blur(grey, 3) - blur(grey, 24)) * smooth_field(prior, 64)
    error = smooth_field(prior, 96) + 0.35 * smooth_field(prior, 28) + 0.12 * smooth_field(prior, 10) + 2 * texture
    return (prior.relu() * (uniform(prior, 0, 0.1) * error).exp()) ** log_uniform(prior, 0.7, 1.4)
