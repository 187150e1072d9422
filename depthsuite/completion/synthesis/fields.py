"""Random values shaped like a batch of maps, drawn on its device."""

import math
from collections.abc import Mapping
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.runtime.hardware import full_precision


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """(B, 1, 1, 1): one value for each image."""
    return torch.empty(len(like), 1, 1, 1, device=like.device).uniform_(low, high)


def log_uniform(like: Tensor, low: float, high: float) -> Tensor:
    """(B, 1, 1, 1): one value for each image, whose logarithm is uniform."""
    return uniform(like, math.log(low), math.log(high)).exp()


def chance(like: Tensor, probability: float) -> Tensor:
    """(B, 1, 1, 1): True for each image with ``probability``."""
    return uniform(like, 0, 1) < probability


def smooth_field(like: Tensor, wavelength: int) -> Tensor:
    """(B, 1, H, W) noise of about unit variance that changes over ``wavelength`` pixels."""
    height, width = like.shape[-2:]
    knots = torch.randn(len(like), 1, height // wavelength + 2, width // wavelength + 2, device=like.device)
    # Bicubic interpolation, one axis at a time, which is many times as fast on a CPU.
    down = _bicubic_weights(knots.shape[2], height, like.device)
    across = _bicubic_weights(knots.shape[3], width, like.device)
    with full_precision(like):
        return down.T @ (knots @ across)


@lru_cache(maxsize=256)
def _bicubic_weights(knots: int, pixels: int, device: torch.device) -> Tensor:
    """(knots, pixels) weights of evenly spaced knots, the first and last of which lie on the end pixels."""
    with torch.inference_mode(False):  # they outlive the call, and may be used in training
        impulses = torch.eye(knots, device=device).view(1, knots, 1, knots)
        return F.interpolate(impulses, (1, pixels), mode="bicubic", align_corners=True)[0, :, 0]


def layered_field(like: Tensor, octaves: Mapping[int, float], offset: Tensor | None = None) -> Tensor:
    """(B, 1, H, W) sum of ``offset`` and a smooth field for each of ``octaves``, a wavelength and its amplitude."""
    field = like.new_zeros((), dtype=torch.float32) if offset is None else offset
    for wavelength, amplitude in octaves.items():
        field = field + amplitude * smooth_field(like, wavelength)
    return field


def patchy_field(like: Tensor, batch: Batch, wavelength: int) -> Tensor:
    """(B, 1, H, W) noise of about unit variance, of which half is each object's own if the batch has objects."""
    field = smooth_field(like, wavelength)
    return (field + per_segment(batch["objects"])) / 2**0.5 if "objects" in batch else field


def per_segment(segments: Tensor, count: int = 1024) -> Tensor:
    """(B, 1, H, W) standard normal values, one for each label. Labels ``count`` apart share theirs."""
    table = torch.randn(len(segments), count, device=segments.device)
    return table.gather(1, segments.flatten(1).long() % count).view(segments.shape)
