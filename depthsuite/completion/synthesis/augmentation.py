"""Gives clean training data the errors of real depth sensors and real priors.

Maps are (B, 1, H, W). A range is drawn from afresh for each image, and lengths are in pixels.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from depthsuite.batches import Batch, frame_of
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.synthesis.depth_camera import add_range_noise, lose_and_inpaint
from depthsuite.completion.synthesis.fields import (
    chance,
    layered_field,
    log_uniform,
    per_segment,
    smooth_field,
    uniform,
)
from depthsuite.completion.synthesis.filters import gaussian_blur, misalign_edges, warp
from depthsuite.completion.synthesis.lidar import scan
from depthsuite.nn.resizing import blur
from depthsuite.runtime.specs import Configurable

# The sensor. Octaves map a wavelength to its amplitude.
MISALIGNMENT_RANGE = (0, 2.4)
FATTENING_THRESHOLD_RANGE = (-1, 2)  # edges are fattened where a field of unit variance is above it
EDGE_BLUR_RANGE = (0.4, 1.2)
SENSOR_NOISE_RANGE = (0, 0.004)  # in log depth

# The prior that is made from the target.
SHARP_ERROR_RANGE = (0.01, 0.12)  # in log disparity
SHARP_ERROR_OCTAVES = {128: 1.0, 32: 0.2}
OBJECT_ERROR = 0.6  # the amplitude of each object's own error, beside the octaves
SHARP_BLUR_RANGE = (0.3, 4)

# The distorted prior.
ERASING_THRESHOLD_RANGE = (0, 2)  # objects fade where a field of unit variance is above it
DISTORTION_RANGE = (0, 0.1)  # in log disparity
DISTORTION_OCTAVES = {96: 1.0, 28: 0.35, 10: 0.12}
TEXTURE_ERROR = 2  # the amplitude of the photo's texture, beside the octaves
EXPONENT_RANGE = (0.7, 1.4)

# The misplaced prior.
MISPLACEMENT_RANGE = (0, 3)
MISPLACED_OBJECT_RANGE = (0, 0.15)  # in log disparity

# The flattened scene.
TILT_RANGE = (-0.4, 0.4)  # the change of disparity from the centre to a side, as a share of it
RELIEF_RANGE = (-0.5, 0.4)  # the share of the scene's relief that is kept; a draw below 0 keeps none
LARGEST_RELIEF = 1  # in log depth

SHADE_RANGE = (0.5, 2)  # in log brightness, where a field of unit variance is 1
OUTDOOR_METRES = 7  # a frame whose typical depth is greater counts as outdoors
SHARP_SENSOR_SHARE = 0.3  # of the frames that ask for sharp edges, the others get points without a sensor's faults


@dataclass
class Augmentation(Configurable):
    """Each argument is the share of frames that get that augmentation.

    Args:
        sensor: The target is shifted against the photo by a pixel or two, with fattened and
            blended edges, as a depth camera's is.
        sharp_prior: The prior is replaced by one made from the target, anywhere from sharp to
            blurry, so that the refiner learns to make use of a better prior than it trained with.
        distorted_prior: The prior gets smooth errors, loses objects, and copies texture.
        depth_camera: The target loses thin things, some objects and a shadow beside each edge, which are
            then inpainted, and its noise grows with range. Outdoor frames are left alone.
        misplaced_prior: The prior's edges are off by several pixels, and whole objects lie too near or too far.
        flattened: The scene becomes a picture or a low relief on a tilted wall, which fools the prior.
        shade: Parts of the photo are so dark that its edges hardly show.
        lidar: Of the outdoor frames: a lidar's scan replaces the points. It needs a target in metres.
        sharp_edges: The refiner is asked for sharp edges, and learns the target without a sensor's faults.
    """

    sensor: float = 0.7
    sharp_prior: float = 0.0
    distorted_prior: float = 0.5
    depth_camera: float = 0.0
    misplaced_prior: float = 0.0
    flattened: float = 0.0
    shade: float = 0.0
    lidar: float = 0.0
    sharp_edges: float = 0.0

    def __call__(self, batch: Batch, clean: Tensor, draw_points: Callable[[Tensor], Tensor]) -> tuple[Batch, Tensor]:
        """The batch with the photo, prior and points to train on, and the (B, 1, H, W) target.

        Args:
            clean: The target without faults.
            draw_points: Thins a target to the points.
        """
        example: Batch = {**batch, "prior": self._faulty_prior(batch, clean)}
        if self.flattened:
            clean = torch.where(chance(clean, self.flattened), _flatten(clean), clean)
        outdoors = typical_depth(clean) > OUTDOOR_METRES
        target = self._faulty_target(batch, clean, outdoors)
        if self.sharp_edges:
            sharp = chance(clean, self.sharp_edges)
            example["sharp"] = sharp.flatten()
            sparse = draw_points(torch.where(sharp & ~chance(clean, SHARP_SENSOR_SHARE), clean, target))
        else:
            sparse = draw_points(target)
        if self.lidar:
            scanned = chance(clean, self.lidar) & outdoors
            sparse, target = sparse.clone(), target.clone()
            for index in _indices(scanned):
                frame = slice(index, index + 1)
                sparse[frame], target[frame] = scan(clean[frame], frame_of(batch, index))
        if self.sharp_edges:
            target = torch.where(sharp, clean, target)
        if self.shade:
            example["image"] = _shade(batch["image"], chance(clean, self.shade))
        example["sparse"] = sparse
        return example, target

    def _faulty_prior(self, batch: Batch, clean: Tensor) -> Tensor:
        prior = batch["prior"]
        if self.sharp_prior:
            prior = torch.where(chance(prior, self.sharp_prior), _prior_from_target(clean, batch), prior)
        if self.distorted_prior:
            prior = torch.where(chance(prior, self.distorted_prior), _distort_prior(prior, batch), prior)
        if self.misplaced_prior:
            prior = torch.where(chance(prior, self.misplaced_prior), _misplace_prior(prior, batch), prior)
        return prior

    def _faulty_target(self, batch: Batch, clean: Tensor, outdoors: Tensor) -> Tensor:
        target = clean
        if self.depth_camera:
            by_camera = chance(target, self.depth_camera) & ~outdoors
            target = torch.where(by_camera, lose_and_inpaint(target, batch), target)
        if self.sensor:
            target = torch.where(chance(target, self.sensor), _simulate_sensor(target), target)
        if self.depth_camera:
            target = torch.where(by_camera, add_range_noise(target), target)
        return target


def _indices(chosen: Tensor) -> list[int]:
    return chosen.flatten().nonzero().flatten().tolist()


def _flatten(depth: Tensor) -> Tensor:
    """A plane at the typical depth, with little or none of the scene's relief. Holes stay."""
    height, width = depth.shape[-2:]
    down = torch.linspace(-1, 1, height, device=depth.device)[:, None]
    right = torch.linspace(-1, 1, width, device=depth.device)
    unit = typical_depth(depth)
    plane = unit / (1 + uniform(depth, *TILT_RANGE) * down + uniform(depth, *TILT_RANGE) * right)
    relief = (depth / unit).log().clamp(-LARGEST_RELIEF, LARGEST_RELIEF)
    return torch.where(depth > 0, plane * (uniform(depth, *RELIEF_RANGE).relu() * relief).exp(), 0)


