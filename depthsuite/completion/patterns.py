"""Sparse patterns, shared by training and evaluation.

A pattern is text. Steps join with ``+`` and run in order; alternatives join with ``|`` and one is
drawn for each frame; an amount ``low..high`` is drawn log-uniformly. For example
``uniform:50..2000+outliers:0.05 | lines:16``. Draws come from PyTorch's global generator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch, frame_of, move
from depthsuite.completion.synthesis.fields import smooth_field, uniform
from depthsuite.errors import InputError
from depthsuite.runtime.seeding import seeded


def _strongest(depth: Tensor, score: Tensor, count: float) -> Tensor:
    score = score.masked_fill(depth <= 0, -torch.inf).flatten(1)
    chosen = score.topk(min(round(count), score.shape[1]), sorted=False).indices
    return depth * torch.zeros_like(score).scatter_(1, chosen, 1).view_as(depth)


def _uniform(depth: Tensor, amount: float, batch: Batch) -> Tensor:
    score = torch.rand_like(depth)
    return depth * (score < amount) if amount < 1 else _strongest(depth, score, amount)


def _corners(depth: Tensor, count: float, batch: Batch) -> Tensor:
    down, right = torch.gradient(batch["image"].float().mean(1, keepdim=True), dim=(2, 3))
    products = torch.cat([down * down, right * right, down * right], 1)
    a, c, b = F.avg_pool2d(products, 5, 1, 2).split(1, 1)
    response = a + c - ((a - c).square() + 4 * b * b).sqrt() + 1e-3 * torch.rand_like(depth)
    is_peak = response == F.max_pool2d(response, 5, 1, 2)
    return _strongest(depth, response - 1e6 * ~is_peak, count)


def _lines(depth: Tensor, count: float, batch: Batch) -> Tensor:
    height, width = depth.shape[-2:]
    across = torch.linspace(-1, 1, width, device=depth.device)
    bend = (uniform(depth, 0, 0.05) * across.square() + uniform(depth, -0.03, 0.03) * across) * height
    rows = torch.arange(height, device=depth.device)[:, None] - bend + uniform(depth, 0, height)
    on_line = rows % (height / count) < 1
    return depth * (on_line & (torch.rand_like(depth) < uniform(depth, 0.25, 0.6)))


def _beams(depth: Tensor, count: float, batch: Batch) -> Tensor:
    """CompletionFormer's rule: 64 bands between this frame's extreme elevations."""
    if "intrinsics" not in batch:
        raise InputError("The pattern 'beams' needs intrinsics, which this data lacks. Use 'lines'.")
    if count not in (1, 2, 4, 8, 16, 32, 64):
        raise InputError(f"'beams' takes a count that divides 64; got {count:g}.")
    if count == 64:
        return depth
    camera = batch["intrinsics"][..., None, None, None]
    rows, columns = (torch.arange(n, device=depth.device) for n in depth.shape[-2:])
    x, y = ((columns - camera[:, 0, 2]) / camera[:, 0, 0], (rows[:, None] - camera[:, 1, 2]) / camera[:, 1, 1])
    elevation = (y / (x * x + y * y + 1).sqrt()).asin()
    low = elevation.masked_fill(depth <= 0, 2).amin((2, 3), keepdim=True)
    high = elevation.masked_fill(depth <= 0, -2).amax((2, 3), keepdim=True)
    band = ((elevation - low) / (high - low).clamp_min(1e-9) * 64).round()
    return depth * (band % (64 // count) == 0)


def _grid(depth: Tensor, spacing: float, batch: Batch) -> Tensor:
    step, points = max(round(spacing), 1), torch.zeros_like(depth)
    points[..., step // 2 :: step, step // 2 :: step] = depth[..., step // 2 :: step, step // 2 :: step]
    return points


def _keep_lowest(depth: Tensor, score: Tensor, share: float) -> Tensor:
    limit = score.masked_fill(depth <= 0, torch.nan).flatten(1).nanquantile(share, dim=1)
    return depth * (score <= limit.view(-1, 1, 1, 1))


def _holes(depth: Tensor, share: float, batch: Batch) -> Tensor:
    return _keep_lowest(depth, smooth_field(depth, 64) + 0.2 * smooth_field(depth, 12), 1 - share)


def _range(depth: Tensor, share: float, batch: Batch) -> Tensor:
    return _keep_lowest(depth, depth, share)


def _bottom(depth: Tensor, share: float, batch: Batch) -> Tensor:
    rows = torch.arange(depth.shape[-2], 0, -1, device=depth.device)[:, None]
    return depth * (rows <= share * depth.shape[-2])


def _noise(depth: Tensor, deviation: float, batch: Batch) -> Tensor:
    return depth * (deviation * torch.randn_like(depth)).exp()


def _outliers(depth: Tensor, share: float, batch: Batch) -> Tensor:
    log_factor = torch.empty_like(depth).uniform_(math.log(1.3), math.log(3))
    wrong = torch.rand_like(depth) < share
    return depth * (log_factor * torch.randn_like(depth).sign() * wrong).exp()


def _ghosts(depth: Tensor, share: float, batch: Batch) -> Tensor:
    """A lidar mounted beside the camera sees the background past an object's edge."""
    down, right = int(torch.randint(0, 9, ())), int(torch.randint(-6, 7, ()))
    behind = F.pad(depth, (right, -right, down, -down))
    return torch.where((behind > 1.3 * depth) & (depth > 0) & (torch.rand_like(depth) < share), behind, depth)


