"""The shipped layered model: a frozen monocular model, and a small head that puts glass before its depth."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.errors import InputError
from depthsuite.layered.base import LayeredNetwork
from depthsuite.layered.compact_head import CELLS, GlassHead
from depthsuite.layered.decoding import Components
from depthsuite.nn.dinov2 import EncoderSize
from depthsuite.nn.resizing import PATCH, network_size, resize, size_of
from depthsuite.priors.compact_network import CompactDepth
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.hardware import full_precision
from depthsuite.weights.sources import open_weights

GLASS_LAYERS = 3  # the components before the last, which is the opaque surface
TAPS = 3  # the head reads the backbone's last so many token maps; the first describes little but texture

# The head's output maps, in order, and the channels of each.
OUTPUTS = {"opaque": 1, "front": 1, "front_follows": 1, "between": 2, "scale": 4, "glass_logit": GLASS_LAYERS}
MAX_LOG_DEPTH = 9
MIN_SCALE = 0.01
SCALE_GAIN = 0.2
GLASS_LOGIT_SHIFT = -2  # most pixels are not glass
CERTAIN_LOGIT = 20.0  # its sigmoid is 1 in float32
LEAST_GAP = 0.015  # between the front and the opaque surface, in log depth
LEAST_SHARE = 0.01  # of the way to the opaque surface, so that no two layers tie


class CompactLayers(LayeredNetwork):
    """Predicts three glass surfaces, nearest first, and then the opaque surface behind them.

    The k-th weight, from 1, is the probability that a ray crosses k glass surfaces or more. Train it
    with ``OrderedLayersLoss``.

    Args:
        encoder: The DINOv2 size.
        encoder_weights: Its hub id or folder; None leaves it random, for tests.
        width: Channels of the head's tokens.
        blocks: The head's transformer blocks.
        token_dropout: The share of the backbone's channels that training drops.
        short_side: The photo's short side at inference.
        threshold: The probability above which a glass surface is reported. Training does not use it.
    """

    default_weights = "compact_layers"
    builds_empty = True
    size_multiple = PATCH

    def __init__(
        self,
        encoder: EncoderSize = "small",
        encoder_weights: str | None = "facebook/dinov2-small",
        width: int = 128,
        blocks: int = 3,
        token_dropout: float = 0.15,
        short_side: int = 294,
        threshold: float = 0.5,
    ) -> None:
        super().__init__()
        if not 0 < threshold < 1:
            raise InputError(f"threshold is {threshold}; expected a probability above 0 and below 1, such as 0.5.")
        self.short_side = short_side
        self.threshold = threshold
        self.prior = CompactDepth(encoder, encoder_weights, token_dropout=0).requires_grad_(False)
        self.dropout = nn.Dropout2d(token_dropout)
        self.head = GlassHead(TAPS * self.prior.backbone.layout.width, width, blocks, sum(OUTPUTS.values()))
        self.to(memory_format=torch.channels_last)

    def fetched_modules(self) -> list[str]:
        return [f"prior.{name}" for name in self.prior.fetched_modules()]

    def low_precision_modules(self) -> list[nn.Module]:
        return [self.prior.backbone, self.prior.reassemble, self.prior.fusion]

    def load_prior(self, source: str) -> None:
        """Take the frozen part from a ``CompactDepth``'s checkpoint, such as ``compact_prior``."""
        checkpoint = open_weights(source)
        checkpoint.network_class(CompactDepth)
        checkpoint.load_into(self.prior)

    def frozen_digest(self) -> str:
        """A hash of the weights that ``encode`` depends on."""
        return fingerprint(*(value.float().cpu().numpy() for value in self.prior.state_dict().values()))

    def encode(self, image: Tensor) -> list[Tensor]:
        """What training never changes, as one (B, C, h, w) map: tokens, then the prior's depth in each patch."""
        tokens, log_depth = self._run_prior(image)
        cells = F.pixel_unshuffle(_at_cells(log_depth), CELLS)
        return [torch.cat([tokens.float(), cells], 1)]

    def forward(self, image: Tensor, tokens: list[Tensor] | None = None) -> Components:
        """The (B, 4, 4h, 4w) components of a (B, 3, 14h, 14w) image in 0..255; ``tokens`` may come from ``encode``."""
        (encoded,) = tokens or self.encode(image)
        log_depth = F.pixel_shuffle(encoded[:, -(CELLS**2) :], CELLS)
        outputs = self._run_head(image, encoded[:, : -(CELLS**2)], log_depth)
        return _activate(outputs, log_depth, force_order=False)

    def components(self, image: Tensor) -> Components:
        """The inference path, to a photo of any size. Each weight is 0 or 1, as ``threshold`` decides."""
        small = resize(image, network_size(size_of(image), self.short_side), "bicubic")
        tokens, log_depth = self._run_prior(small)
        outputs = self._run_head(small, tokens, _at_cells(log_depth))
        # The head's outputs are corrections, so enlarging them first keeps the prior's finer edges.
        found = _activate(resize(outputs, size_of(small)), log_depth, force_order=True)
        found = found.map(lambda maps: resize(maps, size_of(image)))
        assert found.weight_logit is not None
        exists = found.weight_logit > math.log(self.threshold / (1 - self.threshold))
        return found._replace(weight_logit=torch.where(exists, CERTAIN_LOGIT, -CERTAIN_LOGIT))

    def _run_prior(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, C, h, w) tokens that the head reads, and (B, 1, H, W) log depth with a mean of 0."""
        tokens = self.prior.encode(image)
        log_depth = self.prior(image, tokens)
        return torch.cat(tokens[-TAPS:], 1), log_depth - log_depth.mean((2, 3), keepdim=True)

    def _run_head(self, image: Tensor, tokens: Tensor, log_depth: Tensor) -> Tensor:
        features = self.head(self.dropout(tokens), log_depth, image)
        with full_precision(image):
            return self.head.output(features.float()).permute(0, 3, 1, 2)


def _at_cells(values: Tensor) -> Tensor:
    """A map of the photo's size at that of the head's output."""
    height, width = size_of(values)
    return resize(values, (height // PATCH * CELLS, width // PATCH * CELLS))


def _activate(outputs: Tensor, prior_log_depth: Tensor, force_order: bool) -> Components:
    """Components from the head's (B, C, H, W) outputs.

    Args:
        force_order: Keep the front before the opaque surface. In training, that would cut off its gradient.
    """
    parts = outputs.split(list(OUTPUTS.values()), 1)
    raw = {name: part.contiguous() for name, part in zip(OUTPUTS, parts, strict=True)}
    opaque = prior_log_depth + raw["opaque"]
    # A bottle's front follows the depth around it, and a window's has nothing to do with the view through it.
    front = raw["front_follows"].sigmoid() * prior_log_depth + raw["front"]
    if force_order:
        front = torch.minimum(front, opaque - LEAST_GAP)
    second_share, third_share = (LEAST_SHARE + (1 - 2 * LEAST_SHARE) * raw["between"].sigmoid()).split(1, 1)
    second = torch.lerp(front, opaque, second_share)
    third = torch.lerp(second, opaque, third_share)
    log_depth = torch.cat([front, second, third, opaque], 1)

    # No surface is more probable than the one before it.
    first_logit, second_logit, third_logit = (raw["glass_logit"] + GLASS_LOGIT_SHIFT).split(1, 1)
    second_logit = first_logit - F.softplus(second_logit)
    third_logit = second_logit - F.softplus(third_logit)
    return Components(
        depth=log_depth.clamp(-MAX_LOG_DEPTH, MAX_LOG_DEPTH).exp(),
        scale=MIN_SCALE + SCALE_GAIN * F.softplus(raw["scale"]),
        weight_logit=torch.cat([first_logit, second_logit, third_logit, torch.full_like(opaque, CERTAIN_LOGIT)], 1),
    )
