"""Resizing that respects what a map means. Tensors are (B, C, H, W); sizes are (height, width)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.errors import InputError

PATCH = 14
Size = tuple[int, int]


def size_of(tensor: Tensor) -> Size:
    return tensor.shape[-2], tensor.shape[-1]


def network_size(size: Size, short_side: int, multiple: int = PATCH) -> Size:
    """Scale the short side to ``short_side``, then round both sides to ``multiple``."""
    height, width = (round(side * short_side / min(size) / multiple) * multiple for side in size)
    return height, width


def imagenet_normalise(image: Tensor) -> Tensor:
    """RGB in 0..255 to the statistics that ImageNet backbones expect."""
    mean, deviation = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
    planes = [(image[:, i] - mean[i]) / deviation[i] for i in range(3)]
    return torch.stack(planes, dim=-1).permute(0, 3, 1, 2)


def resize(values: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    """Resize as float32, with antialiasing when shrinking, as PIL does."""
    if size_of(values) == tuple(size):
        return values.float()
    shrinking = size[0] < values.shape[-2] or size[1] < values.shape[-1]
    return F.interpolate(values.float(), size, mode=mode, antialias=shrinking)


def resize_depth(depth: Tensor, size: Size) -> Tensor:
    """Resize a dense map. Holes stay holes, and never blend into the values beside them."""
    valid = (depth > 0).float()
    kept = F.interpolate(valid, size, mode="nearest-exact") > 0
    return torch.where(kept, resize(depth, size) / resize(valid, size).clamp_min(1e-6), 0)


def scatter_points(rows: Tensor, columns: Tensor, depths: Tensor, size: Size) -> Tensor:
    """An (H, W) map of points at whole pixels. Those outside are dropped; the nearer of two wins."""
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1]) & (depths > 0)
    pixels = rows[inside].long() * size[1] + columns[inside].long()
    empty = depths.new_zeros(size[0] * size[1])
    return empty.scatter_reduce(0, pixels, depths[inside], "amin", include_self=False).view(size)


def resize_sparse(sparse: Tensor, size: Size) -> Tensor:
    """Move the points of an (H, W) map by coordinate: none is blended or duplicated."""
    if size_of(sparse) == tuple(size):
        return sparse
    rows, columns = torch.nonzero(sparse > 0, as_tuple=True)
    new_rows = (2 * rows + 1) * size[0] // (2 * sparse.shape[0])
    new_columns = (2 * columns + 1) * size[1] // (2 * sparse.shape[1])
    return scatter_points(new_rows, new_columns, sparse[rows, columns], size)


def blur(values: Tensor, factor: int) -> Tensor:
    """A cheap low-pass: average blocks of ``factor`` pixels and interpolate between them."""
    coarse = F.avg_pool2d(values, factor, ceil_mode=True)
    smooth = F.interpolate(coarse, scale_factor=factor, mode="bilinear")
    return smooth[..., : values.shape[-2], : values.shape[-1]]


def check_same_view(photo: Size, other: Size, origin: str) -> None:
    """Raise unless a map could be the photo at another resolution."""
    slack = max(0.01, 1.5 / min(*photo, *other))
    if abs(other[1] * photo[0] / (other[0] * photo[1]) - 1) > slack:
        raise InputError(
            f"{origin} is {other[1]}x{other[0]} and the photo is {photo[1]}x{photo[0]} (upright, after "
            "any EXIF rotation); expected the same aspect ratio. Crop or turn them to the same view."
        )


def unit_range(values: Tensor) -> Tensor:
    """Each (B, 1, H, W) image min-max normalised; a constant one becomes 0."""
    low, high = values.amin((1, 2, 3), keepdim=True), values.amax((1, 2, 3), keepdim=True)
    return (values - low) / (high - low).clamp_min(1e-20)
