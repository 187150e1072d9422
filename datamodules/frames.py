"""What a completion data set implements: named frames that can be read with or without truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depthsuite.batches import Split
from depthsuite.errors import InputError
from depthsuite.files.depth import as_depth
from depthsuite.runtime.seeding import derive_seed

# The fields of ``Batch`` as arrays: ``image`` is uint8 (H, W, 3), ``intrinsics`` (3, 3), the rest (H, W).
Frame = dict[str, np.ndarray]

ONE_HELD_OUT_IN = 20
MOST_VALIDATION_FRAMES = 500
LEAST_SCENES = 5  # with fewer folders than this, frames are held out one by one
MOST_ENTRIES_SHOWN = 8


@dataclass(frozen=True)
class FrameRef:
    """One frame on disk.

    Attributes:
        name: Unique in its split. It seeds the frame's points and names its outputs.
        photo: The file that holds the photo, or a key that changes when the photo does.
        read: Loads the frame. With False it must not touch ground truth.
        other_files: Its points and truth, so that a change to them is noticed.
    """

    name: str
    photo: Path | str
    read: Callable[[bool], Frame]
    other_files: tuple[Path, ...] = ()

    def existing_files(self) -> list[Path]:
        return [path for path in (self.photo, *self.other_files) if isinstance(path, Path) and path.is_file()]


def checked_frame(frame: Frame, name: str, with_truth: bool) -> Frame:
    """A copy with float32 depth that is 0 where missing, and without truth that was not asked for."""
    image = frame.get("image")
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
        found = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"The 'image' of '{name}' is {found}; expected a uint8 NumPy array shaped (H, W, 3).")
    checked = {field: values for field, values in frame.items() if with_truth or field != "depth"}
    for field, values in checked.items():
        expected = {"image": image.shape, "intrinsics": (3, 3)}.get(field, image.shape[:2])
        if np.shape(values) != expected:
            raise InputError(f"The '{field}' of '{name}' is shaped {np.shape(values)}; expected {expected}.")
        if field in ("depth", "measured"):
            checked[field] = as_depth(np.asarray(values))
        elif field == "intrinsics":
            checked[field] = np.asarray(values, np.float32)
    return checked


def hold_out(frames: list[FrameRef], split: Split) -> list[FrameRef]:
    """Divide training frames into ``train`` and about 5% for ``val``, by folder where there are several."""
    return [frames[position] for position in held_out_positions([frame.name for frame in frames], split)]


def held_out_positions(names: list[str], split: Split) -> list[int]:
    """The positions among ``names`` of the frames that ``hold_out`` gives to ``split``."""
    folders = [name.rpartition("/")[0] for name in names]
    groups = folders if len(set(folders)) >= LEAST_SCENES else names
    ranked = sorted(set(groups), key=derive_seed)
    held = set(ranked[: max(len(ranked) // ONE_HELD_OUT_IN, 1)])
    if split == "train":
        # A lone frame has to serve as both.
        return [position for position, group in enumerate(groups) if group not in held] or list(range(len(names)))
    chosen = [position for position, group in enumerate(groups) if group in held]
    stride = len(chosen) // MOST_VALIDATION_FRAMES + 1
    return chosen[::stride]


def not_found(data_set: str, root: Path, patterns: Sequence[str], home: str) -> InputError:
    """The error for a wrong ``--data.root``."""
    found = "no such folder"
    if root.is_dir():
        entries = sorted(f"{entry.name}/" if entry.is_dir() else entry.name for entry in root.iterdir())
        if len(entries) > MOST_ENTRIES_SHOWN:
            entries[MOST_ENTRIES_SHOWN:] = ["..."]
        found = ", ".join(entries) or "an empty folder"
    return InputError(
        f"No {data_set} frames under {root}.\n  Looked for: {'; '.join(patterns)}\n  Found: {found}\n"
        f"  Set --data.root to the folder that holds them. {home}"
    )
