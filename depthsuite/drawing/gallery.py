"""Small copies of a test's frames, from which reports draw their pictures. No score is computed from them.

A gallery is a zip file. ``names.json`` lists the frames, and the folder named by a frame's place in that list holds
``photo.jpg``, ``prediction.png`` and, where there is one, ``truth.png``. A PNG holds 16-bit levels of log depth, with 0
where there is none: the high bytes of every layer, and below them the low bytes, which packs tighter than pairs do.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Literal, NamedTuple

import cv2
import numpy as np

from depthsuite.errors import reading
from depthsuite.files.atomic import atomic_path

GALLERY_FILE = "pictures/frames.zip"  # in a run's folder
NAMES_MEMBER = "names.json"
MOST_PIXELS = 110_000  # keeps NYU's 304x228 whole, and halves KITTI's 1216x352
PHOTO_QUALITY = 75
LEVELS_PER_LOG = 100  # a level is 1% of the depth
LEVEL_OF_ONE = 2**15
DEPTH_LIMITS = (1e-30, 1e30)  # within the levels' reach

_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, cv2.error)
_EXPECTED = "a test's gallery of frames"


class PackedFrame(NamedTuple):
    name: str
    files: dict[str, bytes]


def stride_for(height: int, width: int) -> int:
    """A gallery keeps every so many pixels of a frame of this size."""
    return math.ceil(math.sqrt(height * width / MOST_PIXELS))


def pack(name: str, photo: np.ndarray, prediction: np.ndarray, truth: np.ndarray | None) -> PackedFrame:
    """Encode a uint8 (H, W, 3) photo at the size of its (L, h, w) maps, which the caller has thinned."""
    height, width = prediction.shape[-2:]
    photo = cv2.cvtColor(cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    files = {
        "photo.jpg": cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, PHOTO_QUALITY])[1].tobytes(),
        "prediction.png": _encode_depth(prediction),
    }
    if truth is not None:
        files["truth.png"] = _encode_depth(truth)
    return PackedFrame(name, files)


def write_gallery(path: Path, frames: Sequence[PackedFrame]) -> None:
    """The same frames give the same bytes, in whatever order they come."""
    frames = sorted(frames, key=lambda frame: frame.name)
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        # A bare ZipInfo carries a fixed date.
        archive.writestr(zipfile.ZipInfo(NAMES_MEMBER), json.dumps([frame.name for frame in frames]))
        for place, frame in enumerate(frames):
            for file, content in frame.files.items():
                archive.writestr(zipfile.ZipInfo(f"{place}/{file}"), content)


class Gallery:
    """Reads single frames. Use it in a ``with`` block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, _EXPECTED, *_ARCHIVE_ERRORS, TypeError):
            self._archive = zipfile.ZipFile(path)
            names = json.loads(self._archive.read(NAMES_MEMBER))
            self._places = {str(name): place for place, name in enumerate(names)}
        self._members = set(self._archive.namelist())

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._archive.close()

    @property
    def names(self) -> list[str]:
        return list(self._places)

    def photo(self, name: str) -> np.ndarray:
        """uint8 (H, W, 3)."""
        return cv2.cvtColor(self._decode(name, "photo.jpg", cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)

    def has_truth(self, name: str) -> bool:
        return f"{self._places[name]}/truth.png" in self._members

    def depth(self, name: str, kind: Literal["prediction", "truth"], height: int) -> np.ndarray:
        """Float32 (L, H, W), nearest layer first and 0 where there is none. ``height`` is the photo's."""
        pixels = self._decode(name, f"{kind}.png", cv2.IMREAD_GRAYSCALE)
        with reading(self.path, _EXPECTED):
            high, low = pixels.reshape(2, -1, height, pixels.shape[1]).astype(np.float32)
        levels = 256 * high + low
        return np.where(levels > 0, np.exp((levels - LEVEL_OF_ONE) / LEVELS_PER_LOG), 0)

    def _decode(self, name: str, file: str, mode: int) -> np.ndarray:
        with reading(self.path, _EXPECTED, *_ARCHIVE_ERRORS):
            content = self._archive.read(f"{self._places[name]}/{file}")
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), mode)
            if pixels is None:
                raise ValueError(f"{file} of '{name}' is not a picture")
            return pixels


def _encode_depth(depth: np.ndarray) -> bytes:
    present = (depth > 0) & (depth < np.inf)
    levels = np.rint(LEVEL_OF_ONE + LEVELS_PER_LOG * np.log(depth.clip(*DEPTH_LIMITS)))
    stacked = np.where(present, levels, 0).astype(np.uint16).reshape(-1, depth.shape[-1])
    high_and_low = np.vstack([stacked >> 8, stacked & 255]).astype(np.uint8)
    return cv2.imencode(".png", high_and_low)[1].tobytes()
