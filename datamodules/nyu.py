"""NYU Depth V2, in the four layouts that people have, by the standard 304x228 protocol."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np
import scipy.io
import torch
from PIL import Image

from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.batches import Split
from depthsuite.errors import InputError, reading
from depthsuite.files.depth import as_depth, read_depth
from depthsuite.files.images import IMAGE_ERRORS, open_image, read_photo
from depthsuite.nn.resizing import resize_depth

HOME = "NYU Depth V2 is published at https://cs.nyu.edu/~fergus/datasets/nyu_depth_v2.html."
INTRINSICS = np.array([[259.429, 0, 154.791], [0, 259.735, 120.868], [0, 0, 1]], np.float32)
HALF_SIZE = 240, 320
CENTRE_CROP = np.s_[6:234, 8:312]  # to 304x228
DENSEDEPTH_STEPS_PER_METRE = 25.5  # of its 8-bit training depth
Layout = Literal["h5", "densedepth", "bts", "mat"]

# Each layout's training and test photos, below the root or one folder further down.
PATTERNS: dict[Layout, dict[str, tuple[str, ...]]] = {
    "h5": {"training": ("train/*/*.h5",), "test": ("val/official/*.h5",)},
    "densedepth": {"training": ("nyu2_train/*/*.jpg",), "test": ("nyu2_test/*_colors.png",)},
    "bts": {"training": ("sync/*/rgb_*.jpg",), "test": ("official_splits/test/*/rgb_*.jpg", "test/*/rgb_*.jpg")},
    "mat": {"training": ("nyu_depth_v2_labeled.mat",), "test": ("nyu_depth_v2_labeled.mat",)},
}
WITH_RAW_DEPTH: tuple[Layout, ...] = ("bts", "mat")


@dataclass(eq=False, kw_only=True)
class NYU(CompletionData):
    """Test frames are named by their index in the labelled set, so every layout draws the same points.

    Args:
        root: The data set's folder. A partial copy works.
        layout: By default, the first one found.
        raw_truth: With the .mat layout, score on the Kinect's depth instead of the filled map.
    """

    is_benchmark = True

    root: str | Path = field(kw_only=False)
    layout: Layout | None = None
    raw_truth: bool = False

    def frames(self, split: Split) -> list[FrameRef]:
        testing = split in ("test", "predict")
        layout, files = self._find(testing)
        if layout == "mat":
            frames = _mat_frames(files[0], testing, "rawDepths" if self.raw_truth else "depths")
        else:
            read = partial(_read, _READERS[layout])
            frames = [
                FrameRef(_name(layout, path, testing), path, partial(read, path), (_truth_file(path),))
                for path in files
            ]
        return sorted(frames, key=lambda frame: frame.name) if testing else hold_out(frames, split)

    def describe(self, split: Split) -> dict[str, Any]:
        layout, _ = self._find(split in ("test", "predict"))
        return {**super().describe(split), "truth": "raw" if layout == "bts" or self.raw_truth else "filled"}

    def _find(self, testing: bool) -> tuple[Layout, list[Path]]:
        root = Path(self.root).expanduser()
        part = "test" if testing else "training"
        layouts = WITH_RAW_DEPTH if self.raw_truth else tuple(PATTERNS)
        if self.layout:
            layouts = (self.layout,)
        searches = [(layout, pattern) for layout in layouts for pattern in PATTERNS[layout][part]]
        for layout, pattern in searches:
            for prefix in ("", "*/"):
                if files := sorted(path for path in root.glob(prefix + pattern) if not path.name.startswith(".")):
                    if self.raw_truth and layout not in WITH_RAW_DEPTH:
                        raise InputError(f"The {layout} layout has no raw depth. Drop --data.raw_truth.")
                    return layout, files
        raise not_found(f"NYU {part}", root, [pattern for _, pattern in searches], HOME)


Reader = Callable[[Path, bool], tuple[np.ndarray, np.ndarray | None]]


def _read(reader: Reader, path: Path, with_truth: bool) -> Frame:
    """Halve with antialiasing, depth too, then crop: NLSPN's protocol, which most tables follow."""
    photo, depth = reader(path, with_truth)
    for values in (photo, depth):
        if values is not None and values.shape[:2] != (480, 640):
            raise InputError(
                f"{path} has a {values.shape[1]}x{values.shape[0]} map; NYU's are 640x480. Use the original files."
            )
    small = np.array(Image.fromarray(photo).resize(HALF_SIZE[::-1], Image.Resampling.BILINEAR))
    frame = {"image": small[CENTRE_CROP].copy(), "intrinsics": INTRINSICS}
    if depth is not None:
        frame["depth"] = resize_depth(torch.from_numpy(depth)[None, None], HALF_SIZE)[0, 0].numpy()[CENTRE_CROP]
    return frame


def _name(layout: Layout, path: Path, testing: bool) -> str:
    if not testing:
        return f"{path.parent.name}/{path.stem}"
    with reading(path, "an NYU test frame with a number in its name"):
        number = int("".join(filter(str.isdigit, path.stem)))
    return f"{number - 1:05d}" if layout == "h5" else f"{number:05d}"  # only the .h5 files count from 1


def _truth_file(photo: Path) -> Path:
    """The PNG beside a DenseDepth or BTS photo. An .h5 file holds its own truth."""
    if photo.suffix == ".h5":
        return photo
    return photo.with_name(photo.stem.replace("colors", "depth").replace("rgb", "sync_depth") + ".png")


def _read_h5(path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    with reading(path, "an NYU .h5 frame", KeyError), h5py.File(path) as file:
        return file["rgb"][()].transpose(1, 2, 0), as_depth(file["depth"][()]) if with_truth else None


def _read_densedepth(path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    if not with_truth:
        return read_photo(path), None
    if path.suffix == ".png":
        return read_photo(path), read_depth(_truth_file(path), 1000)
    truth = _truth_file(path)
    with reading(truth, "8-bit depth with 255 = 10 m", *IMAGE_ERRORS), open_image(truth, truth) as levels:
        return read_photo(path), as_depth(np.array(levels) / DENSEDEPTH_STEPS_PER_METRE, truth)


def _read_bts(path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    return read_photo(path), read_depth(_truth_file(path), 1000) if with_truth else None


def _read_mat(index: int, key: str, path: Path, with_truth: bool) -> tuple[np.ndarray, np.ndarray | None]:
    with reading(path, "NYU's labelled .mat file", KeyError), h5py.File(path) as file:
        return file["images"][index].T, as_depth(file[key][index].T) if with_truth else None


def _mat_frames(path: Path, testing: bool, key: str) -> list[FrameRef]:
    splits = path.with_name("splits.mat")
    with reading(
        splits,
        "NYU's list of training and test frames, beside the labelled file",
        KeyError,
        scipy.io.matlab.MatReadError,
    ):
        numbers = scipy.io.loadmat(str(splits))["testNdxs" if testing else "trainNdxs"].ravel().tolist()
    with reading(path, "NYU's labelled .mat file", KeyError), h5py.File(path) as file:
        stored = len(file["images"])
    return [
        FrameRef(f"{n - 1:05d}", path, partial(_read, partial(_read_mat, n - 1, key), path))
        for n in numbers
        if n <= stored
    ]


_READERS: dict[Layout, Reader] = {"h5": _read_h5, "densedepth": _read_densedepth, "bts": _read_bts}
