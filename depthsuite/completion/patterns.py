"""Sparse patterns, shared by training and evaluation.

A pattern is text. Steps join with ``+`` and run in order; alternatives join with ``|`` and one is
drawn for each frame; an amount ``low..high`` is drawn log-uniformly. For example
``uniform:50..2000+outliers:0.05 | lines:16``. Draws come from PyTorch's global generator.

A step takes (B, 1, H, W) depth, its amount and the batch, and returns depth with 0 at the pixels that it drops.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch, frame_of, move
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.synthesis.fields import layered_field, uniform
from depthsuite.errors import InputError
from depthsuite.runtime.seeding import seeded

CORNER_WINDOW = 5  # in pixels: gradients are averaged over it, and a corner is the strongest in it
CORNER_TIE_BREAK = 1e-3  # noise on the response, so that flat regions have peaks too
NON_PEAK_PENALTY = 1e6  # above any response, so that other pixels are taken only once the peaks run out
# A scan line's curve and tilt at the image's sides, as shares of its height.
LINE_CURVE_RANGE = (0, 0.05)
LINE_TILT_RANGE = (-0.03, 0.03)
LINE_DENSITY_RANGE = (0.25, 0.6)  # the share of a line's pixels that get a point
LIDAR_BEAMS = 64
HOLE_OCTAVES = {64: 1.0, 12: 0.2}  # wavelength in pixels: amplitude
OUTLIER_FACTOR_RANGE = (1.3, 3)  # too near or too far
GHOST_MAX_DOWN = 8  # the parallax between lidar and camera, in pixels
GHOST_MAX_SIDEWAYS = 6
GHOST_DEPTH_RATIO = 1.3  # background is at least this many times as far as the pixel that it lands on
STRAY_FACTOR_RANGE = (2, 8)  # always too far


def _keep(depth: Tensor, where: Tensor) -> Tensor:
    return torch.where(where, depth, 0)


def _keep_highest(depth: Tensor, score: Tensor, count: float) -> Tensor:
    """In each image, the ``count`` points of highest score."""
    score = score.masked_fill(depth <= 0, -torch.inf).flatten(1)
    indices = score.topk(min(round(count), score.shape[1]), sorted=False).indices
    chosen = torch.zeros_like(score, dtype=torch.bool).scatter_(1, indices, True)
    return _keep(depth, chosen.view_as(depth))


def _keep_lowest(depth: Tensor, score: Tensor, share: float) -> Tensor:
    """In each image, the ``share`` of the points of lowest score."""
    limit = score.masked_fill(depth <= 0, torch.nan).flatten(1).nanquantile(share, dim=1)
    return _keep(depth, score <= limit.view(-1, 1, 1, 1))


def _dense(depth: Tensor, amount: float, batch: Batch) -> Tensor:
    """Every point."""
    return depth


def _uniform(depth: Tensor, amount: float, batch: Batch) -> Tensor:
    """Points at random. An amount below 1 is a share of them, and any other is a count."""
    score = torch.rand_like(depth)
    if amount < 1:
        return _keep(depth, score < amount)
    return _keep_highest(depth, score, amount)


def _corners(depth: Tensor, count: float, batch: Batch) -> Tensor:
    """Points at the photo's strongest Shi-Tomasi corners, where a feature tracker would put them."""
    grey = batch["image"].float().mean(1, keepdim=True)
    gradient_y, gradient_x = torch.gradient(grey, dim=(2, 3))
    products = torch.cat([gradient_y * gradient_y, gradient_x * gradient_x, gradient_y * gradient_x], 1)
    yy, xx, xy = F.avg_pool2d(products, CORNER_WINDOW, stride=1, padding=CORNER_WINDOW // 2).split(1, 1)
    # Twice the smaller eigenvalue of the structure tensor [[xx, xy], [xy, yy]].
    response = yy + xx - ((yy - xx).square() + 4 * xy * xy).sqrt()
    response = response + CORNER_TIE_BREAK * torch.rand_like(depth)
    is_peak = response == F.max_pool2d(response, CORNER_WINDOW, stride=1, padding=CORNER_WINDOW // 2)
    return _keep_highest(depth, torch.where(is_peak, response, response - NON_PEAK_PENALTY), count)


def bent_rows(like: Tensor) -> Tensor:
    """(B, 1, H, W) row numbers, shifted and bent at random so that each one follows a lidar's scan line."""
    height, width = like.shape[-2:]
    across = torch.linspace(-1, 1, width, device=like.device)
    curve = uniform(like, *LINE_CURVE_RANGE) * across.square()
    tilt = uniform(like, *LINE_TILT_RANGE) * across
    phase = uniform(like, 0, height)
    return torch.arange(height, device=like.device)[:, None] - (curve + tilt) * height + phase


def _lines(depth: Tensor, count: float, batch: Batch) -> Tensor:
    """Points along ``count`` evenly spaced, slightly bent lines, like a lidar's."""
    spacing = depth.shape[-2] / count
    on_line = bent_rows(depth) % spacing < 1
    sampled = torch.rand_like(depth) < uniform(depth, *LINE_DENSITY_RANGE)
    return _keep(depth, on_line & sampled)


def _beams(depth: Tensor, count: float, batch: Batch) -> Tensor:
    """``count`` of a lidar's beams, by CompletionFormer's rule: 64 bands between this frame's extreme elevations."""
    if "intrinsics" not in batch:
        raise InputError("The pattern 'beams' needs intrinsics, which this data lacks. Use 'lines'.")
    if count not in (1, 2, 4, 8, 16, 32, 64):
        raise InputError(f"'beams' takes a count that divides {LIDAR_BEAMS}; got {count:g}.")
    if count == LIDAR_BEAMS:
        return depth
    elevation = _elevations(depth, batch["intrinsics"])
    past_vertical = 2  # in radians, so that a pixel without a point is never an extreme
    lowest = elevation.masked_fill(depth <= 0, past_vertical).amin((2, 3), keepdim=True)
    highest = elevation.masked_fill(depth <= 0, -past_vertical).amax((2, 3), keepdim=True)
    beam = ((elevation - lowest) / (highest - lowest).clamp_min(1e-9) * LIDAR_BEAMS).round()
    return _keep(depth, beam % (LIDAR_BEAMS // count) == 0)


def _elevations(depth: Tensor, intrinsics: Tensor) -> Tensor:
    """(B, 1, H, W) angle in radians of each pixel's ray below the horizontal, for (B, 3, 3) intrinsics."""
    height, width = depth.shape[-2:]
    camera = intrinsics[..., None, None, None]
    fx, fy = camera[:, 0, 0], camera[:, 1, 1]
    cx, cy = camera[:, 0, 2], camera[:, 1, 2]
    x = (torch.arange(width, device=depth.device) - cx) / fx
    y = (torch.arange(height, device=depth.device)[:, None] - cy) / fy
    return (y / (x * x + y * y + 1).sqrt()).asin()


def _grid(depth: Tensor, spacing: float, batch: Batch) -> Tensor:
    """A point at the centre of each square of ``spacing`` pixels."""
    step = max(round(spacing), 1)
    centres = slice(step // 2, None, step)
    points = torch.zeros_like(depth)
    points[..., centres, centres] = depth[..., centres, centres]
    return points


def _holes(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """Drops ``share`` of the points, in blobs."""
    return _keep_lowest(depth, layered_field(depth, HOLE_OCTAVES), 1 - share)


def _range(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """The nearest ``share`` of the points."""
    return _keep_lowest(depth, score=depth, share=share)


def _bottom(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """The points in the lowest ``share`` of the rows."""
    height = depth.shape[-2]
    rows_from_bottom = torch.arange(height, 0, -1, device=depth.device)[:, None]
    return _keep(depth, rows_from_bottom <= share * height)


def _noise(depth: Tensor, deviation: float, batch: Batch) -> Tensor:
    """Gaussian noise on log depth."""
    return depth * (deviation * torch.randn_like(depth)).exp()


def _outliers(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """Multiplies or divides ``share`` of the points by a large factor."""
    smallest, largest = OUTLIER_FACTOR_RANGE
    log_factor = torch.empty_like(depth).uniform_(math.log(smallest), math.log(largest))
    is_outlier = torch.rand_like(depth) < share
    direction = torch.randn_like(depth).sign()
    return torch.where(is_outlier, depth * (log_factor * direction).exp(), depth)


def _ghosts(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """A lidar mounted beside the camera sees the background past an object's edge, at ``share`` of such pixels."""
    down = int(torch.randint(0, GHOST_MAX_DOWN + 1, ()))
    right = int(torch.randint(-GHOST_MAX_SIDEWAYS, GHOST_MAX_SIDEWAYS + 1, ()))
    shifted = F.pad(depth, (right, -right, down, -down))
    sees_background = (depth > 0) & (shifted > GHOST_DEPTH_RATIO * depth)
    return torch.where(sees_background & (torch.rand_like(depth) < share), shifted, depth)


def _strays(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """Puts ``share`` of the points several times too far, as glass and mirrors do."""
    smallest, largest = STRAY_FACTOR_RANGE
    factor = torch.empty_like(depth).uniform_(math.log(smallest), math.log(largest)).exp()
    return torch.where(torch.rand_like(depth) < share, depth * factor, depth)


def _rounding(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """Rounds depth to steps of ``share`` of the typical depth. No point is rounded to 0."""
    step = share * typical_depth(depth)
    return _keep((depth / step).round().clamp_min(1) * step, depth > 0)


def _sensor(depth: Tensor, amount: float, batch: Batch) -> Tensor:
    """The points at the pixels that the real sensor measured."""
    if "measured" not in batch:
        raise InputError(
            "The pattern 'sensor' needs real sparse depth, which this data lacks. Use, say, 'uniform:500'."
        )
    return _keep(depth, batch["measured"] > 0)


class StepKind(NamedTuple):
    """A step's function, and the largest amount that it takes; None where it takes none."""

    function: Callable[[Tensor, float, Batch], Tensor]
    max_amount: float | None


STEPS = {
    "sensor": StepKind(_sensor, max_amount=None),
    "dense": StepKind(_dense, max_amount=None),
    "uniform": StepKind(_uniform, max_amount=math.inf),
    "corners": StepKind(_corners, max_amount=math.inf),
    "lines": StepKind(_lines, max_amount=math.inf),
    "beams": StepKind(_beams, max_amount=LIDAR_BEAMS),
    "grid": StepKind(_grid, max_amount=math.inf),
    "holes": StepKind(_holes, max_amount=1),
    "range": StepKind(_range, max_amount=1),
    "bottom": StepKind(_bottom, max_amount=1),
    "noise": StepKind(_noise, max_amount=1),
    "outliers": StepKind(_outliers, max_amount=1),
    "ghosts": StepKind(_ghosts, max_amount=1),
    "strays": StepKind(_strays, max_amount=1),
    "rounding": StepKind(_rounding, max_amount=1),
}


@dataclass(frozen=True)
class _Step:
    """One step of a pattern, with the range that its amount is drawn from."""

    name: str
    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "_Step":
        name, _, amount = text.strip().partition(":")
        if name not in STEPS:
            raise InputError(f"Unknown sparse pattern '{name}'. Expected one of: {', '.join(STEPS)}.")
        max_amount = STEPS[name].max_amount
        if max_amount is None:
            return cls(name, low=1, high=1)
        low, high = _parse_range(amount)
        if not 0 < low <= high <= max_amount:
            raise InputError(
                f"The pattern '{name}' takes an amount above 0 and up to {max_amount:g}, as "
                f"'{name}:AMOUNT' or '{name}:LOW..HIGH'; got '{text.strip()}'."
            )
        return cls(name, low, high)

    @property
    def has_range(self) -> bool:
        return self.low < self.high

    def __call__(self, depth: Tensor, batch: Batch) -> Tensor:
        amount = self.low
        if self.has_range:
            amount *= (self.high / self.low) ** float(torch.rand(()))
        return STEPS[self.name].function(depth, amount, batch)


def _parse_range(text: str) -> tuple[float, float]:
    """The ends of 'LOW..HIGH', or a lone number twice. NaN, which is in no range, for any other text."""
    low, separator, high = text.partition("..")
    try:
        return float(low), float(high if separator else low)
    except ValueError:
        return math.nan, math.nan


def _parse_steps(text: str) -> list[_Step]:
    return [_Step.parse(step) for step in text.split("+")]


class Pattern:
    """Draws sparse points from a (B, 1, H, W) depth map, on its device."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._alternatives = [_parse_steps(alternative) for alternative in text.split("|")]
        self.uses_sensor = any(steps[0].name == "sensor" for steps in self._alternatives)

    def __call__(self, depth: Tensor, batch: Batch) -> Tensor:
        """``batch`` gives the photo, the intrinsics and the real sensor's mask to steps that need them."""
        varies_by_frame = len(self._alternatives) > 1 or any(step.has_range for step in self._alternatives[0])
        if varies_by_frame and len(depth) > 1:
            frames = [self(frame, frame_of(batch, index)) for index, frame in enumerate(depth.split(1))]
            return torch.cat(frames)
        choice = int(torch.randint(len(self._alternatives), ()))
        for step in self._alternatives[choice]:
            depth = step(depth, batch)
        return depth

    def for_frame(self, frame: Batch) -> Tensor:
        """The evaluation points of a batch of one. They depend on its seed alone, not the device."""
        on_cpu = move(frame, "cpu")
        source = on_cpu.get("measured") if self.uses_sensor else on_cpu.get("whole_depth", on_cpu.get("depth"))
        if source is None:
            kind = "real sparse depth" if self.uses_sensor else "ground truth"
            raise InputError(
                f"The pattern '{self.text}' draws from {kind}, which the frame '{frame['name'][0]}' "
                "lacks. Set --data.points to a pattern that this data supports."
            )
        with seeded(int(on_cpu["seed"][0])):
            return self(source, on_cpu).to(frame["image"].device)
