"""Batches from a DataLoader that is not ours, which need hold only the maps."""

from collections.abc import Mapping
from typing import Any, cast

import torch

from depthsuite.batches import Batch
from depthsuite.errors import InputError
from depthsuite.runtime.seeding import derive_seed

_MAPS = ("prior", "sparse", "depth", "measured", "segments")


def with_bookkeeping(batch: Any, frames_before: int, rank: int, world_size: int) -> Batch:
    """``batch`` with the names, seeds and padding marks that ours have. Frames are numbered as they come."""
    if not isinstance(batch, Mapping) or "image" not in batch:
        found = f"the fields {sorted(batch)}" if isinstance(batch, Mapping) else f"a {type(batch).__name__}"
        raise InputError(f"A batch is {found}; expected a dict with 'image' and the other fields of depthsuite.Batch.")
    _check_shapes(batch)
    count = len(batch["image"])
    numbered = [f"{(frames_before + index) * world_size + rank:06d}" for index in range(count)]
    names = list(batch.get("name", numbered))
    seeds = torch.tensor([derive_seed(0, name) for name in names])
    return cast(Batch, {"seed": seeds, "padding": torch.zeros(count, dtype=torch.bool), **batch, "name": names})


def check_image_range(batch: Batch) -> None:
    image = batch["image"]
    if image.is_floating_point() and (image.min() < 0 or 0 < image.max() <= 1):
        raise InputError(
            f"A batch's image spans {image.min():.3g}..{image.max():.3g}; expected 0..255. "
            "Leave the photos as uint8, without normalising them."
        )


def _check_shapes(batch: Mapping[str, Any]) -> None:
    shape = tuple(batch["image"].shape)
    if len(shape) != 4 or shape[1] != 3:
        raise InputError(f"A batch's image is shaped {shape}; expected (B, 3, H, W). Put the channels first.")
    expected = (shape[0], 1, *shape[2:])
    for name in _MAPS:
        if name in batch and tuple(batch[name].shape) != expected:
            raise InputError(f"A batch's {name} is shaped {tuple(batch[name].shape)}; expected {expected}.")
