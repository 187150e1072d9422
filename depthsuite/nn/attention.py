"""Attention for every transformer here, by the fastest route that the device has."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

_SCORES_AT_ONCE = 2**20  # few enough to stay in a CPU's cache


def attend(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """softmax(scale * query @ key^T) @ value, on (B, heads, tokens, channels) tensors."""
    # PyTorch's fused CPU kernel gains nothing from bfloat16, and wants values as wide as the keys.
    if not query.is_cpu or (query.dtype == torch.float32 and key.shape[-1] == value.shape[-1]):
        return F.scaled_dot_product_attention(query, key, value, scale=scale)
    # Centring the keys changes no weight, and keeps the scores small enough for bfloat16.
    centred = key - key.mean(2, keepdim=True)
    rows = max(_SCORES_AT_ONCE // key.shape[2], 1)
    heads = max(rows // query.shape[2], 1)
    groups = (part.flatten(0, 1).contiguous().split(heads) for part in (query * scale, centred, value))
    slices = [
        _blend_unsaved(queries, keys, values) if queries.requires_grad else _blend(queries, keys, values)
        for group, keys, values in zip(*groups, strict=True)
        for queries in group.split(rows, 1)
    ]
    return torch.cat([part.flatten(0, 1) for part in slices]).view(*query.shape[:3], -1)


def _blend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.mT).softmax(-1) @ values


def _blend_unsaved(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Recomputes the weights for the backward pass, so that memory stays linear in the tokens."""
    return checkpoint(_blend, queries, keys, values, use_reentrant=False, preserve_rng_state=False)
