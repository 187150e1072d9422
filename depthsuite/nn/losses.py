"""Loss terms that both methods use."""

from collections.abc import Sequence

import torch
from torch import Tensor


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(B,) means of finite ``values`` where ``mask`` holds; 0 for an image where it never does."""
    return (values * mask).flatten(1).sum(1) / mask.flatten(1).sum(1).clamp_min(1)


def masked_median(values: Tensor, mask: Tensor) -> Tensor:
    """(B, 1, 1, 1) lower medians where ``mask`` holds; 0 for an image where it never does."""
    median = values.masked_fill(~mask, torch.nan).flatten(1).nanmedian(1).values
    return median.nan_to_num().view(-1, 1, 1, 1)


def gradient_matching(residual: Tensor, valid: Tensor, offsets: Sequence[int] = (1, 2, 4, 8)) -> Tensor:
    """(C,) mean |difference| of a (B, C, H, W) residual over valid pixel pairs, summed by offset."""
    loss = residual.new_zeros(residual.shape[1])
    for offset in offsets:
        total = pairs = residual.new_zeros(())
        for axis in (2, 3):
            length = residual.shape[axis] - offset
            if length > 0:
                both = valid.narrow(axis, offset, length) & valid.narrow(axis, 0, length)
                step = residual.narrow(axis, offset, length) - residual.narrow(axis, 0, length)
                total = total + (step.abs().clamp_max(100) * both).sum((0, 2, 3))
                pairs = pairs + both.sum((0, 2, 3))
        loss = loss + total / pairs.clamp_min(1)
    return loss
