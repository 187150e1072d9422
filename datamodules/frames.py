"""What a completion data set implements: named frames that can be read with or without truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datamodules.base import Split
from depthsuite.errors import InputError
from depthsuite.runtime.seeding import derive_seed

# The fields of ``Batch`` as arrays: ``image`` is (H, W, 3), ``intrinsics`` (3, 3), the rest (H, W).
Frame = dict[str, np.ndarray]

MOST_VALIDATION_FRAMES = 500


@dataclass(frozen=True)
class FrameRef:
    """One frame on disk.

    Attributes:
        name: Unique in its split. It seeds the frame's points and names its outputs.
        photo: The file that holds the photo, or a key that changes when the photo does.
        read: Loads the frame. With False it must not touch ground truth.
    """

    name: str
    photo: Path | str
    read: Callable[[bool], Frame]


def hold_out(frames: list[FrameRef], split: Split) -> list[FrameRef]:
    """Divide training frames into ``train`` and about 5% for ``val``, by folder where there are several."""
    folders = [frame.name.rpartition("/")[0] for frame in frames]
    groups = folders if len(set(folders)) >= 5 else [frame.name for frame in frames]
    ranked = sorted(set(groups), key=derive_seed)
    held = set(ranked[: max(len(ranked) // 20, 1)])
    if split == "train":
        return [frame for frame, group in zip(frames, groups, strict=True) if group not in held] or frames
    chosen = [frame for frame, group in zip(frames, groups, strict=True) if group in held]
    return chosen[:: len(chosen) // MOST_VALIDATION_FRAMES + 1]


def not_found(data_set: str, root: Path, patterns: Sequence[str], home: str) -> InputError:
    """The error for a wrong ``--data.root``."""
    if root.is_dir():
        entries = sorted(entry.name + "/" * entry.is_dir() for entry in root.iterdir())
        found = (", ".join(entries[:8]) + ", ..." * (len(entries) > 8)) or "an empty folder"
    else:
        found = "no such folder"
    return InputError(
        f"No {data_set} frames under {root}.\n  Looked for: {'; '.join(patterns)}\n  Found: {found}\n"
        f"  Set --data.root to the folder that holds them. {home}"
    )
