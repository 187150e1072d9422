"""Frames that a caller gives as tensors, or several at once, and results in the same form."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from depthsuite.errors import InputError
from depthsuite.files.depth import is_reading
from depthsuite.files.images import check_size

Array = np.ndarray | Tensor

GPU_BATCH_SIZE = 8
_CHANNELS = (1, 3, 4)  # a photo's sides are longer than these, so the axis of its channels is plain to see


def is_stack(image: object) -> bool:
    return isinstance(image, Tensor) or np.ndim(image) == 4  # type: ignore[arg-type]


class Stack:
    """Photos with their channels first or last, and with or without a leading batch axis.

    Attributes:
        photos: (B, H, W, C), on the device that they came on.
    """

    def __init__(self, image: Array) -> None:
        self.device = image.device if isinstance(image, Tensor) else None
        self.is_batch = np.ndim(image) == 4
        photos = _as_tensor(image)
        photos = photos[..., None] if photos.ndim == 2 else photos
        photos = photos if self.is_batch else photos[None]
        if photos.ndim != 4 or len(photos) == 0 or not {photos.shape[1], photos.shape[3]} & set(_CHANNELS):
            raise InputError(f"The photos are shaped {tuple(image.shape)}; expected (B, 3, H, W) or (B, H, W, 3).")
        self.photos = photos.permute(0, 2, 3, 1) if photos.shape[1] in _CHANNELS else photos
        self.size = self.photos.shape[1], self.photos.shape[2]
        check_size(self.size, "The photo")

    def __len__(self) -> int:
        return len(self.photos)

    def is_plain(self, most_pixels: int) -> bool:
        """Whether a network can take the photos as they are: 8-bit RGB, and not too large."""
        is_rgb = self.photos.dtype == torch.uint8 and self.photos.shape[3] == 3
        return is_rgb and self.size[0] * self.size[1] <= most_pixels

    def maps(self, values: Array, name: str) -> Tensor:
        """(B, h, w), from maps with or without an axis of one channel."""
        maps = _as_tensor(values)
        maps = maps if self.is_batch else maps[None]
        maps = maps.squeeze(1).squeeze(-1) if maps.ndim == 4 else maps
        if maps.ndim != 3 or len(maps) != len(self):
            expected = f"({len(self)}, h, w), one map for each photo" if self.is_batch else "(h, w)"
            raise InputError(f"The {name} is shaped {tuple(np.shape(values))}; expected {expected}.")
        return maps

    def depth_maps(self, sparse: Array) -> Tensor:
        """The same for sparse depth, of which each map must have a point."""
        maps = self.maps(sparse, "sparse depth")
        if maps.dtype == torch.bool:
            raise InputError("The sparse depth is a bool mask; expected depth, and 0 where there is none.")
        has_points = is_reading(maps.float(), maps.is_floating_point()).flatten(1).any(1).tolist()
        if not all(has_points):
            raise InputError(
                f"The sparse depth of frame {has_points.index(False)} has no points: no value is positive and "
                "finite. Give at least one."
            )
        return maps

    def each(self, values: Any, name: str, own_axes: int) -> Sequence[Any]:
        """One value for each photo, given those, or one for all that has ``own_axes`` axes."""
        values = as_array(values) if isinstance(values, Tensor) else values
        if values is None or np.ndim(values) == own_axes:
            return [values] * len(self)
        if len(values) != len(self):
            raise InputError(f"There are {len(values)} {name} for {len(self)} photos. Give one for each.")
        return values

    def parts(self, device: torch.device) -> Iterator[slice]:
        """The frames that run together. A CPU is fastest with one, which stays in its cache."""
        size = 1 if device.type == "cpu" else GPU_BATCH_SIZE
        return (slice(start, start + size) for start in range(0, len(self), size))

    def join(self, parts: Sequence[Array]) -> Any:
        """Results with a leading batch axis, as one array or tensor in the form of the photos."""
        joined = torch.cat([_as_tensor(part) for part in parts])
        joined = joined if self.is_batch else joined[0]
        return as_array(joined) if self.device is None else joined.to(self.device)


def as_array(values: Tensor) -> np.ndarray:
    """NumPy has no bfloat16."""
    return (values.float() if values.dtype == torch.bfloat16 else values).cpu().numpy()


def _as_tensor(values: Array) -> Tensor:
    if isinstance(values, Tensor):
        return values.detach().to_dense()
    return torch.from_numpy(np.require(np.ma.filled(values, 0), requirements=["C_CONTIGUOUS", "WRITEABLE"]))