def _shade(image: Tensor, chosen: Tensor) -> Tensor:
    """The uint8 (B, 3, H, W) photos, with soft shadows over those that are ``chosen``."""
    darkness = chosen * uniform(image, *SHADE_RANGE) * (smooth_field(image, wavelength=64) + 0.5).clamp(0, 1)
    return (image * (-darkness).exp()).round().to(torch.uint8)


def _simulate_sensor(depth: Tensor) -> Tensor:
    """Depth with misaligned, fattened and blurred edges, and a little noise. Holes stay as they are."""
    depth = misalign_edges(depth, MISALIGNMENT_RANGE, FATTENING_THRESHOLD_RANGE)
    valid = depth > 0
    deviation = log_uniform(depth, *EDGE_BLUR_RANGE)
    known_share = gaussian_blur(valid.float(), deviation, radius=3)
    blurred = gaussian_blur(depth, deviation, radius=3) / known_share.clamp_min(1e-6)
    log_noise = uniform(depth, *SENSOR_NOISE_RANGE) * smooth_field(depth, wavelength=6)
    return torch.where(valid, blurred * log_noise.exp(), 0)


def _prior_from_target(target: Tensor, batch: Batch) -> Tensor:
    """The target's disparity, with smooth errors and an error for each object, blurred."""
    disparity = torch.where(target > 0, 1 / target, 0)
    strength = log_uniform(target, *SHARP_ERROR_RANGE)
    error = layered_field(target, SHARP_ERROR_OCTAVES)
    if "objects" in batch:
        error = error + OBJECT_ERROR * per_segment(batch["objects"])
    deviation = log_uniform(target, *SHARP_BLUR_RANGE)
    return gaussian_blur(disparity * (strength * error).exp(), deviation, radius=8)


def _distort_prior(prior: Tensor, batch: Batch) -> Tensor:
    """The prior with objects erased in places, smooth errors, the photo's texture, and a nonlinear response."""
    erased_share = (smooth_field(prior, wavelength=40) - uniform(prior, *ERASING_THRESHOLD_RANGE)).clamp(0, 1)
    prior = prior.lerp(blur(prior, factor=24), erased_share)

    grey = batch["image"].float().mean(1, keepdim=True) / 255
    texture = blur(grey, factor=3) - blur(grey, factor=24)
    copied_texture = texture * smooth_field(prior, wavelength=64)
    error = layered_field(prior, DISTORTION_OCTAVES) + TEXTURE_ERROR * copied_texture
    strength = uniform(prior, *DISTORTION_RANGE)
    exponent = log_uniform(prior, *EXPONENT_RANGE)
    return (prior.relu() * (strength * error).exp()) ** exponent


def _misplace_prior(prior: Tensor, batch: Batch) -> Tensor:
    """The prior with a soft-edged error for each object, and then warped."""
    if "objects" in batch:
        object_error = blur(per_segment(batch["objects"]), factor=4)
        prior = prior * (uniform(prior, *MISPLACED_OBJECT_RANGE) * object_error).exp()
    return blur(warp(prior, pixels=uniform(prior, *MISPLACEMENT_RANGE)), factor=2)
