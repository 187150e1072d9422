"""Resizing that respects what a map means. Tensors are (B, C, H, W); sizes are (height, width)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.errors import InputError

Size = tuple[int, int]

PATCH = 14  # the side of a DINOv2 patch, in pixels
IMAGENET_MEAN = (123.675, 116.28, 103.53)  # of red, green and blue in 0..255
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
# Two aspect ratios count as the same within this share, or within this many pixels of the shortest side.
ASPECT_TOLERANCE = 0.01
ASPECT_TOLERANCE_PIXELS = 1.5


def size_of(tensor: Tensor) -> Size:
    return tensor.shape[-2], tensor.shape[-1]


def network_size(size: Size, short_side: int, multiple: int = PATCH) -> Size:
    """Scale the short side to ``short_side``, then round both sides to ``multiple``."""
    height, width = (round(side * short_side / min(size) / multiple) * multiple for side in size)
    return height, width


def imagenet_normalise(image: Tensor) -> Tensor:
    """RGB in 0..255 to the statistics that ImageNet backbones expect."""
    planes = [(image[:, band] - IMAGENET_MEAN[band]) / IMAGENET_DEVIATION[band] for band in range(3)]
    return torch.stack(planes, dim=-1).permute(0, 3, 1, 2)  # channels-last in memory, which convolves faster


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
    height, width = size
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width) & (depths > 0)
    pixels = rows[inside].long() * width + columns[inside].long()
    empty = depths.new_zeros(height * width)
    return empty.scatter_reduce(0, pixels, depths[inside], "amin", include_self=False).view(size)


def resize_sparse(sparse: Tensor, size: Size) -> Tensor:
    """Move the points of an (H, W) map by coordinate: none is blended or duplicated."""
    if size_of(sparse) == tuple(size):
        return sparse
    rows, columns = torch.nonzero(sparse > 0, as_tuple=True)
    # floor((old + 0.5) * new size / old size): the pixel that the old centre falls in, in exact whole numbers.
    new_rows = (2 * rows + 1) * size[0] // (2 * sparse.shape[0])
    new_columns = (2 * columns + 1) * size[1] // (2 * sparse.shape[1])
    return scatter_points(new_rows, new_columns, sparse[rows, columns], size)


def halve(values: Tensor) -> Tensor:
    """The mean of each 2x2 block of a map with even sides. ``avg_pool2d`` is far slower on a CPU."""
    row_sums = values[..., ::2, :] + values[..., 1::2, :]
    return (row_sums[..., ::2] + row_sums[..., 1::2]) / 4


def blur(values: Tensor, factor: int) -> Tensor:
    """A cheap low-pass: average blocks of ``factor`` pixels and interpolate between them."""
    coarse = F.avg_pool2d(values, factor, ceil_mode=True)
    smooth = F.interpolate(coarse, scale_factor=factor, mode="bilinear")
    return smooth[..., : values.shape[-2], : values.shape[-1]]


def high_pass(values: Tensor, factor: int) -> Tensor:
    """The detail that ``blur`` removes."""
    return values - blur(values, factor)


def is_same_view(photo: Size, other: Size) -> bool:
    """Whether a map could be the photo at another resolution."""
    ratio_of_aspects = (other[1] * photo[0]) / (other[0] * photo[1])
    return abs(ratio_of_aspects - 1) <= max(ASPECT_TOLERANCE, ASPECT_TOLERANCE_PIXELS / min(*photo, *other))


def check_same_view(photo: Size, other: Size, origin: str) -> None:
    photo_height, photo_width = photo
    height, width = other
    if not is_same_view(photo, other):
        raise InputError(
            f"{origin} is {width}x{height} and the photo is {photo_width}x{photo_height} (upright, after "
            "any EXIF rotation); expected the same aspect ratio. Crop or turn them to the same view."
        )


def unit_range(values: Tensor) -> Tensor:
    """Each (B, 1, H, W) image min-max normalised; a constant one becomes 0."""
    low = values.amin((1, 2, 3), keepdim=True)
    high = values.amax((1, 2, 3), keepdim=True)
    return (values - low) / (high - low).clamp_min(1e-20)
