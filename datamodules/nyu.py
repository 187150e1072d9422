"""NYU Depth V2, in the four layouts that people have, by the standard 304x228 protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np
import scipy.io
import torch
from PIL import Image

from datamodules.base import Split
from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.errors import InputError, reading
from depthsuite.files.depth import as_depth, read_depth
from depthsuite.files.images import open_image, read_photo
from depthsuite.nn.resizing import resize_depth

HOME = "NYU Depth V2 is published at https://cs.nyu.edu/~fergus/datasets/nyu_depth_v2.html."
INTRINSICS = np.array([[259.429, 0, 154.791], [0, 259.735, 120.868], [0, 0, 1]], np.float32)
Layout = Literal["h5", "densedepth", "bts", "mat"]

# Each layout's training and test photos, below the root or one folder further down.
PATTERNS: dict[Layout, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "h5": (("train/*/*.h5",), ("val/official/*.h5",)),
    "densedepth": (("nyu2_train/*/*.jpg",), ("nyu2_test/*_colors.png",)),
    "bts": (("sync/*/rgb_*.jpg",), ("official_splits/test/*/rgb_*.jpg", "test/*/rgb_*.jpg")),
    "mat": (("nyu_depth_v2_labeled.mat",), ("nyu_depth_v2_labeled.mat",)),
}


@dataclass(eq=False, kw_only=True)
class NYU(CompletionData):
    """Test frames are named by their index in the labelled set, so every layout draws the same points.

    Args:
        root: The data set's folder. A partial copy works.
        layout: By default, the first one found.
        raw_truth: With the .mat layout, score on the Kinect's depth instead of the filled map.
    """

    root: str
    layout: Layout | None = None
    raw_truth: bool = False

    def frames(self, split: Split) -> list[FrameRef]:
        testing = split in ("test", "predict")
        layout, files = self._find(testing)
        if layout == "mat":
            frames = _mat_frames(files[0], testing, "rawDepths" if self.raw_truth else "depths")
        else:
            frames = [
                FrameRef(_name(layout, path, testing), path, partial(_read, _READERS[layout], path)) for path in files
            ]
        return sorted(frames, key=lambda frame: frame.name) if testing else hold_out(frames, split)

    def describe(self, split: Split) -> dict[str, Any]:
        layout, _ = self._find(split in ("test", "predict"))
        return {**super().describe(split), "truth": "raw" if layout == "bts" or self.raw_truth else "filled"}

    def _find(self, testing: bool) -> tuple[Layout, list[Path]]:
        root = Path(self.root).expanduser()
        layouts = [self.layout] if self.layout else ["bts", "mat"] if self.raw_truth else list(PATTERNS)
        searches = [
            (layout, pattern) for layout in PATTERNS if layout in layouts for pattern in PATTERNS[layout][testing]
        ]
        for layout, pattern in searches:
            for prefix in ("", "*/"):
                if files := sorted(path for path in root.glob(prefix + pattern) if not path.name.startswith(".")):
                    if self.raw_truth and layout not in ("bts", "mat"):
                        raise InputError(f"The {layout} layout has no raw depth. Drop --data.raw_truth.")
                    return layout, files
        raise not_found(f"NYU {'test' if testing else 'training'}", root, [pattern for _, pattern in searches], HOME)


Reader = Callable[[Path, bool], tuple[np.ndarray, np.ndarray | None]]


def _read(reader: Reader, path: Path, with_truth: bool) -> Frame:
    """Halve with antialiasing, depth too, then crop: NLSPN's protocol, which most tables follow."""
    photo, depth = reader(path, with_truth)
    for values in (photo, photo if depth is None else depth):
        if values.shape[:2] != (480, 640):
            raise InputError(
                f"{path} has a {values.shape[1]}x{values.shape[0]} map; NYU's are 640x480. Use the original files."
            )
    small = np.array(Image.fromarray(photo).resize((320, 240), Image.Resampling.BILINEAR))
    frame = {"image": small[6:234, 8:312].copy(), "intrinsics": INTRINSICS}
    if depth is not None:
        frame["depth"] = resize_depth(torch.from_numpy(depth)[None, None], (240, 320))[0, 0, 6:234, 8:312].numpy()
    return frame


def _name(layout: Layout, path: Path, testing: bool) -> str:
    if not testing:
        return f"{path.parent.name}/{path.stem}"
    with reading(path, "an NYU test frame with a number in its name"):
        return f"{int(''.join(filter(str.isdigit, path.stem))) - (layout == 'h5'):05d}"


def _read_h5(path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    with reading(path, "an NYU .h5 frame"), h5py.File(path) as file:
        return file["rgb"][()].transpose(1, 2, 0), as_depth(file["depth"][()]) if with_truth else None


def _read_densedepth(path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    if not with_truth:
        return read_photo(path), None
    if path.suffix == ".png":
        return read_photo(path), read_depth(path.with_name(path.name.replace("colors", "depth")), 1000)
    truth = path.with_suffix(".png")
    with reading(truth, "8-bit depth with 255 = 10 m"), open_image(truth, truth) as levels:
        return read_photo(path), as_depth(np.array(levels) / 25.5, truth)


def _read_bts(path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    truth = path.with_name(path.stem.replace("rgb", "sync_depth") + ".png")
    return read_photo(path), read_depth(truth, 1000) if with_truth else None


def _read_mat(index: int, key: str, path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    with reading(path, "NYU's labelled .mat file"), h5py.File(path) as file:
        return file["images"][index].T, as_depth(file[key][index].T) if with_truth else None


def _mat_frames(path: Path, testing: bool, key: str) -> list[FrameRef]:
    splits = path.with_name("splits.mat")
    with reading(splits, "NYU's list of training and test frames, beside the labelled file"):
        numbers = scipy.io.loadmat(str(splits))["testNdxs" if testing else "trainNdxs"].ravel().tolist()
    with reading(path, "NYU's labelled .mat file"), h5py.File(path) as file:
        stored = len(file["images"])
    return [
        FrameRef(f"{n - 1:05d}", path, partial(_read, partial(_read_mat, n - 1, key), path))
        for n in numbers
        if n <= stored
    ]


_READERS: dict[Layout, Reader] = {"h5": _read_h5, "densedepth": _read_densedepth, "bts": _read_bts}
