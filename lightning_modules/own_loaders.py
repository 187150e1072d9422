"""Batches from a DataLoader that is not ours, which need hold only the maps."""

from typing import Any

import torch

from depthsuite.errors import InputError
from depthsuite.runtime.seeding import derive_seed

_DEPTH_MAPS = ("sparse", "depth", "measured")


def check_batch(batch: Any, check_values: bool) -> None:
    """Checking values waits for the device, so it is for a pass's first batch."""
    if not isinstance(batch, dict) or "image" not in batch:
        found = f"the fields {sorted(batch)}" if isinstance(batch, dict) else f"a {type(batch).__name__}"
        raise InputError(f"A batch is {found}; expected a dict with 'image' and the other fields of depthsuite.Batch.")
    image = batch["image"]
    if image.ndim != 4 or image.shape[1] != 3:
        raise InputError(f"A batch's image is shaped {tuple(image.shape)}; expected (B, 3, H, W), channels first.")
    expected = (len(image), 1, *image.shape[2:])
    for name in (*_DEPTH_MAPS, "prior", "segments"):
        if name in batch and tuple(batch[name].shape) != expected:
            raise InputError(f"A batch's {name} is shaped {tuple(batch[name].shape)}; expected {expected}.")
    if check_values and image.is_floating_point() and (image.min() < 0 or 0 < image.max() <= 1):
        raise InputError(
            f"A batch's image spans {image.min():.3g}..{image.max():.3g}; expected 0..255. "
            "Leave the photos as uint8, without normalising them."
        )


def add_bookkeeping(batch: dict[str, Any], frames_before: int, rank: int, world_size: int) -> None:
    """Give ``batch`` the names, seeds, padding marks and float32 maps that ours have.

    Frames without names are numbered as they come.
    """
    count = len(batch["image"])
    device = batch["image"].device
    numbered = [f"{(frames_before + index) * world_size + rank:06d}" for index in range(count)]
    batch["name"] = list(batch.get("name", numbered))
    batch.setdefault("seed", torch.tensor([derive_seed(0, name) for name in batch["name"]], device=device))
    batch["padding"] = torch.zeros(count, dtype=torch.bool, device=device)
    for name in batch.keys() & _DEPTH_MAPS:
        batch[name] = batch[name].float().nan_to_num(nan=0, posinf=0).clamp_min(0)
    if "prior" in batch:
        batch["prior"] = batch["prior"].float()
