"""The last stage of ``GuidedRefiner``: from half size to full size. Shapes are as in ``LocalProblem``."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.local_fit import LocalProblem, unnormalised_softmax
from depthsuite.completion.networks.far_limit import limit_far_depth
from depthsuite.completion.networks.features import STATE_CHANNELS, state_features
from depthsuite.nn.fusion import fusable
from depthsuite.nn.pointwise import convolve_pixels, join_channels
from depthsuite.nn.resizing import high_pass
from depthsuite.runtime.hardware import full_precision

SUBPIXELS = 4  # the full-size pixels in a half-size one
WINDOW_PIXELS = 9  # the 3x3 half-size pixels that each of them blends
# Besides its blend's logits, a full-size pixel has these outputs.
PIXEL_OUTPUTS = ("prior_detail_gain", "measurement_logit", "log_uncertainty")
OUTPUTS = WINDOW_PIXELS + len(PIXEL_OUTPUTS)

NEAR_ZERO_WEIGHT = 0.003  # stands in for the zeros of bilinear weights, whose logarithm could not be trained
MEASUREMENT_LOGIT_GAIN = 3
# The log of the expected error, as a share of the depth, is start + gain * output.
LOG_UNCERTAINTY_START = -4
LOG_UNCERTAINTY_GAIN = 2
LOG_UNCERTAINTY_RANGE = (-9, 2)


class ConvexUpsampler(nn.Module):
    """Each full-size pixel is a learned blend of nine half-size ones and its own measurement.

    The blend starts as bilinear interpolation. A learned share of the prior's finest detail is added to it.

    Args:
        width: Channels of the features that come in.
    """

    bilinear: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(width + STATE_CHANNELS, width, 3, padding=1), nn.ReLU())
        self.controls = nn.Conv2d(width, OUTPUTS * SUBPIXELS, 1)
        for parameter in self.controls.parameters():
            nn.init.zeros_(parameter)
        self.register_buffer("bilinear", _bilinear_logits(), persistent=False)

    def forward(
        self, problem: LocalProblem, features: Tensor, estimate: Tensor, scatter: Tensor, limit_far: bool
    ) -> Completion:
        """Depth and its expected error, at the input's size and in its unit.

        Args:
            features: (B, width, 2h, 2w).
            estimate, scatter: (B, 1, 2h, 2w), as ``LocalProblem.baseline`` returns them.
            limit_far: Apply ``limit_far_depth``.
        """
        features = self.body(join_channels(features, state_features(problem, estimate, scatter)))
        outputs = convolve_pixels(self.controls, features.permute(0, 2, 3, 1)).unflatten(1, (OUTPUTS, SUBPIXELS))
        with full_precision(estimate):
            blend_logits, pixel_outputs = outputs.split([WINDOW_PIXELS, len(PIXEL_OUTPUTS)], 1)
            log_depth = F.pixel_shuffle(_blend(_windows(estimate), blend_logits, self.bilinear), 2)

            pixel_outputs = F.pixel_shuffle(pixel_outputs.flatten(1, 2), 2)
            prior_detail_gain, measurement_logit, log_uncertainty = pixel_outputs.split(1, 1)
            log_depth = log_depth + prior_detail_gain * high_pass(problem.prior, factor=2)
            measurement_weight = torch.where(problem.valid, (MEASUREMENT_LOGIT_GAIN * measurement_logit).sigmoid(), 0)
            log_depth = log_depth + measurement_weight * (problem.points - log_depth)
            depth = problem.to_depth(limit_far_depth(problem, log_depth) if limit_far else log_depth)

            log_uncertainty = LOG_UNCERTAINTY_GAIN * log_uncertainty + LOG_UNCERTAINTY_START
            relative_uncertainty = problem.unpad(log_uncertainty.clamp(*LOG_UNCERTAINTY_RANGE).exp())
        return Completion(depth, relative_uncertainty * depth.detach())


@fusable
def _blend(windows: Tensor, logits: Tensor, start: Tensor) -> Tensor:
    """(B, SUBPIXELS, 2h, 2w) means of the windows, under the softmax of ``logits + start``."""
    weights = unnormalised_softmax(logits + start)
    return (weights * windows).sum(1) / weights.sum(1)


def _bilinear_logits() -> Tensor:
    """(WINDOW_PIXELS, SUBPIXELS, 1, 1) logits whose softmax over the window is close to bilinear interpolation."""
    first_subpixel = [0.25, 0.75, NEAR_ZERO_WEIGHT]
    second_subpixel = [NEAR_ZERO_WEIGHT, 0.75, 0.25]
    along_one_axis = torch.tensor([first_subpixel, second_subpixel]).log().T
    # The axes are the window's row and column, then the subpixel's row and column.
    vertical = along_one_axis[:, None, :, None]
    horizontal = along_one_axis[None, :, None, :]
    return (vertical + horizontal).reshape(WINDOW_PIXELS, SUBPIXELS, 1, 1)


def _windows(estimate: Tensor) -> Tensor:
    """(B, WINDOW_PIXELS, 1, 2h, 2w): the 3x3 values around each pixel of a (B, 1, 2h, 2w) map, row by row."""
    height, width = estimate.shape[-2:]
    padded = F.pad(estimate, (1, 1, 1, 1), mode="replicate")
    shifted = [padded[..., top : top + height, left : left + width] for top in range(3) for left in range(3)]
    return torch.stack(shifted, 1)
