"""Attention for every transformer here, by the fastest route that the device has."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

_SCORES_AT_ONCE = 2**20  # few enough to stay in a CPU's cache


def attend(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """softmax(scale * query @ key^T) @ value, on (B, heads, tokens, channels) tensors."""
    # PyTorch's fused CPU kernel gains nothing from bfloat16, and wants values as wide as the keys.
    suits_cpu_kernel = query.dtype == torch.float32 and key.shape[-1] == value.shape[-1]
    if not query.is_cpu or suits_cpu_kernel:
        return F.scaled_dot_product_attention(query, key, value, scale=scale)
    # Centring the keys changes no weight, and keeps the scores small enough for bfloat16.
    centred_key = key - key.mean(2, keepdim=True)
    return _attend_in_chunks(query * scale, centred_key, value)


def _attend_in_chunks(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Unscaled attention, on as many queries and heads at a time as ``_SCORES_AT_ONCE`` allows."""
    batch, heads, query_count, _ = query.shape
    queries_at_once = max(_SCORES_AT_ONCE // key.shape[2], 1)
    heads_at_once = max(queries_at_once // query_count, 1)

    def split_heads(tensor: Tensor) -> tuple[Tensor, ...]:
        return tensor.flatten(0, 1).contiguous().split(heads_at_once)

    chunks = []
    for all_queries, keys, values in zip(split_heads(query), split_heads(key), split_heads(value), strict=True):
        for queries in all_queries.split(queries_at_once, 1):
            if queries.requires_grad:
                # The backward pass recomputes the weights, so that memory stays linear in the tokens.
                chunk = checkpoint(_attention, queries, keys, values, use_reentrant=False, preserve_rng_state=False)
            else:
                chunk = _attention(queries, keys, values)
            chunks.append(chunk.flatten(0, 1))
    return torch.cat(chunks).view(batch, heads, query_count, -1)


def _attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.mT).softmax(-1) @ values
