"""The trained part of ``CompactLayers``."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.nn.resizing import imagenet_normalise, resize, size_of

CELLS = 4  # output pixels along a side of a patch
CELL_WIDTH = 32  # channels of each
DETAIL_WIDTH = 4  # red, green, blue and log depth
HEADS = 2
MLP_RATIO = 3
KEY_STRIDE = 2  # attention reads tokens averaged in blocks this wide, at a quarter of the cost


class GlassHead(nn.Module):
    """Attention over the tokens, since a pane shows only at its frame, and then convolutions for its outline.

    Args:
        token_width: Channels of the tokens that it is given.
        width: Channels of its own tokens.
        blocks: Transformer blocks.
        maps: Channels of ``output``, the last layer, which the caller applies in float32.
    """

    def __init__(self, token_width: int, width: int, blocks: int, maps: int) -> None:
        super().__init__()
        self.embed_tokens = nn.Linear(token_width, width)
        self.embed_depth = nn.Linear(CELLS**2, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)))
        self.norm = nn.LayerNorm(width)
        self.to_cells = nn.Linear(width, CELLS**2 * CELL_WIDTH)
        # Tokens are 14 pixels wide; the photo and the depth say where inside one an edge lies.
        self.detail = nn.Conv2d(DETAIL_WIDTH, CELL_WIDTH, 3, padding=1)
        self.sharpen = nn.Conv2d(CELL_WIDTH, CELL_WIDTH, 3, padding=1)
        self.output = nn.Linear(CELL_WIDTH, maps)
        nn.init.zeros_(self.output.weight)  # training starts from the prior's depth

    def forward(self, tokens: Tensor, log_depth: Tensor, image: Tensor) -> Tensor:
        """(B, 4h, 4w, CELL_WIDTH) features of (B, C, h, w) tokens, (B, 1, 4h, 4w) log depth and the photo."""
        patch_depths = F.pixel_unshuffle(log_depth, CELLS)
        grid = self.embed_tokens(tokens.permute(0, 2, 3, 1)) + self.embed_depth(patch_depths.permute(0, 2, 3, 1))
        cells = self.to_cells(self.norm(self.blocks(grid)))  # (B, h, w, CELLS * CELLS * CELL_WIDTH)
        height, width = size_of(log_depth)
        by_row = cells.unflatten(3, (CELLS, -1)).transpose(2, 3)  # (B, h, CELLS, w, CELLS * CELL_WIDTH)
        features = by_row.reshape(-1, height, width, CELL_WIDTH).permute(0, 3, 1, 2)
        photo = imagenet_normalise(resize(image, (height, width)))
        detail = torch.cat([photo, log_depth], 1).contiguous(memory_format=torch.channels_last)
        features = features + self.sharpen((features + self.detail(detail)).relu()).relu()
        return features.permute(0, 2, 3, 1)


class _Block(nn.Module):
    """A transformer block on a (B, h, w, C) grid. A depthwise convolution stands in for position embeddings."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_and_value = nn.Linear(width, 2 * width)
        self.project = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, MLP_RATIO * width), nn.ReLU(), nn.Linear(MLP_RATIO * width, width)
        )

    def forward(self, grid: Tensor) -> Tensor:
        grid = grid + self.local(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        grid = grid + self._attend(self.attention_norm(grid))
        return grid + self.mlp(grid)

    def _attend(self, grid: Tensor) -> Tensor:
        pooled = F.avg_pool2d(grid.permute(0, 3, 1, 2), KEY_STRIDE, ceil_mode=True).permute(0, 2, 3, 1)
        query = _split_heads(self.query(grid))
        key, value = (_split_heads(half) for half in torch.chunk(self.key_and_value(pooled), 2, dim=3))
        # With so few keys, this trains several times as fast on a CPU as PyTorch's fused kernel.
        weights = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1)
        attended = weights @ value
        return self.project(attended.transpose(1, 2).reshape(grid.shape))


def _split_heads(grid: Tensor) -> Tensor:
    """(B, h, w, C) as (B, HEADS, h * w, C / HEADS)."""
    return grid.flatten(1, 2).unflatten(2, (HEADS, -1)).transpose(1, 2)
