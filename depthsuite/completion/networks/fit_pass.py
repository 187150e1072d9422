"""One pass of ``GuidedRefiner``: a U-Net predicts the local fit's settings at each pixel.

Shapes are as in ``LocalProblem``.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from depthsuite.completion.fitting.blocks import from_blocks, pixels_by_block, to_blocks
from depthsuite.completion.fitting.local_fit import PENALTIES, RIDGES, LocalProblem, log_magnitude
from depthsuite.completion.networks.features import STATE_CHANNELS, state_features
from depthsuite.nn.fusion import fusable
from depthsuite.nn.pointwise import convolve_pixels, join_channels
from depthsuite.nn.unet import UNet
from depthsuite.runtime.hardware import full_precision

EMBEDDING_CHANNELS = 8
FITS = ("log_depth", "disparity")
# What a point's weight depends on, with the coefficient that each starts from: that of the training-free fit.
CUES = {
    **{cost: -penalty for cost, penalty in PENALTIES.items()},
    "down": 0.0,
    "right": 0.0,
    "depth_difference": 0.0,
    "absolute_depth_difference": 0.0,
}
# The head's outputs in channel order, each with the value that is added to each of its channels.
OUTPUT_STARTS = {
    "embedding": [0.0] * EMBEDDING_CHANNELS,  # a point weighs more at pixels whose embedding is like its own
    "confidence": [0.0],  # in the point at this pixel, if there is one
    "cue_coefficients": list(CUES.values()) * len(FITS),
    "log_depth_ridges": list(RIDGES.values()),
    "disparity_ridges": list(RIDGES.values()),
    "blend_logits": [0.0] * (len(FITS) + 1),  # of each fit, and of the estimate that came in
    "residual": [0.0],  # added to the blend
}

CONFIDENCE_GAIN = 3
# The residual is in units of the points' scatter, so that it stays small where they agree on a surface.
RESIDUAL_GAIN = 0.1
MAX_SCATTER = 0.5
SCATTER_FLOOR = 0.02


class FitPass(nn.Module):
    """Predicts the weights and ridges of two fits, one in log depth and one in disparity, and blends them.

    Args:
        inputs: Channels of the features that come in.
        widths: The U-Net's channels, from half size down.
    """

    start: Tensor

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        start = torch.cat([torch.tensor(values) for values in OUTPUT_STARTS.values()])
        self.unet = UNet(inputs + STATE_CHANNELS, widths)
        self.controls = nn.Conv2d(widths[0], len(start), 1)
        self.register_buffer("start", start.view(-1, 1, 1, 1), persistent=False)
        # Every output begins at its start, except the embedding, which would get no gradient at zero.
        with torch.no_grad():
            for parameter in self.controls.parameters():
                parameter[EMBEDDING_CHANNELS:] = 0

    def forward(
        self, problem: LocalProblem, features: Tensor, estimate: Tensor, scatter: Tensor, hint: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The next features, estimate and scatter.

        Args:
            features: (B, inputs, 2h, 2w). Those returned have ``widths[0]`` channels.
            estimate, scatter: (B, 1, 2h, 2w), as ``LocalProblem.baseline`` returns them.
            hint: (B, widths[0], 2h, 2w), added to the U-Net's first layer.
        """
        features = self.unet(join_channels(features, state_features(problem, estimate, scatter)), hint)
        channels = convolve_pixels(self.controls, pixels_by_block(features))
        with full_precision(estimate):
            sizes = [len(values) for values in OUTPUT_STARTS.values()]
            outputs = dict(zip(OUTPUT_STARTS, (channels + self.start).split(sizes, 1), strict=True))
            keys = _keys(problem, outputs["embedding"], outputs["confidence"])
            estimate, scatter = _solve(problem, outputs, keys, to_blocks(estimate))
        return features, from_blocks(estimate), from_blocks(scatter)


def _keys(problem: LocalProblem, embedding: Tensor, confidence: Tensor) -> Tensor:
    """(B, 1 + EMBEDDING_CHANNELS, K, 1, h, w): each point's bias and embedding.

    A point's logit at a pixel is its confidence, less half its squared distance from the pixel's embedding.
    For embeddings q of the pixel and k of the point, -|q - k|^2 / 2 = q.k - |k|^2 / 2 - |q|^2 / 2. The last
    term is the same for all of a pixel's points, so the softmax ignores it, and the second is in the bias.
    """
    bias = CONFIDENCE_GAIN * confidence - embedding.square().sum(1, keepdim=True) / 2
    return problem.neighbours.read_blocks(torch.cat([bias, embedding], 1))


@fusable
def _solve(problem: LocalProblem, outputs: dict[str, Tensor], keys: Tensor, estimate: Tensor) -> tuple[Tensor, Tensor]:
    """The next (B, 1, 4, h, w) estimate and scatter, from each of ``OUTPUT_STARTS`` as a (B, C, 4, h, w) map."""
    point_bias, *point_embedding = keys.unbind(1)
    affinity = _add_products(point_bias, outputs["embedding"], point_embedding)
    cues = _cues(problem, estimate.detach())
    coefficients = outputs["cue_coefficients"].split(len(CUES), 1)
    log_depth_logits, disparity_logits = (_add_products(affinity, of_fit, cues) for of_fit in coefficients)
    log_depth_fit, scatter = problem.fit(log_depth_logits, outputs["log_depth_ridges"], in_disparity=False)
    disparity_fit, _ = problem.fit(disparity_logits, outputs["disparity_ridges"], in_disparity=True)

    candidates = torch.cat([log_depth_fit, disparity_fit, estimate], 1)
    blend = (candidates * outputs["blend_logits"].softmax(1)).sum(1, keepdim=True)
    residual = RESIDUAL_GAIN * outputs["residual"] * (scatter.clamp_max(MAX_SCATTER) + SCATTER_FLOOR)
    return blend + residual, scatter


def _cues(problem: LocalProblem, estimate: Tensor) -> list[Tensor]:
    """The value of each of ``CUES`` for each pixel and point. They broadcast to (B, K, 4, h, w)."""
    difference = problem.near_depth - estimate
    magnitude = log_magnitude(difference)
    cues = {
        **problem.costs,
        "down": problem.down.tanh(),
        "right": problem.right.tanh(),
        "depth_difference": magnitude * difference.sign(),
        "absolute_depth_difference": magnitude,
    }
    return [cues[name] for name in CUES]


def _add_products(logits: Tensor, factors: Tensor, terms: Sequence[Tensor]) -> Tensor:
    """``logits`` plus each of the terms times its channel of the (B, len(terms), 4, h, w) factors."""
    (first_factor, first_term), *others = zip(factors.split(1, 1), terms, strict=True)
    logits = torch.addcmul(logits, first_factor, first_term)
    for factor, term in others:
        logits.addcmul_(factor, term)
    return logits
