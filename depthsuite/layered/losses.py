"""SeeGroup's losses. Likelihoods are taken in log space, and missing layers are masked out."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.errors import InputError
from depthsuite.layered.decoding import ROUNDING_WEIGHT, Components, decode, sort_layers
from depthsuite.nn.criterion import Criterion
from depthsuite.nn.losses import gradient_matching, masked_mean, masked_median
from depthsuite.nn.selection import zero_unless

TRAINING_PRESENCE = 0.5  # gradient matching leaves out the components that are less present
MISSING_LAYER_COST = 1e9  # so high that no component is matched with a layer that does not exist
EPSILON = 1e-6  # keeps a divisor above 0


def normalise(depth: Tensor, valid: Tensor | None = None) -> Tensor:
    """(depth - median) / mean absolute deviation, both taken where ``valid`` in each (4, H, W) image."""
    valid = torch.ones_like(depth, dtype=torch.bool) if valid is None else valid
    centred = depth - masked_median(depth, valid)
    deviation = masked_mean(centred.abs(), valid).view(-1, 1, 1, 1)
    return centred / (deviation + EPSILON)


class LayeredLoss(Criterion):
    """A weighted sum of terms; a weight of 0 turns one off.

    Args:
        intensity: The weight of the term that asks for every true layer to be explained by some component.
        coverage: The weight of the term that asks for every component to explain some true layer. The
            counted model has no such term: the integral in its likelihood does that job.
        gradient: The weight of gradient matching between the sorted components and the true layers.
        layer_weights: The weight of each layer within gradient matching, nearest first.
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
        if components.counted:
            terms = _counted_terms(components, target, self.layer_weights)
        else:
            terms = self._paper_terms(components, target)
        weights = {"intensity": self.intensity, "coverage": self.coverage, "gradient": self.gradient}
        weighted = [weights[name] * term for name, term in terms.items()]
        return {**terms, "total": torch.stack(weighted).sum()}

    def _paper_terms(self, components: Components, target: Tensor) -> dict[str, Tensor]:
        assert components.presence is not None
        # As infinity, missing layers sort behind the others. NaN counts as missing too.
        (target,) = sort_layers(target.masked_fill(~(target > 0), torch.inf))
        valid = target < torch.inf
        target = normalise(target.masked_fill(~valid, 0), valid)
        depth = normalise(components.depth)
        scale = components.scale

        best_component, best_layer = self._best_matches(target, valid, depth, scale)
        if self.mixture == "weighted":
            layer_cost = self._mixture_cost(target, depth, components)
        elif self.mixture == "sorted":
            layer_cost = self._cost(target, depth, scale)
        else:
            layer_cost = self._cost(target, depth.gather(1, best_component), scale.gather(1, best_component))
        has_a_layer = valid[:, :1]
        component_cost = zero_unless(has_a_layer, self._cost(target.gather(1, best_layer), depth, scale))
        layer_count = valid.sum().clamp_min(1)
        intensity = zero_unless(valid, layer_cost).sum() / layer_count
        coverage = component_cost.sum() / (depth.shape[1] * layer_count)

        # An L1 loss never trains the scale, which then says nothing about presence.
        present = (components.presence > TRAINING_PRESENCE) | (self.distance == "l1")
        sorted_key, sorted_depth = sort_layers(depth.detach().masked_fill(~present, torch.inf), depth)
        in_both = valid & (sorted_key < torch.inf)
        gradient = _match_gradients(sorted_depth - target, in_both, self.layer_weights)
        return {"intensity": intensity, "coverage": coverage, "gradient": gradient}

    @torch.no_grad()
    def _best_matches(self, target: Tensor, valid: Tensor, depth: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 4, H, W) indices: of each true layer's best component, and of each component's best true layer.

        Only those pairs carry a gradient, so the search through all pairs needs none.
        """
        by_layer = [self._cost(layer, depth, scale) for layer in target.split(1, 1)]
        costs = torch.stack(by_layer, 1)  # (B, true layer, component, H, W)
        best_component = costs.min(2).indices
        costs += torch.where(valid, 0.0, MISSING_LAYER_COST)[:, :, None]
        best_layer = costs.min(1).indices
        return best_component, best_layer

    def _cost(self, target: Tensor, depth: Tensor, scale: Tensor) -> Tensor:
        """The negative log-likelihood of ``target`` under a Laplace component, or the absolute error."""
        error = (target - depth).abs()
        if self.distance == "laplace":
            return error / scale + (2 * scale).log()
        return error

    def _mixture_cost(self, target: Tensor, depth: Tensor, components: Components) -> Tensor:
        """The (B, 4, H, W) negative log-likelihood of each true layer under the weighted mixture."""
        if components.weight_logit is None:
            raise InputError("The weighted mixture needs weights. Set --model.network.outputs weighted.")
        # The axes are (B, true layer, component, H, W).
        costs = self._cost(target[:, :, None], depth[:, None], components.scale[:, None])
        log_weight = components.weight_logit.log_softmax(1)[:, None]
        return -(log_weight - costs).logsumexp(2)


def _match_gradients(residual: Tensor, valid: Tensor, layer_weights: Sequence[float]) -> Tensor:
    by_layer = gradient_matching(residual, valid)
    return torch.stack([weight * by_layer[layer] for layer, weight in enumerate(layer_weights)]).sum()


def _counted_terms(components: Components, target: Tensor, layer_weights: Sequence[float]) -> dict[str, Tensor]:
    """The whole Poisson likelihood in log depth: -sum ln(intensity at each layer) + its integral."""
    assert components.weight_logit is not None
    valid = target > 0
    has_a_layer = valid.any(1, keepdim=True)
    weight = components.weight_logit.sigmoid()
    log_target = torch.where(valid, target, 1).log()
    log_depth = components.depth.log()

    # Depth is relative, so each image is shifted until its weighted mean log depth is the truth's.
    mass = zero_unless(has_a_layer, weight.detach())
    predicted_mean = (log_depth * mass).sum((1, 2, 3)) / mass.sum((1, 2, 3)).clamp_min(EPSILON)
    shift = masked_mean(log_target, valid) - predicted_mean
    aligned = log_depth + shift.view(-1, 1, 1, 1)

    log_peak = F.logsigmoid(components.weight_logit) - (2 * components.scale).log()
    # The axes are (B, true layer, component, H, W).
    distance = (log_target[:, :, None] - aligned[:, None]).abs() / components.scale[:, None]
    log_intensity = (log_peak[:, None] - distance).logsumexp(2)
    integral = zero_unless(has_a_layer, weight).sum()
    intensity = (integral - zero_unless(valid, log_intensity).sum()) / valid.sum().clamp_min(1)

    layers = decode(components, least_weight=ROUNDING_WEIGHT).depth
    found = layers > 0
    residual = torch.where(found, layers, 1).log() - log_target
    return {"intensity": intensity, "gradient": _match_gradients(residual, valid & found, layer_weights)}
