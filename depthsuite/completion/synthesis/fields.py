"""Random values shaped like a batch of maps, drawn on its device."""

import math
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor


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
    return F.interpolate(knots, (height, width), mode="bicubic", align_corners=True)


def layered_field(like: Tensor, octaves: Mapping[int, float], offset: Tensor | None = None) -> Tensor:
    """(B, 1, H, W) sum of ``offset`` and a smooth field for each of ``octaves``, a wavelength and its amplitude."""
    field = like.new_zeros((), dtype=torch.float32) if offset is None else offset
    for wavelength, amplitude in octaves.items():
        field = field + amplitude * smooth_field(like, wavelength)
    return field


def per_segment(segments: Tensor, count: int = 1024) -> Tensor:
    """(B, 1, H, W) standard normal values, one for each label. Labels ``count`` apart share theirs."""
    table = torch.randn(len(segments), count, device=segments.device)
    return table.gather(1, segments.flatten(1).long() % count).view(segments.shape)
