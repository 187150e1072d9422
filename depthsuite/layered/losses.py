"""SeeGroup's losses, in log space, with absent entries left out instead of marked."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.errors import InputError
from depthsuite.layered.decoding import Components, decode, sort_layers
from depthsuite.nn.criterion import Criterion
from depthsuite.nn.losses import gradient_matching, masked_mean, masked_median

TRAINING_PRESENCE = 0.5


def normalise(depth: Tensor, valid: Tensor | None = None) -> Tensor:
    """Each image less its median, over its mean absolute deviation, both taken where ``valid``."""
    valid = torch.ones_like(depth, dtype=torch.bool) if valid is None else valid
    centred = depth - masked_median(depth, valid)
    return centred / (masked_mean(centred.abs(), valid).view(-1, 1, 1, 1) + 1e-6)


class LayeredLoss(Criterion):
    """A weighted sum of terms; a weight of 0 turns one off.

    Args:
        intensity: On every true layer being explained by some component.
        coverage: On every component explaining some true layer. The counted model has none: the
            integral in its likelihood does that job.
        gradient: On the sorted layers' gradients matching.
        layer_weights: Of each layer's gradient matching, nearest first.
        mixture: How components form the intensity: their maximum, their weighted sum, or the
            k-th component for the k-th layer.
        distance: ``l1`` replaces the Laplace likelihood with the absolute error.
    """

    # Gradient matching grows as a model finds more layers, so the total would pick the wrong checkpoint.
    validation_term = "intensity"

    def __init__(
        self,
        intensity: float = 0.9,
        coverage: float = 0.1,
        gradient: float = 1.0,
        layer_weights: tuple[float, float, float, float] = (1.2, 1.0, 1.0, 1.0),
        mixture: Literal["max", "weighted", "sorted"] = "max",
        distance: Literal["laplace", "l1"] = "laplace",
    ) -> None:
        super().__init__()
        self.intensity = intensity
        self.coverage = coverage
        self.gradient = gradient
        self.layer_weights = layer_weights
        self.mixture = mixture
        self.distance = distance

    def forward(self, components: Components, target: Tensor, batch: Batch | None = None) -> dict[str, Tensor]:
        """Each term and their ``total``, against (B, 4, H, W) depth with 0 where missing."""
        terms = (
            _counted_terms(components, target, self.layer_weights)
            if components.counted
            else self._terms(components, target)
        )
        return {**terms, "total": torch.stack([getattr(self, name) * term for name, term in terms.items()]).sum()}

    def _terms(self, components: Components, target: Tensor) -> dict[str, Tensor]:
        assert components.presence is not None
        (target,) = sort_layers(target.masked_fill(~(target > 0), torch.inf))
        valid = target < torch.inf
        target = normalise(target.masked_fill(~valid, 0), valid)
        depth, scale, count = (normalise(components.depth), components.scale, valid.sum().clamp_min(1))

        # All (true layer, component) pairs are compared without gradients; only the winners carry any.
        with torch.no_grad():
            pairs = torch.stack([self._cost(layer, depth, scale) for layer in target.split(1, 1)], 1)
            nearest = pairs.min(2).indices
            covered = pairs.add_(1e9 * ~valid[:, :, None]).min(1).indices
        if self.mixture == "weighted":
            explained = self._mix(target, depth, components)
        elif self.mixture == "sorted":
            explained = self._cost(target, depth, scale)
        else:
            explained = self._cost(target, depth.gather(1, nearest), scale.gather(1, nearest))
        uncovered = self._cost(target.gather(1, covered), depth, scale) * valid[:, :1]
        terms = {
            "intensity": (explained * valid).sum() / count,
            "coverage": uncovered.sum() / (depth.shape[1] * count),
        }
        # An L1 loss never trains the scale, which then says nothing about presence.
        present = (components.presence > TRAINING_PRESENCE) | (self.distance == "l1")
        key, depth = sort_layers(depth.detach().masked_fill(~present, torch.inf), depth)
        return {**terms, "gradient": _match_gradients(depth - target, valid & (key < torch.inf), self.layer_weights)}

    def _cost(self, target: Tensor, depth: Tensor, scale: Tensor) -> Tensor:
        error = (target - depth).abs()
        return error / scale + (2 * scale).log() if self.distance == "laplace" else error

    def _mix(self, target: Tensor, depth: Tensor, components: Components) -> Tensor:
        if components.weight_logit is None:
            raise InputError("The weighted mixture needs weights. Set --model.network.outputs weighted.")
        cost = self._cost(target[:, :, None], depth[:, None], components.scale[:, None])
        return -(components.weight_logit.log_softmax(1)[:, None] - cost).logsumexp(2)


def _match_gradients(residual: Tensor, valid: Tensor, layer_weights: Sequence[float]) -> Tensor:
    by_layer = gradient_matching(residual, valid)
    return torch.stack([weight * by_layer[layer] for layer, weight in enumerate(layer_weights)]).sum()


def _counted_terms(components: Components, target: Tensor, layer_weights: Sequence[float]) -> dict[str, Tensor]:
    """The whole Poisson likelihood in log depth: -sum ln(intensity at each layer) + its integral."""
    assert components.weight_logit is not None
    valid, weight = target > 0, components.weight_logit.sigmoid()
    seen = valid.any(1, keepdim=True)
    target, log_depth = torch.where(valid, target, 1).log(), components.depth.log()
    mass = weight.detach() * seen
    mean = (log_depth * mass).sum((1, 2, 3)) / mass.sum((1, 2, 3)).clamp_min(1e-6)
    aligned = log_depth + (masked_mean(target, valid) - mean).view(-1, 1, 1, 1)

    peak = F.logsigmoid(components.weight_logit) - (2 * components.scale).log()
    log_intensity = (
        peak[:, None] - (target[:, :, None] - aligned[:, None]).abs() / components.scale[:, None]
    ).logsumexp(2)
    likelihood = ((weight * seen).sum() - (log_intensity * valid).sum()) / valid.sum().clamp_min(1)
    layers = decode(components, least_weight=0.5).depth
    residual = torch.where(layers > 0, layers, 1).log() - target
    return {"intensity": likelihood, "gradient": _match_gradients(residual, valid & (layers > 0), layer_weights)}
