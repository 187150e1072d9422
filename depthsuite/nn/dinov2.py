"""DINOv2, tapped at four depths, with the original position embedding."""

import re
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from depthsuite.nn.resizing import PATCH
from depthsuite.nn.transformer import NORM_EPSILON, Block
from depthsuite.weights.checkpoints import read_tensors
from depthsuite.weights.hub import model_file
from depthsuite.weights.tensors import Weights, load_exactly, rename

POSITION_GRID = 37  # patches along a side of the stored position embedding
POSITION_OFFSET = 0.1  # patches that DINOv2 adds to each side when it resizes that embedding
EMBEDDING_INIT_STD = 0.02
EncoderSize = Literal["tiny", "small", "base", "large"]


@dataclass(frozen=True)
class Layout:
    """An encoder's shape, and the DPT widths that Depth Anything V2 pairs with it.

    Attributes:
        width: Channels of a token.
        heads: Attention heads in a block.
        taps: The blocks, counted from 0, whose outputs the decoder reads.
        stage_widths: Channels that the decoder projects each of those outputs to.
        shared_width: Channels of every level of the decoder's pyramid.
    """

    width: int
    heads: int
    taps: tuple[int, ...]
    stage_widths: tuple[int, ...]
    shared_width: int


LAYOUTS: dict[EncoderSize, Layout] = {
    # For tests: it has no pretrained weights.
    "tiny": Layout(width=32, heads=2, taps=(0, 1, 2, 3), stage_widths=(8, 16, 32, 32), shared_width=16),
    "small": Layout(width=384, heads=6, taps=(2, 5, 8, 11), stage_widths=(48, 96, 192, 384), shared_width=64),
    "base": Layout(width=768, heads=12, taps=(2, 5, 8, 11), stage_widths=(96, 192, 384, 768), shared_width=128),
    "large": Layout(width=1024, heads=16, taps=(4, 11, 17, 23), stage_widths=(256, 512, 1024, 1024), shared_width=256),
}

# The names in transformers' files, and the original ones.
_FROM_TRANSFORMERS = [
    (r"embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"embeddings\.position_embeddings", "pos_embed"),
    (r"embeddings\.", ""),
    (r"encoder\.layer", "blocks"),
    (r"attention\.output\.dense", "attn.proj"),
    (r"layer_scale(\d)\.lambda1", r"ls\1.gamma"),
    (r"^layernorm", "norm"),
]


class Dinov2(nn.Module):
    """Maps a normalised (B, 3, 14h, 14w) image to four (B, C, h, w) maps of patch tokens."""

    def __init__(self, size: EncoderSize = "small", recompute: bool = False) -> None:
        """``recompute`` trades a second forward pass in training for the blocks' activations."""
        super().__init__()
        self.layout = LAYOUTS[size]
        self.recompute = recompute
        width = self.layout.width
        self.cls_token = nn.Parameter(torch.empty(1, 1, width))
        self.pos_embed = nn.Parameter(torch.empty(1, 1 + POSITION_GRID**2, width))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, width, PATCH, stride=PATCH)})
        self.blocks = nn.ModuleList(Block(width, self.layout.heads) for _ in range(self.layout.taps[-1] + 1))
        self.norm = nn.LayerNorm(width, NORM_EPSILON)
        for embedding in (self.cls_token, self.pos_embed):
            if not embedding.is_meta:  # where it would only import PyTorch's compiler, which takes seconds
                nn.init.normal_(embedding, std=EMBEDDING_INIT_STD)

    def load_pretrained(self, source: str) -> None:
        """Load DINOv2 from a hub id, a folder or a file, in transformers' or the original names."""
        path = model_file(source, "model.safetensors", "DINOv2 is needed once, then it is cached.")
        load_exactly(self, original_names(read_tensors(path)), path)

    def forward(self, image: Tensor) -> list[Tensor]:
        patches = self.patch_embed["proj"](image)
        rows, columns = patches.shape[-2:]
        class_tokens = self.cls_token.expand(len(image), -1, -1)
        tokens = torch.cat([class_tokens, patches.flatten(2).mT], 1)
        tokens = tokens + self._positions(rows, columns)
        maps = []
        for index, block in enumerate(self.blocks):
            if self.recompute and torch.is_grad_enabled():
                tokens = checkpoint(block, tokens, use_reentrant=False)
            else:
                tokens = block(tokens)
            if index in self.layout.taps:
                grid = self.norm(tokens[:, 1:]).unflatten(1, (rows, columns))
                maps.append(grid.permute(0, 3, 1, 2))
        return maps

    def _positions(self, rows: int, columns: int) -> Tensor:
        """The (1, 1 + rows * columns, C) position embedding, the class token's first."""
        if rows == columns == POSITION_GRID:
            return self.pos_embed
        grid = self.pos_embed[:, 1:].unflatten(1, (POSITION_GRID, -1)).permute(0, 3, 1, 2)
        # Released weights were trained with these factors; resizing to a size samples elsewhere.
        factors = (rows + POSITION_OFFSET) / POSITION_GRID, (columns + POSITION_OFFSET) / POSITION_GRID
        grid = F.interpolate(grid, scale_factor=factors, mode="bicubic")
        return torch.cat([self.pos_embed[:, :1], grid.flatten(2).mT], 1)


def original_names(weights: Weights) -> Weights:
    """A DINOv2 state dict under the original names, without the mask token, which only pretraining uses."""
    weights = rename(weights, _FROM_TRANSFORMERS)
    weights.pop("mask_token", None)
    # transformers stores three projections where the original has one.
    for name in list(weights):
        if match := re.fullmatch(r"(.*)\.attention\.attention\.query\.(\w+)", name):
            block, weight_or_bias = match.groups()
            parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
            weights[f"{block}.attn.qkv.{weight_or_bias}"] = torch.cat(parts)
    return weights
