"""Each block's nearby points, found on the grid in time linear in the pixels.

The points are thinned into a pyramid: each cell of 2, 4, 8... pixels is represented by one of its points.
A point is stored once, at the coarsest level where it represents a cell, and is a candidate for the blocks
within two cells of it at that level. A block therefore sees every close point and a thinned set of far ones.
Plain nearest neighbours would all lie on one lidar line, or on one side of a hole.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.fitting.blocks import BLOCK

NEIGHBOURS = 16  # K in the shapes below

_BLOCK_LEVEL = 1  # the level of the pyramid whose cells are blocks
_SEARCH_RADIUS = 2  # in cells
_CANDIDATES_PASSED_DOWN = 24  # from a cell to the four cells inside it
_NO_POINT = 1e5  # the row and column of an empty cell: farther away than any real point
# Unequal shifts in pixels, so that every device breaks a tie between equally far points the same way.
_ROW_TIE_BREAK = 0.013
_COLUMN_TIE_BREAK = 0.029
# A pixel's priority is a low-discrepancy sequence of its position, which spreads the representatives evenly.
# Whole numbers keep it exact on every device.
_PRIORITY_PER_ROW = 37345
_PRIORITY_PER_COLUMN = 49471
_PRIORITIES = 65536


@dataclass(frozen=True)
class Neighbours:
    """The K points of each block, nearest first. Fields are (B, K, 1, h, w).

    Attributes:
        rows, columns: The points' pixels.
        down, right: Their offsets from the block's centre, in pixels.
        in_blocks: Their half-size pixels, as indices into the last three axes of a (B, C, 4, h, w) map.
        found: False for padding, which repeats the nearest point where a block has fewer than K.
    """

    rows: Tensor
    columns: Tensor
    down: Tensor
    right: Tensor
    in_blocks: Tensor
    found: Tensor

    def read(self, values: Tensor) -> Tensor:
        """A (B, C, H, W) map at the points, as (B, C, K, 1, h, w)."""
        return _gather(values, self.rows * values.shape[-1] + self.columns)

    def read_blocks(self, values: Tensor) -> Tensor:
        """The same for a half-size map that is grouped by block, as (B, C, 4, h, w)."""
        return _gather(values, self.in_blocks)


def _gather(values: Tensor, pixels: Tensor) -> Tensor:
    batch, channels = values.shape[:2]
    return (
        values.flatten(2).gather(2, pixels.view(batch, 1, -1).expand(-1, channels, -1)).unflatten(2, pixels.shape[1:])
    )


def find_neighbours(valid: Tensor) -> Neighbours:
    """Neighbours among the true pixels of a (B, 1, H, W) mask, whose sides are multiples of ``BLOCK``."""
    positions = _search(_point_pyramid(valid)).permute(1, 0, 4, 2, 3).contiguous()  # (2, B, K, h, w)
    found = positions[0] < _NO_POINT
    nearest = torch.where(found[:, :1], positions[:, :, :1], 0)  # pixel (0, 0) in an image without points
    positions = torch.where(found, positions, nearest).unsqueeze(-3)
    height, width = positions.shape[-2:]
    centres = _cell_centres(height, width, BLOCK, valid.device).view(2, 1, 1, 1, height, width)
    rows, columns = positions.long()
    down, right = positions - centres
    # In floating point, where division is many times as fast, and exact for these whole numbers.
    blocks = (positions / BLOCK).floor()
    block_row, block_column = blocks
    lower, further_right = (positions / 2).floor() - 2 * blocks
    in_blocks = (2 * lower + further_right).long() * (height * width) + (block_row * width + block_column).long()
    return Neighbours(rows, columns, down, right, in_blocks, found.unsqueeze(-3))


def _search(pyramid: list[Tensor]) -> Tensor:
    """(B, 2, h, w, K) rows and columns of each block's nearest candidates, gathered from coarse to fine."""
    nearest = None
    for level in reversed(range(_BLOCK_LEVEL, len(pyramid))):
        height, width = pyramid[level].shape[-2:]
        groups = [_points_around(pyramid[level], stride=1)]
        if level == _BLOCK_LEVEL:
            groups.append(_points_around(pyramid[level - 1], stride=2))
        if nearest is not None:
            from_parent = nearest.repeat_interleave(2, 2).repeat_interleave(2, 3)
            groups.append(from_parent[:, :, :height, :width])
        candidates = torch.cat(groups, dim=-1)

        cell_side = 2 ** (level + 1)
        offsets = candidates - _cell_centres(height, width, cell_side, candidates.device)
        squared_distance = (offsets[:, 0] + _ROW_TIE_BREAK).square() + (offsets[:, 1] + _COLUMN_TIE_BREAK).square()
        count = NEIGHBOURS if level == _BLOCK_LEVEL else _CANDIDATES_PASSED_DOWN
        order = squared_distance.topk(count, largest=False).indices
        nearest = candidates.gather(-1, order[:, None].expand(-1, 2, -1, -1, -1))
    assert nearest is not None
    return nearest


def _point_pyramid(valid: Tensor) -> list[Tensor]:
    """For cells of 2, 4, 8... pixels, the (B, 2, cells down, cells across) row and column of each cell's point.

    A cell's point is the one of highest priority in it. The cell holds ``_NO_POINT`` instead if it is empty,
    or if that point also represents the larger cell around it, so that no point is listed twice.
    """
    batch, _, height, width = valid.shape
    positions = _cell_centres(height, width, 1, valid.device)[..., 0]
    rows, columns = positions.long()
    priority = (rows * _PRIORITY_PER_ROW + columns * _PRIORITY_PER_COLUMN) % _PRIORITIES + 1
    priority = torch.where(valid, priority.float(), 0)
    positions = torch.where(valid, positions, _NO_POINT)

    pyramid: list[Tensor] = []
    # At the top level, every cell is within the search radius of every other.
    while len(pyramid) <= _BLOCK_LEVEL or max(priority.shape[-2:]) > _SEARCH_RADIUS + 1:
        height, width = priority.shape[-2:]
        to_even_size = 0, width % 2, 0, height % 2
        parent_priority, chosen = F.max_pool2d(F.pad(priority, to_even_size), 2, return_indices=True)
        if pyramid:
            represents_parent = priority == F.interpolate(parent_priority, scale_factor=2)[..., :height, :width]
            pyramid[-1] = torch.where(represents_parent, _NO_POINT, pyramid[-1])
        children = F.pad(positions, to_even_size, value=_NO_POINT).flatten(2)
        positions = children.gather(2, chosen.flatten(2).expand(-1, 2, -1))
        positions = positions.view(batch, 2, *parent_priority.shape[-2:])
        pyramid.append(positions)
        priority = parent_priority
    return pyramid


def _points_around(level: Tensor, stride: int) -> Tensor:
    """For each square of ``stride`` x ``stride`` cells, the points within the search radius, along a new last axis."""
    side = stride + 2 * _SEARCH_RADIUS
    padded = F.pad(level, (_SEARCH_RADIUS,) * 4, value=_NO_POINT)
    return padded.unfold(2, side, stride).unfold(3, side, stride).flatten(-2)


def _cell_centres(height: int, width: int, cell_side: int, device: torch.device) -> Tensor:
    """(2, height, width, 1) row and column, in pixels, of the centre of each cell of a grid."""
    rows = torch.arange(height, device=device) * cell_side + (cell_side - 1) / 2
    columns = torch.arange(width, device=device) * cell_side + (cell_side - 1) / 2
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij"))[..., None]
