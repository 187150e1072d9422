"""Half-size maps regrouped by block, so that the pixels of a block can share one list of neighbours.

A block is 4x4 pixels at full size, and so 2x2 at half size. (h, w) is an image's size in blocks.
They are the last two axes throughout the fit, so that each operation runs along long rows of memory.
"""

import torch.nn.functional as F
from torch import Tensor

BLOCK = 4  # a block's side at full size
PIXELS_PER_BLOCK = 4  # at half size, in the order top left, top right, bottom left, bottom right


def to_blocks(half: Tensor) -> Tensor:
    """A half-size (B, C, 2h, 2w) map as a contiguous (B, C, 4, h, w) one."""
    batch, channels, height, width = half.shape
    split = half.reshape(batch, channels, height // 2, 2, width // 2, 2)
    return split.permute(0, 1, 3, 5, 2, 4).reshape(batch, channels, PIXELS_PER_BLOCK, height // 2, width // 2)


def pixels_by_block(half: Tensor) -> Tensor:
    """A half-size (B, C, 2h, 2w) map as (B, 4, h, w, C): ``to_blocks`` with the channels last."""
    batch, channels, height, width = half.shape
    split = half.permute(0, 2, 3, 1).reshape(batch, height // 2, 2, width // 2, 2, channels)
    return split.permute(0, 2, 4, 1, 3, 5).reshape(batch, PIXELS_PER_BLOCK, height // 2, width // 2, channels)


def from_blocks(blocks: Tensor) -> Tensor:
    """(B, C, 4, h, w) as a half-size (B, C, 2h, 2w) map: the inverse of ``to_blocks``."""
    return F.pixel_shuffle(blocks.flatten(1, 2), 2)
