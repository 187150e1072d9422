"""The default refiner: a network that steers the local fit instead of drawing depth itself.

It starts as the training-free fit, so it is useful from the first step, and it sees only ratios
of depths, so it has no unit.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.local_fit import PENALTIES, RIDGES, LocalProblem, squash
from depthsuite.completion.fitting.neighbours import from_blocks, to_blocks
from depthsuite.completion.refiner import Refiner
from depthsuite.nn.resizing import blur
from depthsuite.nn.unet import UNet
from depthsuite.runtime.hardware import full_precision

EMBEDDING = 8
CUES = 7  # what a point's weight depends on: the three costs, two directions and two depth gaps
SCENE_CHANNELS = 24
STATE_CHANNELS = 8


class GuidedRefiner(Refiner):
    """Re-solves the local fit once for each entry of ``passes``, then upsamples along edges.

    Args:
        passes: Each pass's U-Net widths, from half size down. All begin with the same width.
    """

    default_weights = "refiner"

    def __init__(self, passes: Sequence[Sequence[int]] = ((32, 48, 64, 96, 128), (32, 48, 64))) -> None:
        super().__init__()
        width = passes[0][0]
        self.passes = nn.ModuleList(
            FitPass(width if index else SCENE_CHANNELS, widths) for index, widths in enumerate(passes)
        )
        self.finish = Finish(width)
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        with torch.no_grad(), full_precision(sparse):
            problem = LocalProblem(image, prior, sparse)
            estimate, scatter = problem.baseline()
            features = _describe_scene(problem)
        for fit_pass in self.passes:
            features, estimate, scatter = fit_pass(problem, features, estimate, scatter)
        return self.finish(problem, features, estimate, scatter)


class FitPass(nn.Module):
    """Predicts the weights and ridges of two fits, one in log depth and one in disparity."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(inputs + STATE_CHANNELS, widths)
        self.sections = [EMBEDDING, 1, 2 * CUES, 3, 3, 3, 1]
        self.controls = nn.Conv2d(widths[0], sum(self.sections), 1)
        gains = [-penalty for penalty in PENALTIES] + [0.0] * (CUES - len(PENALTIES))
        start = [0.0] * (EMBEDDING + 1) + gains * 2 + [*RIDGES, *RIDGES] + [0.0] * 4
        self.start: Tensor
        self.register_buffer("start", torch.tensor(start).view(-1, 1, 1), persistent=False)
        with torch.no_grad():
            for values in self.controls.parameters():
                values[EMBEDDING:] = 0

    def forward(
        self, problem: LocalProblem, features: Tensor, estimate: Tensor, scatter: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        features = self.unet(torch.cat([features, _describe_state(problem, estimate, scatter).to(features)], 1))
        controls = self.controls(features).float() + self.start
        embedding, confidence, gains, log_ridges, disparity_ridges, shares, nudge = controls.split(self.sections, 1)
        with full_precision(estimate):
            # Expanding -|a - b|^2 / 2 leaves a term in a alone, which the softmax ignores.
            bias = 3 * confidence - embedding.square().sum(1, keepdim=True) / 2
            keys = problem.neighbours.read(torch.cat([embedding, bias], 1), stride=2)
            affinity = to_blocks(torch.cat([embedding, torch.ones_like(bias)], 1)) @ keys.mT
            gap = squash(problem.near_depth - to_blocks(estimate.detach()))
            extra = torch.broadcast_tensors(problem.down.tanh(), problem.right.tanh(), gap, gap.abs())
            cues = torch.cat([problem.costs, torch.stack(extra, -2)], -2)
            first, second = (to_blocks(gains).unflatten(-1, (2, CUES)) @ cues).unbind(-2)
            in_log, log_scatter = problem.fit(affinity + first, log_ridges, in_disparity=False)
            in_disparity, _ = problem.fit(affinity + second, disparity_ridges, in_disparity=True)
            candidates = torch.cat([in_log, in_disparity, estimate], 1)
            estimate = (candidates * shares.softmax(1)).sum(1, keepdim=True)
            return (features, estimate + 0.1 * nudge * (log_scatter.clamp_max(0.5) + 0.02), log_scatter)


class Finish(nn.Module):
    """Each full-size pixel is a learned blend of nine half-size ones and its own measurement."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(width + STATE_CHANNELS, width, 3, padding=1), nn.ReLU())
        self.controls = nn.Conv2d(width, 4 * 12, 1)
        for values in self.controls.parameters():
            nn.init.zeros_(values)
        along = torch.tensor([[0.25, 0.75, 0.003], [0.003, 0.75, 0.25]]).log()
        bilinear = (along.T[:, None, :, None] + along.T[None, :, None, :]).reshape(9, 4, 1, 1)
        self.bilinear: Tensor
        self.register_buffer("bilinear", bilinear, persistent=False)

    def forward(self, problem: LocalProblem, features: Tensor, estimate: Tensor, scatter: Tensor) -> Completion:
        state = _describe_state(problem, estimate, scatter).to(features)
        controls = self.controls(self.body(torch.cat([features, state], 1)))
        controls = controls.contiguous().float().unflatten(1, (12, 4))
        with full_precision(estimate):
            blend, rest = controls.split([9, 3], 1)
            height, width = estimate.shape[-2:]
            padded = F.pad(estimate, (1, 1, 1, 1), mode="replicate")
            around = [padded[..., y : y + height, x : x + width] for y in range(3) for x in range(3)]
            log_depth = ((blend + self.bilinear).softmax(1) * torch.stack(around, 1)).sum(1)
            log_depth = F.pixel_shuffle(log_depth, 2)
            sharpen, trust, doubt = F.pixel_shuffle(rest.flatten(1, 2), 2).split(1, 1)
            log_depth = log_depth + sharpen * (problem.prior - blur(problem.prior, 2))
            log_depth = log_depth + problem.valid * (3 * trust).sigmoid() * (problem.points - log_depth)
            depth = problem.to_depth(log_depth)
            relative = (2 * doubt - 4).clamp(-9, 2).exp()[..., : problem.size[0], : problem.size[1]]
            return Completion(depth, relative * depth.detach())


def _at_points(problem: LocalProblem, values: Tensor) -> Tensor:
    """Half-size means of a full-size map over the measured pixels; 0 elsewhere."""
    valid = problem.valid.float()
    return F.avg_pool2d(values * valid, 2) / F.avg_pool2d(valid, 2).clamp_min(0.25)


def _describe_scene(problem: LocalProblem) -> Tensor:
    """What no pass changes: the photo, the prior's detail, and where points lie and stand out."""
    prior, near = problem.half_prior, slice(0, 7)
    medians = [
        values[..., 0, near].topk(4).values[:, None, ..., -1]
        for values in (problem.near_depth, problem.near_depth - problem.near_prior)
    ]
    median, median_error = (F.interpolate(values, scale_factor=4) for values in medians)
    nearest = problem.distance.amin(-1, keepdim=True) * problem.reach.square()
    spacing = torch.cat([(nearest + 1).log() / 2, problem.reach.log().expand_as(nearest)], -1)
    return torch.cat(
        [
            F.pixel_unshuffle(problem.colour - blur(problem.colour, 4), 2) * 10,
            F.avg_pool2d(problem.colour, 2) * 4 - 2,
            F.pixel_unshuffle(squash(problem.prior - blur(problem.prior, 4)), 2),
            _at_points(problem, squash(problem.points - median)),
            _at_points(problem, squash(problem.points - problem.prior - median_error)),
            from_blocks(spacing) - 2,
            squash(prior - blur(prior, 8)),
        ],
        dim=1,
    )


def _describe_state(problem: LocalProblem, estimate: Tensor, scatter: Tensor) -> Tensor:
    """The current estimate's shape, and how it differs from the prior and from the points."""
    estimate = estimate.detach()
    correction = estimate - problem.half_prior
    miss = problem.points - F.interpolate(estimate, scale_factor=2, mode="bilinear")
    details = [estimate - blur(estimate, 2), estimate - blur(estimate, 8)]
    details += [correction - blur(correction, 4), correction / 4, scatter]
    return torch.cat(
        [
            squash(torch.cat(details, 1)),
            _at_points(problem, squash(miss)) * 2,
            F.max_pool2d(problem.valid.float(), 2),
            estimate.clamp(-3, 3),
        ],
        dim=1,
    )