def _sensor(depth: Tensor, amount: float, batch: Batch) -> Tensor:
    if "measured" not in batch:
        raise InputError(
            "The pattern 'sensor' needs real sparse depth, which this data lacks. Use, say, 'uniform:500'."
        )
    return depth * (batch["measured"] > 0)


# Each step, and the largest amount that it takes; None where it takes none.
STEPS: dict[str, tuple[Callable[[Tensor, float, Batch], Tensor], float | None]] = {
    "sensor": (_sensor, None),
    "dense": (lambda depth, amount, batch: depth, None),
    "uniform": (_uniform, math.inf),
    "corners": (_corners, math.inf),
    "lines": (_lines, math.inf),
    "beams": (_beams, 64),
    "grid": (_grid, math.inf),
    "holes": (_holes, 1),
    "range": (_range, 1),
    "bottom": (_bottom, 1),
    "noise": (_noise, 1),
    "outliers": (_outliers, 1),
    "ghosts": (_ghosts, 1),
}


@dataclass(frozen=True)
class _Step:
    name: str
    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "_Step":
        name, _, amount = text.strip().partition(":")
        if name not in STEPS:
            raise InputError(f"Unknown sparse pattern '{name}'. Expected one of: {', '.join(STEPS)}.")
        largest = STEPS[name][1]
        if largest is None:
            return cls(name, 1, 1)
        try:
            low, high = (float(end) for end in (amount.split("..") * 2)[:2])
        except ValueError:
            low = high = math.nan
        if not 0 < low <= high <= largest:
            raise InputError(
                f"The pattern '{name}' takes an amount above 0 and up to {largest:g}, as "
                f"'{name}:AMOUNT' or '{name}:LOW..HIGH'; got '{text.strip()}'."
            )
        return cls(name, low, high)

    def __call__(self, depth: Tensor, batch: Batch) -> Tensor:
        spread = (self.high / self.low) ** float(torch.rand(())) if self.high > self.low else 1
        return STEPS[self.name][0](depth, self.low * spread, batch)


class Pattern:
    """Draws sparse points from a (B, 1, H, W) depth map, on its device."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._choices = [[_Step.parse(step) for step in part.split("+")] for part in text.split("|")]
        self.uses_sensor = any(steps[0].name == "sensor" for steps in self._choices)

    def __call__(self, depth: Tensor, batch: Batch) -> Tensor:
        """``batch`` gives the photo, the intrinsics and the real sensor's mask to steps that need them."""
        varies = len(self._choices) > 1 or any(step.low < step.high for step in self._choices[0])
        if varies and len(depth) > 1:
            return torch.cat([self(depth[i : i + 1], frame_of(batch, i)) for i in range(len(depth))])
        for step in self._choices[int(torch.randint(len(self._choices), ()))]:
            depth = step(depth, batch)
        return depth

    def for_frame(self, frame: Batch) -> Tensor:
        """The evaluation points of a batch of one. They depend on its seed alone, not the device."""
        on_cpu = move(frame, "cpu")
        source = on_cpu.get("measured") if self.uses_sensor else on_cpu.get("depth")
        if source is None:
            kind = "real sparse depth" if self.uses_sensor else "ground truth"
            raise InputError(
                f"The pattern '{self.text}' draws from {kind}, which the frame '{frame['name'][0]}' "
                "lacks. Set --data.points to a pattern that this data supports."
            )
        with seeded(int(on_cpu["seed"][0])):
            return self(source, on_cpu).to(frame["image"].device)
