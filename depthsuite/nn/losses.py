"""Loss terms that both methods use."""

from collections.abc import Sequence

import torch
from torch import Tensor

from depthsuite.nn.selection import zero_unless

MAX_DIFFERENCE = 100  # caps what one pair of pixels adds to gradient matching


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(B,) means of finite ``values`` where ``mask`` holds; 0 for an image where it never does."""
    total = zero_unless(mask, values).flatten(1).sum(1)
    count = mask.flatten(1).sum(1)
    return total / count.clamp_min(1)


def masked_median(values: Tensor, mask: Tensor) -> Tensor:
    """(B, 1, 1, 1) lower medians where ``mask`` holds; 0 for an image where it never does."""
    median = values.masked_fill(~mask, torch.nan).flatten(1).nanmedian(1).values
    return median.nan_to_num().view(-1, 1, 1, 1)


def gradient_matching(residual: Tensor, valid: Tensor, offsets: Sequence[int] = (1, 2, 4, 8)) -> Tensor:
    """Multi-scale gradient matching: how much the residual varies between nearby pixels.

    Args:
        residual: (B, C, H, W) prediction minus target.
        valid: Bool, of the same shape. A pair counts only if both of its pixels are valid.
        offsets: Distances in pixels between the two pixels of a pair, along rows and along columns.

    Returns:
        (C,) sums over the offsets of the pairs' mean absolute difference.
    """
    loss = residual.new_zeros(residual.shape[1])
    for offset in offsets:
        total = residual.new_zeros(())
        pair_count = residual.new_zeros(())
        for axis in (2, 3):
            length = residual.shape[axis] - offset
            if length <= 0:
                continue
            both_valid = valid.narrow(axis, offset, length) & valid.narrow(axis, 0, length)
            difference = residual.narrow(axis, offset, length) - residual.narrow(axis, 0, length)
            total = total + zero_unless(both_valid, difference.abs().clamp_max(MAX_DIFFERENCE)).sum((0, 2, 3))
            pair_count = pair_count + both_valid.sum((0, 2, 3))
        loss = loss + total / pair_count.clamp_min(1)
    return loss
