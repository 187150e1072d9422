"""The compact monocular model: a small DPT head on frozen DINOv2."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.nn.dinov2 import Dinov2, EncoderSize
from depthsuite.nn.dpt import Fusion, Reassemble, ResidualUnit
from depthsuite.nn.resizing import imagenet_normalise, resize, size_of
from depthsuite.runtime.hardware import full_precision
from depthsuite.weights.network import Network

STAGE_WIDTHS = (32, 64, 160, 192)  # channels that the four token maps are projected to
DETAIL_WIDTH = 16  # channels after the pyramid, where the photo's edges are added


class CompactDepth(Network):
    """Predicts log depth up to a constant.

    Args:
        encoder: The DINOv2 size.
        encoder_weights: Its hub id or folder; None leaves it random, for tests.
        width: Channels of the fused pyramid.
        token_dropout: Share of token channels dropped in training, so that the head can't lean
            on the few that describe rendered scenes alone.
    """

    default_weights = "compact_prior"
    builds_empty = True

    def __init__(
        self,
        encoder: EncoderSize = "small",
        encoder_weights: str | None = "facebook/dinov2-small",
        width: int = 48,
        token_dropout: float = 0.15,
    ) -> None:
        super().__init__()
        self.frozen_encoder = encoder_weights
        self.backbone = Dinov2(encoder).requires_grad_(False)
        if encoder_weights:
            self.backbone.load_pretrained(encoder_weights)
        self.dropout = nn.Dropout2d(token_dropout)
        self.reassemble = Reassemble(self.backbone.layout.width, STAGE_WIDTHS, width)
        self.fusion = Fusion(width)
        self.narrow = nn.Conv2d(width, DETAIL_WIDTH, 1)
        # Tokens are 14 pixels wide; the photo says where inside one an edge lies.
        self.detail = nn.Sequential(
            nn.Conv2d(3, DETAIL_WIDTH, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(DETAIL_WIDTH, DETAIL_WIDTH, 3, padding=1),
        )
        self.sharpen = nn.Sequential(ResidualUnit(DETAIL_WIDTH), ResidualUnit(DETAIL_WIDTH))
        self.log_depth = nn.Conv2d(DETAIL_WIDTH, 1, 1, bias=False)
        self.to(memory_format=torch.channels_last)

    def fetched_modules(self) -> list[str]:
        return ["backbone"] if self.frozen_encoder else []

    def encode(self, image: Tensor) -> list[Tensor]:
        """Token maps of a (B, 3, 14h, 14w) image in 0..255."""
        return self.backbone(imagenet_normalise(image))

    def forward(self, image: Tensor, tokens: list[Tensor] | None = None) -> Tensor:
        """Float32 (B, 1, H, W) relative log depth; ``tokens`` may come from an earlier ``encode``."""
        tokens = tokens or self.encode(image)
        maps = [self.dropout(grid) for grid in tokens]
        fused = self.narrow(self.fusion(self.reassemble(maps)))
        height, width = size_of(fused)
        # ``detail`` halves the photo, which then meets the fused map at twice that map's size.
        photo = imagenet_normalise(resize(image, (4 * height, 4 * width)))
        detail = self.detail(photo)
        features = self.sharpen(detail + F.interpolate(fused, scale_factor=2, mode="bilinear"))
        with full_precision(image):
            return resize(self.log_depth(features.float()), size_of(image))
