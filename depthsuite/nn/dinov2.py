"""DINOv2 from timm, tapped at four depths, with the original position embedding."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import torch
import torch.nn.functional as F
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from depthsuite.nn.attention import attend
from depthsuite.nn.resizing import PATCH
from depthsuite.weights.checkpoints import read_tensors
from depthsuite.weights.hub import model_file
from depthsuite.weights.tensors import Weights, load_exactly, rename

POSITION_GRID = 37
EncoderSize = Literal["tiny", "small", "base", "large"]


@dataclass(frozen=True)
class Layout:
    """An encoder's shape, and the DPT widths that Depth Anything V2 pairs with it."""

    width: int
    heads: int
    taps: tuple[int, ...]
    stage_widths: tuple[int, ...]
    shared_width: int


LAYOUTS: dict[EncoderSize, Layout] = {
    "tiny": Layout(32, 2, (0, 1, 2, 3), (8, 16, 32, 32), 16),  # for tests; no pretrained weights
    "small": Layout(384, 6, (2, 5, 8, 11), (48, 96, 192, 384), 64),
    "base": Layout(768, 12, (2, 5, 8, 11), (96, 192, 384, 768), 128),
    "large": Layout(1024, 16, (4, 11, 17, 23), (256, 512, 1024, 1024), 256),
}

# The names in transformers' files, and the original ones, which timm keeps.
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
        self.layout, self.recompute = LAYOUTS[size], recompute
        vit = VisionTransformer(
            img_size=PATCH * POSITION_GRID,
            patch_size=PATCH,
            embed_dim=self.layout.width,
            depth=self.layout.taps[-1] + 1,
            num_heads=self.layout.heads,
            init_values=1.0,
            num_classes=0,
            weight_init="skip",
        )
        assert vit.cls_token is not None and vit.pos_embed is not None
        self.cls_token, self.pos_embed = vit.cls_token, vit.pos_embed
        self.patch_embed = nn.ModuleDict({"proj": vit.patch_embed.proj})
        self.blocks, self.norm = vit.blocks, vit.norm
        for block in self.blocks:
            block.attn = _SelfAttention(block.attn)
        for embedding in (self.cls_token, self.pos_embed):
            nn.init.normal_(embedding, std=0.02)

    def load_pretrained(self, source: str) -> None:
        """Load DINOv2 from a hub id, a folder or a file, in transformers' or the original names."""
        path = model_file(source, "model.safetensors", "DINOv2 is needed once, then it is cached.")
        load_exactly(self, original_names(read_tensors(path)), path)

    def forward(self, image: Tensor) -> list[Tensor]:
        patches = self.patch_embed["proj"](image)
        rows, columns = patches.shape[-2:]
        tokens = torch.cat([self.cls_token.expand(len(image), -1, -1), patches.flatten(2).mT], 1)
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
        if rows == columns == POSITION_GRID:
            return self.pos_embed
        grid = self.pos_embed[:, 1:].unflatten(1, (POSITION_GRID, -1)).permute(0, 3, 1, 2)
        # Released weights were trained with these factors; resizing to a size samples elsewhere.
        factors = (rows + 0.1) / POSITION_GRID, (columns + 0.1) / POSITION_GRID
        grid = F.interpolate(grid, scale_factor=factors, mode="bicubic")
        return torch.cat([self.pos_embed[:, :1], grid.flatten(2).mT], 1)


class _SelfAttention(nn.Module):
    """timm's attention block, under the same names, through ``attend``."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.qkv, self.proj, self.heads, self.scale = stock.qkv, stock.proj, stock.num_heads, stock.scale

    def forward(self, tokens: Tensor, **_: Any) -> Tensor:
        query, key, value = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.proj(attend(query, key, value, self.scale).transpose(1, 2).flatten(2))


def original_names(weights: Weights) -> Weights:
    """A DINOv2 state dict under the original names, less the token only pretraining uses."""
    weights = rename(weights, _FROM_TRANSFORMERS)
    weights.pop("mask_token", None)
    for name in list(weights):
        if match := re.fullmatch(r"(.*)\.attention\.attention\.query\.(\w+)", name):
            parts = [weights.pop(name.replace("query", part)) for part in ("query", "key", "value")]
            weights[f"{match[1]}.attn.qkv.{match[2]}"] = torch.cat(parts)
    return weights
