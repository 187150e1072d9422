"""The two surfaces that meet at an edge, and which of them each pixel is on. Shapes are as in ``LocalProblem``.

Depth that minimises RMSE slopes from one surface to the other wherever the edge's place is in doubt.
The surfaces themselves are found a little way off, among the extremes of that depth and of the points.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.completion.fitting.local_fit import LocalProblem, signed_log
from depthsuite.runtime.hardware import full_precision

SIDES = ("near", "far")
SUBPIXELS = 4  # the full-size pixels in a half-size one
WINDOW_DILATIONS = (1, 2, 4)  # of successive 3x3 windows, which then span 3, 7 and 15 half-size pixels
EXTREMES = len(WINDOW_DILATIONS) + 1  # one for each window, and one among the block's points
# Where a side's blend starts: mostly at the pixel's own depth, then at each of the extremes.
BLEND_START = (2.0, 0.0, 0.0, -1.0, -2.0)
OUTPUT_GAIN = 3
LEAST_STEP = 0.02  # in log depth; two sides that are closer are one surface
POSITION_GAIN = 4  # the logit of a side at a pixel whose depth is already that side's


class EdgeSides(nn.Module):
    """Predicts a near and a far depth at each pixel, and the chance that it is on the near one.

    Args:
        width: Channels of the features that come in.
    """

    blend_start: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(width + len(SIDES) * EXTREMES, width, 1), nn.ReLU())
        self.controls = nn.Conv2d(width, len(SIDES) * len(BLEND_START) + SUBPIXELS, 1)
        for parameter in self.controls.parameters():
            nn.init.zeros_(parameter)
        self.register_buffer("blend_start", torch.tensor(BLEND_START).view(-1, 1, 1), persistent=False)

    def forward(self, problem: LocalProblem, features: Tensor, log_depth: Tensor) -> dict[str, Tensor]:
        """(B, 1, H, W) ``near_depth``, ``far_depth`` and ``sharp_depth`` in the input's unit, and ``near_logit``.

        Args:
            features: (B, width, 2h, 2w).
            log_depth: (B, 1, 4h, 4w), which gets no gradient from here.
        """
        with torch.no_grad(), full_precision(log_depth):
            log_depth = log_depth.detach()
            subpixels = F.pixel_unshuffle(log_depth, 2)
            gaps = _gaps_to_extremes(problem, subpixels)
            gap_features = signed_log(gaps.mean(3).flatten(1, 2))
        inputs = torch.cat([features, gap_features.to(features)], 1)
        outputs = self.controls(self.body(inputs.contiguous(memory_format=torch.channels_last)))
        outputs = OUTPUT_GAIN * outputs.contiguous().float()
        with full_precision(log_depth):
            blend_logits, near_logit = outputs.split([len(SIDES) * len(BLEND_START), SUBPIXELS], 1)
            weights = (blend_logits.unflatten(1, (len(SIDES), -1)) + self.blend_start).softmax(2)
            steps = (weights[:, :, 1:, None] * gaps).sum(2)  # the first weight is that of staying in place
            to_near, to_far = F.pixel_shuffle(steps.flatten(1, 2), 2).split(1, 1)
            step = (to_near + to_far).detach()
            nearness = (to_far - to_near).detach() / (step + LEAST_STEP)  # from -1 on the far side to 1 on the near
            near_logit = F.pixel_shuffle(near_logit, 2) + POSITION_GAIN * nearness
            to_side = torch.where(near_logit > 0, -to_near, to_far)
            return {
                "near_depth": problem.to_depth(log_depth - to_near),
                "far_depth": problem.to_depth(log_depth + to_far),
                "near_logit": problem.unpad(near_logit),
                "sharp_depth": problem.to_depth(log_depth + torch.where(step > LEAST_STEP, to_side, 0)),
            }


def _gaps_to_extremes(problem: LocalProblem, subpixels: Tensor) -> Tensor:
    """(B, SIDES, EXTREMES, SUBPIXELS, 2h, 2w): how much nearer, and farther, each extreme is than each pixel.

    Args:
        subpixels: (B, SUBPIXELS, 2h, 2w) log depth.
    """
    # The near side is negated throughout, so that both extremes are maxima.
    signed = torch.stack([-subpixels, subpixels], 1)
    extreme = signed.amax(2)
    extremes = []
    for dilation in WINDOW_DILATIONS:
        extreme = _window_maximum(extreme, dilation)
        extremes.append(extreme)
    points = problem.near_depth[..., 0, :]
    extremes.append(F.interpolate(torch.stack([-points.amin(-1), points.amax(-1)], 1), scale_factor=2))
    return (torch.stack(extremes, 2)[:, :, :, None] - signed[:, :, None]).relu()


def _window_maximum(values: Tensor, dilation: int) -> Tensor:
    """The maximum over a dilated 3x3 window, one axis at a time: ``max_pool2d`` is far slower on a CPU."""
    height, width = values.shape[-2:]
    values = F.pad(values, (dilation,) * 4, mode="replicate")
    for axis, length in ((2, height), (3, width)):
        before, here, after = (values.narrow(axis, tap * dilation, length) for tap in range(3))
        values = torch.maximum(torch.maximum(before, here), after)
    return values
