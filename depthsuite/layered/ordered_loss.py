"""The loss of a network whose components have fixed roles, as those of ``CompactLayers`` do."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.errors import InputError
from depthsuite.layered.decoding import Components
from depthsuite.nn.criterion import Criterion
from depthsuite.nn.losses import gradient_matching, masked_mean
from depthsuite.nn.selection import zero_unless

GRADIENT_OFFSETS = (1, 4)
# Each image's glass counts alike, however small, down to this share of its pixels.
LEAST_GLASS_SHARE = 0.05


class OrderedLayersLoss(Criterion):
    """Components 0 to 2 are glass, nearest first, and the last is a pixel's last true layer.

    Each argument but the last weighs a term.

    Args:
        presence: On the cross-entropy of whether each glass surface exists.
        overlap: On one less the soft IoU of glass in each image, so that a small bottle counts beside a window.
        depth: On the absolute error of log depth, after one shift for all of an image's layers.
        gradient: On gradient matching of the front and the opaque surface.
        scale: On the Laplace likelihood of the errors, which trains the uncertainty alone.
        absent: On the distance from the opaque surface to the components that a pixel with glass has no use for.
            One that is reported by mistake then leaves the layers before it in their places.
        inner_recall: Missing a second or third glass surface costs this many times as much as inventing one.
    """

    def __init__(
        self,
        presence: float = 1.0,
        overlap: float = 0.5,
        depth: float = 2.0,
        gradient: float = 1.0,
        scale: float = 0.02,
        absent: float = 0.0,
        inner_recall: float = 1.0,
    ) -> None:
        super().__init__()
        self.weights = {
            "presence": presence,
            "overlap": overlap,
            "depth": depth,
            "gradient": gradient,
            "scale": scale,
            "absent": absent,
        }
        self.inner_recall = inner_recall

    def forward(self, components: Components, target: Tensor, batch: Batch | None = None) -> dict[str, Tensor]:
        """Each term and their ``total``, against (B, 4, H, W) depth, nearest first, with 0 where missing."""
        if components.weight_logit is None:
            raise InputError("OrderedLayersLoss needs a weight for each component. Use it with CompactLayers.")
        truth = _by_role(target)
        exists = truth > 0
        is_glass = exists[:, :-1].float()
        is_known = exists[:, -1:]
        glass_logit = components.weight_logit[:, :-1]
        recall = is_glass.new_tensor([1, self.inner_recall, self.inner_recall]).view(-1, 1, 1)
        cross_entropy = F.binary_cross_entropy_with_logits(glass_logit, is_glass, reduction="none", pos_weight=recall)

        opaque = torch.where(is_known, truth[:, -1:], 1)
        residual = components.depth.log() - torch.where(exists, truth, opaque).log()
        residual = residual - masked_mean(residual[:, -1:], is_known).view(-1, 1, 1, 1)
        error = residual.abs()
        likelihood = error.detach() / components.scale + (2 * components.scale).log()
        outer = slice(None, None, 3)  # the front and the opaque surface
        terms = {
            "presence": masked_mean(cross_entropy.sum(1, keepdim=True), is_known).mean(),
            "overlap": _overlap_loss(zero_unless(is_known, glass_logit[:, :1].sigmoid()), is_glass[:, :1]),
            "depth": _glass_and_opaque_means(error, exists),
            "gradient": gradient_matching(residual[:, outer], exists[:, outer], GRADIENT_OFFSETS).sum(),
            "scale": _glass_and_opaque_means(likelihood, exists),
            "absent": _mean_on_glass(error, ~exists & exists[:, :1]),
        }
        weighted = [self.weights[name] * term for name, term in terms.items()]
        return {**terms, "total": torch.stack(weighted).sum()}


def _by_role(layers: Tensor) -> Tensor:
    """(B, 4, H, W) layers, with each pixel's last one moved to the last place."""
    has_one_behind = layers[:, 1:] > 0
    return torch.cat([zero_unless(has_one_behind, layers[:, :-1]), layers.amax(1, keepdim=True)], 1)


def _glass_and_opaque_means(values: Tensor, exists: Tensor) -> Tensor:
    """The mean over all layers of the pixels with glass, plus the mean over all opaque surfaces."""
    return _mean_on_glass(values, exists & exists[:, :1]) + masked_mean(values[:, -1:], exists[:, -1:]).mean()


def _mean_on_glass(values: Tensor, mask: Tensor) -> Tensor:
    least_count = LEAST_GLASS_SHARE * values[0, 0].numel()
    return (zero_unless(mask, values).sum((1, 2, 3)) / mask.sum((1, 2, 3)).clamp_min(least_count)).mean()


def _overlap_loss(probability: Tensor, is_glass: Tensor) -> Tensor:
    """The mean over images of what a soft IoU falls short by. A floor on the union keeps it gentle without glass."""
    intersection = (probability * is_glass).sum((1, 2, 3))
    union = (probability + is_glass).sum((1, 2, 3)) - intersection
    return ((union - intersection) / (union + LEAST_GLASS_SHARE * is_glass[0].numel())).mean()
