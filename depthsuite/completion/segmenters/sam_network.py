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

_CHANNEL_MULTIPLE = 8  # fused attention kernels on a GPU need it
_MODEL_OF_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}
# Patterns in transformers' names of the tensors, and their official replacements. They apply in this order.
_FROM_TRANSFORMERS = [
    # The image encoder.
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    # The prompt encoder.
    (r"\.mask_embed\.conv1", ".mask_downscaling.0"),
    (r"\.mask_embed\.layer_norm1", ".mask_downscaling.1"),
    (r"\.mask_embed\.conv2", ".mask_downscaling.3"),
    (r"\.mask_embed\.layer_norm2", ".mask_downscaling.4"),
    (r"\.mask_embed\.conv3", ".mask_downscaling.6"),
    (r"\.point_embed\.", ".point_embeddings."),
    (
        r"^(shared_image_embedding|prompt_encoder\.shared_embedding)\..*",
        "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    ),
    # The mask decoder. transformers numbers only the middle layer of its three-layer perceptrons.
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"(hypernetworks_mlps\.\d|iou_prediction_head)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
    # Every norm that is left.
    (r"layer_norm", "norm"),
]


def load_sam(path: Path) -> Any:
    """The stock ``Sam`` module, from an official .pth or from transformers' safetensors."""
    tensors = read_tensors(path)
    if "vision_encoder.pos_embed" in tensors:
        tensors = rename(tensors, _FROM_TRANSFORMERS)
    positions = tensors.get("image_encoder.pos_embed")
    if positions is None or positions.shape[-1] not in _MODEL_OF_WIDTH:
        raise InputError(f"{path} is not a SAM checkpoint. Give ViT-B, L or H weights.")
    model = sam_model_registry[_MODEL_OF_WIDTH[positions.shape[-1]]]()
    load_exactly(model, tensors, path)
    return model.eval().requires_grad_(False)


class RelativeAttention(nn.Module):
    """A stock attention block, without its map of position biases between all pairs of tokens.

    The bias is part of the dot product instead. A query gets extra channels that hold its bias towards each
    row and each column, and a key gets one-hot channels for the row and the column that it is in.
    """

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.stock = stock

    def forward(self, tokens: Tensor) -> Tensor:
        """Attend among (B, rows, columns, C) tokens; the result has the same shape."""
        stock = self.stock
        rows, columns = tokens.shape[1:3]
        # Each is (B, heads, rows, columns, C / heads).
        query, key, value = stock.qkv(tokens).unflatten(3, (3, stock.num_heads, -1)).permute(3, 0, 4, 1, 2, 5)
        row_bias = torch.einsum("bhyxc,ykc->bhyxk", query, get_rel_pos(rows, rows, stock.rel_pos_h))
        column_bias = torch.einsum("bhyxc,xkc->bhyxk", query, get_rel_pos(columns, columns, stock.rel_pos_w))

        row_of, column_of = torch.meshgrid(
            torch.arange(rows, device=key.device), torch.arange(columns, device=key.device), indexing="ij"
        )
        one_hot = torch.cat([F.one_hot(row_of, rows), F.one_hot(column_of, columns)], -1).to(key)
        padding = key.new_zeros(*key.shape[:-1], -(rows + columns) % _CHANNEL_MULTIPLE)
        query = torch.cat([query * stock.scale, row_bias, column_bias, padding], -1)
        key = torch.cat([key, one_hot.expand(*key.shape[:-1], -1), padding], -1)
        attended = attend(query.flatten(2, 3), key.flatten(2, 3), value.flatten(2, 3), scale=1)
        return stock.proj(attended.transpose(1, 2).reshape(tokens.shape))
