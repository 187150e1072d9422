"""One pass of ``GuidedRefiner``: a U-Net predicts the local fit's settings at each pixel.

Shapes are as in ``LocalProblem``.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from depthsuite.completion.fitting.blocks import to_blocks
from depthsuite.completion.fitting.local_fit import PENALTIES, RIDGES, LocalProblem, signed_log
from depthsuite.completion.networks.features import STATE_CHANNELS, state_features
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
        self.register_buffer("start", start.view(-1, 1, 1), persistent=False)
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
            estimate, scatter: (B, 1, 2h, 2w), as ``LocalProblem.fit`` returns them.
            hint: (B, widths[0], 2h, 2w), added to the U-Net's first layer.
        """
        state = state_features(problem, estimate, scatter).to(features)
        features = self.unet(torch.cat([features, state], 1), hint)
        outputs = self._predict(features)
        with full_precision(estimate):
            affinity = _affinity(problem, outputs["embedding"], outputs["confidence"])
            cues = _cues(problem, estimate.detach())
            coefficients = to_blocks(outputs["cue_coefficients"]).split(len(CUES), -1)
            log_depth_logits, disparity_logits = (_add_cues(affinity, cues, of_fit) for of_fit in coefficients)
            log_depth_fit, scatter = problem.fit(log_depth_logits, outputs["log_depth_ridges"], in_disparity=False)
            disparity_fit, _ = problem.fit(disparity_logits, outputs["disparity_ridges"], in_disparity=True)

            candidates = torch.cat([log_depth_fit, disparity_fit, estimate], 1)
            blend = (candidates * outputs["blend_logits"].softmax(1)).sum(1, keepdim=True)
            residual = RESIDUAL_GAIN * outputs["residual"] * (scatter.clamp_max(MAX_SCATTER) + SCATTER_FLOOR)
            return features, blend + residual, scatter

    def _predict(self, features: Tensor) -> dict[str, Tensor]:
        """Each of ``OUTPUT_STARTS`` as a float32 (B, channels, 2h, 2w) map."""
        channels = self.controls(features).float() + self.start
        sizes = [len(values) for values in OUTPUT_STARTS.values()]
        return dict(zip(OUTPUT_STARTS, channels.split(sizes, 1), strict=True))


def _affinity(problem: LocalProblem, embedding: Tensor, confidence: Tensor) -> Tensor:
    """(B, h, w, 4, K) logits: each point's confidence, less half its squared distance from the pixel's embedding.

    For embeddings q of the pixel and k of the point, -|q - k|^2 / 2 = q.k - |k|^2 / 2 - |q|^2 / 2. The last
    term is the same for all of a pixel's points, so the softmax ignores it, and the rest is one matrix product.
    """
    bias = CONFIDENCE_GAIN * confidence - embedding.square().sum(1, keepdim=True) / 2
    keys = problem.neighbours.read(torch.cat([embedding, bias], 1), stride=2)
    queries = to_blocks(torch.cat([embedding, torch.ones_like(bias)], 1))
    return queries @ keys.mT


def _cues(problem: LocalProblem, estimate: Tensor) -> dict[str, Tensor]:
    """The value of each of ``CUES`` for each pixel and point. They broadcast to (B, h, w, 4, K)."""
    depth_difference = signed_log(problem.near_depth - to_blocks(estimate))
    return {
        **problem.costs,
        "down": problem.down.tanh(),
        "right": problem.right.tanh(),
        "depth_difference": depth_difference,
        "absolute_depth_difference": depth_difference.abs(),
    }


def _add_cues(logits: Tensor, cues: dict[str, Tensor], coefficients: Tensor) -> Tensor:
    """(B, h, w, 4, K) ``logits`` plus each cue times its coefficient, of which there are (B, h, w, 4, len(CUES)).

    Unlike a product of stacked cues, this sum compiles into one loop with the softmax that follows it.
    """
    for name, coefficient in zip(CUES, coefficients.split(1, -1), strict=True):
        logits = torch.addcmul(logits, coefficient, cues[name])
    return logits
