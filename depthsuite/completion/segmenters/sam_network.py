"""Segment Anything's network: its weights, and a faster attention for its image encoder."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from segment_anything import sam_model_registry
from segment_anything.modeling.image_encoder import get_rel_pos
from torch import Tensor, nn

from depthsuite.errors import InputError
from depthsuite.nn.attention import attend
from depthsuite.weights.checkpoints import read_tensors
from depthsuite.weights.tensors import load_exactly, rename

_SIZES = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}
_FROM_TRANSFORMERS = [
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    *((rf"neck\.{name}", f"neck.{i}") for i, name in enumerate(("conv1", "layer_norm1", "conv2", "layer_norm2"))),
    *(
        (rf"\.mask_embed\.{name}", f".mask_downscaling.{i}")
        for i, name in ((0, "conv1"), (1, "layer_norm1"), (3, "conv2"), (4, "layer_norm2"), (6, "conv3"))
    ),
    *((f"upscale_{name}", f"output_upscaling.{i}") for i, name in ((0, "conv1"), (1, "layer_norm"), (3, "conv2"))),
    (r"layer_norm", "norm"),
    (r"\.point_embed\.", ".point_embeddings."),
    (
        r"^(shared_image_embedding|prompt_encoder\.shared_embedding)\..*",
        "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    ),
]
_PERCEPTRONS = [
    (r"(hypernetworks_mlps\.\d|iou_prediction_head)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
]


def load_sam(path: Path) -> Any:
    """The stock ``Sam`` module, from an official .pth or from transformers' safetensors."""
    tensors = read_tensors(path)
    if "vision_encoder.pos_embed" in tensors:
        tensors = rename(tensors, _FROM_TRANSFORMERS + _PERCEPTRONS)
    positions = tensors.get("image_encoder.pos_embed")
    if positions is None or positions.shape[-1] not in _SIZES:
        raise InputError(f"{path} is not a SAM checkpoint. Give ViT-B, L or H weights.")
    model = sam_model_registry[_SIZES[positions.shape[-1]]]()
    load_exactly(model, tensors, path)
    return model.eval().requires_grad_(False)


class RelativeAttention(nn.Module):
    """A stock attention block, without its map of position biases between all pairs of tokens.

    The bias rides in extra channels: a query carries one for each row and column, and a key marks
    the row and column that it is in.
    """

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.stock = stock

    def forward(self, tokens: Tensor) -> Tensor:
        stock, (rows, columns) = self.stock, tokens.shape[1:3]
        query, key, value = stock.qkv(tokens).unflatten(3, (3, stock.num_heads, -1)).permute(3, 0, 4, 1, 2, 5)
        by_row = torch.einsum("bhyxc,ykc->bhyxk", query, get_rel_pos(rows, rows, stock.rel_pos_h))
        by_column = torch.einsum("bhyxc,xkc->bhyxk", query, get_rel_pos(columns, columns, stock.rel_pos_w))
        places = torch.meshgrid(*(torch.arange(n, device=key.device) for n in (rows, columns)), indexing="ij")
        marks = torch.cat([F.one_hot(places[0], rows), F.one_hot(places[1], columns)], -1).to(key)
        spare = key.new_zeros(*key.shape[:-1], -(rows + columns) % 8)  # fused GPU kernels want multiples of 8
        query = torch.cat([query * stock.scale, by_row, by_column, spare], -1)
        key = torch.cat([key, marks.expand(*key.shape[:-1], -1), spare], -1)
        blended = attend(query.flatten(2, 3), key.flatten(2, 3), value.flatten(2, 3), scale=1)
        return stock.proj(blended.transpose(1, 2).reshape(tokens.shape))
