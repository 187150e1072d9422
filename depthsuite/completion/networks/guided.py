"""The default refiner: a network that steers the local fit instead of drawing depth itself.

It starts as the training-free fit, so it is useful from the first step, and it sees only ratios
of depths, so it has no unit.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.networks.features import SCENE_CHANNELS, TRUST_CHANNELS, scene_features, trust_features
from depthsuite.completion.networks.fit_pass import FitPass
from depthsuite.completion.networks.upsampler import ConvexUpsampler
from depthsuite.completion.refiner import Refiner
from depthsuite.runtime.hardware import full_precision
from depthsuite.weights.tensors import Weights

CONTEXT_PREFIX = "context."  # how the names of that optional part's tensors begin
SHARP_FLAG = 3  # the value of the channel that asks for sharp edges: large, so that it stands out from the start


class GuidedRefiner(Refiner):
    """Re-solves the local fit once for each entry of ``passes``, then upsamples along edges.

    Args:
        passes: Each pass's U-Net widths, from half size down. All begin with the same width.
        context: Tell each pass how well each point is predicted from the others, with the prior and without it,
            so that it can learn how far to trust both; and whether sharp edges are wanted. At inference it
            also keeps distant things near their points.
    """

    default_weights = "refiner"

    def __init__(
        self, passes: Sequence[Sequence[int]] = ((32, 48, 64, 96, 128), (32, 48, 64)), context: bool = False
    ) -> None:
        super().__init__()
        first_widths, *later_widths = passes
        width = first_widths[0]
        self.passes = nn.ModuleList([FitPass(SCENE_CHANNELS, first_widths)])
        self.passes.extend(FitPass(width, widths) for widths in later_widths)
        self.finish = ConvexUpsampler(width)
        self.context = _context_encoder(width) if context else None
        self._asked_for_context = context
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor, sharp: Tensor | None = None) -> Completion:
        with torch.no_grad(), full_precision(sparse):
            problem = LocalProblem(image, prior, sparse)
            estimate, scatter = problem.baseline()
            features = scene_features(problem)
        hint = self._hint(problem, sharp)
        for fit_pass in self.passes:
            features, estimate, scatter = fit_pass(problem, features, estimate, scatter, hint)
        # In training the limit would hide the overshoot from the loss.
        return self.finish(problem, features, estimate, scatter, limit_far=hint is not None and not self.training)

    def reconcile(self, weights: Weights) -> Weights:
        """It has ``context`` if the weights do, or if its constructor was asked for it.

        In that case weights that lack the part get an untrained one, which changes nothing.
        """
        stored = any(name.startswith(CONTEXT_PREFIX) for name in weights)
        wanted = stored or self._asked_for_context
        head = self.finish.controls
        if wanted != (self.context is not None):
            self.context = _context_encoder(head.in_channels).to(head.weight.device) if wanted else None
            if type(self) is GuidedRefiner:  # a subclass may take other arguments
                self._arguments["context"] = wanted
                self.settings["context"] = wanted
        if wanted and not stored:
            return weights | _context_encoder(head.in_channels).state_dict(prefix=CONTEXT_PREFIX)
        return weights

    def _hint(self, problem: LocalProblem, sharp: Tensor | None) -> Tensor | None:
        """(B, width, 2h, 2w) features of the context, if it is used."""
        if self.context is None:
            return None
        with torch.no_grad(), full_precision(problem.points):
            errors = trust_features(problem)
            flag = torch.zeros_like(errors[:, :1])
            if sharp is not None:
                flag = flag + SHARP_FLAG * sharp.view(-1, 1, 1, 1)
            inputs = torch.cat([errors, flag], 1).contiguous(memory_format=torch.channels_last)
        return F.interpolate(self.context(inputs), scale_factor=2)


def _context_encoder(width: int) -> nn.Module:
    """Its output starts at 0, so that adding it to a trained network changes nothing at first."""
    first = nn.Conv2d(TRUST_CHANNELS + 1, width, 3, padding=1, padding_mode="replicate")
    last = nn.Conv2d(width, width, 1)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(first, nn.ReLU(), last).to(memory_format=torch.channels_last)
