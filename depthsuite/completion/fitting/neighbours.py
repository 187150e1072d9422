"""Each pixel's nearby points, found on the grid in time linear in the pixels.

Every cell of a pyramid elects one of its points, and a point is visible only within two cells of
the largest cell it wins. A pixel therefore sees every close point and a thinned set of far ones.
Plain nearest neighbours would all lie on one lidar line, or on one side of a hole.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 4  # the pixels of a BLOCK x BLOCK square share one list
NEIGHBOURS = 16
_CARRIED = 24
_NOWHERE = 1e5


def to_blocks(half: Tensor) -> Tensor:
    """A half-size (B, C, 2h, 2w) map as (B, h, w, 4, C)."""
    batch, channels, height, width = half.shape
    split = half.reshape(batch, channels, height // 2, 2, width // 2, 2)
    return split.permute(0, 2, 4, 3, 5, 1).flatten(3, 4)


def from_blocks(blocks: Tensor) -> Tensor:
    """The inverse of ``to_blocks``."""
    batch, height, width, _, channels = blocks.shape
    split = blocks.unflatten(3, (2, 2)).permute(0, 5, 1, 3, 2, 4)
    return split.reshape(batch, channels, 2 * height, 2 * width)


@dataclass(frozen=True)
class Neighbours:
    """The K points of each block, nearest first. Fields are (B, h, w, 1, K).

    Attributes:
        rows, columns: The points' pixels.
        down, right: Their offsets from the block's centre, in pixels.
        found: False for the filler, a copy of the nearest, where there are fewer than K.
    """

    rows: Tensor
    columns: Tensor
    down: Tensor
    right: Tensor
    found: Tensor

    def read(self, values: Tensor, stride: int = 1) -> Tensor:
        """A (B, C, H / stride, W / stride) map at the points, as (B, h, w, K, C)."""
        batch, channels, height, width = values.shape
        first_row = torch.arange(batch, device=values.device).view(-1, 1, 1, 1, 1) * height
        pixels = (first_row + self.rows // stride) * width + self.columns // stride
        table = values.permute(0, 2, 3, 1).reshape(-1, channels)
        return table.index_select(0, pixels.flatten()).view(*pixels.shape[:3], -1, channels)


def find_neighbours(valid: Tensor) -> Neighbours:
    """Neighbours among the true pixels of a (B, 1, H, W) mask, whose sides are multiples of 4."""
    pyramid = _elect(valid)
    kept = None
    for level in range(len(pyramid) - 1, 0, -1):
        height, width = pyramid[level].shape[-2:]
        groups = [_window(pyramid[level], 5, 1)]
        if level == 1:
            groups.append(_window(pyramid[0], 6, 2))
        if kept is not None:
            groups.append(kept.repeat_interleave(2, 2).repeat_interleave(2, 3)[:, :, :height, :width])
        candidates = torch.cat(groups, dim=-1)
        offsets = candidates - _centres(height, width, 2 ** (level + 1), valid.device)
        # The uneven nudge breaks ties the same way on every device.
        distance = (offsets[:, 0] + 0.013).square() + (offsets[:, 1] + 0.029).square()
        order = distance.topk(NEIGHBOURS if level == 1 else _CARRIED, largest=False).indices
        kept = candidates.gather(-1, order[:, None].expand(-1, 2, -1, -1, -1))
    assert kept is not None
    found = kept[:, :1] < _NOWHERE
    kept = torch.where(found, kept, torch.where(found[..., :1], kept[..., :1], 0))
    rows, columns = kept.long().unsqueeze(-2).unbind(1)
    down, right = (kept - _centres(height, width, BLOCK, valid.device)).unsqueeze(-2).unbind(1)
    return Neighbours(rows, columns, down, right, found[:, 0].unsqueeze(-2))


def _centres(height: int, width: int, cell: int, device: torch.device) -> Tensor:
    """(2, height, width, 1) pixel coordinates of the centres of a grid's cells."""
    axes = (torch.arange(n, device=device) * cell + (cell - 1) / 2 for n in (height, width))
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))[..., None]


def _elect(valid: Tensor) -> list[Tensor]:
    """For cells of 2, 4, 8... pixels, the (B, 2, h, w) pixel of each winner that wins no more."""
    batch, _, height, width = valid.shape
    places = _centres(height, width, 1, valid.device)[..., 0]
    # A low-discrepancy rank spreads the winners evenly; whole numbers keep it exact everywhere.
    rank = ((places[0].long() * 37345 + places[1].long() * 49471) % 65536 + 1).float() * valid
    places = torch.where(valid, places, _NOWHERE)
    pyramid: list[Tensor] = []
    while len(pyramid) < 2 or max(rank.shape[-2:]) > 3:
        padding = 0, rank.shape[-1] % 2, 0, rank.shape[-2] % 2
        parent, winner = F.max_pool2d(F.pad(rank, padding), 2, return_indices=True)
        if pyramid:
            best = F.interpolate(parent, scale_factor=2)[..., : rank.shape[-2], : rank.shape[-1]]
            pyramid[-1] = torch.where(rank == best, _NOWHERE, pyramid[-1])
        flat = F.pad(places, padding, value=_NOWHERE).flatten(2)
        places = flat.gather(2, winner.flatten(2).expand(-1, 2, -1)).view(batch, 2, *parent.shape[-2:])
        pyramid.append(places)
        rank = parent
    return pyramid


def _window(places: Tensor, size: int, stride: int) -> Tensor:
    padded = F.pad(places, (2, 2, 2, 2), value=_NOWHERE)
    return padded.unfold(2, size, stride).unfold(3, size, stride).flatten(-2)
