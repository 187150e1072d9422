"""Half-size maps regrouped by block, so that the pixels of a block can share one list of neighbours.

A block is 4x4 pixels at full size, and so 2x2 at half size. (h, w) is an image's size in blocks.
"""

from torch import Tensor

BLOCK = 4  # a block's side at full size
PIXELS_PER_BLOCK = 4  # at half size, in the order top left, top right, bottom left, bottom right


def to_blocks(half: Tensor) -> Tensor:
    """A half-size (B, C, 2h, 2w) map as (B, h, w, 4, C)."""
    batch, channels, height, width = half.shape
    split = half.reshape(batch, channels, height // 2, 2, width // 2, 2)
    return split.permute(0, 2, 4, 3, 5, 1).flatten(3, 4)


def from_blocks(blocks: Tensor) -> Tensor:
    """(B, h, w, 4, C) as a half-size (B, C, 2h, 2w) map: the inverse of ``to_blocks``."""
    batch, height, width, _, channels = blocks.shape
    split = blocks.unflatten(3, (2, 2)).permute(0, 5, 1, 3, 2, 4)
    return split.reshape(batch, channels, 2 * height, 2 * width)
