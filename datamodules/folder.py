"""Your own files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import torch

from datamodules.base import Split
from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.captures.cameras import Calibration, read_calibration
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.completion.completer import WORKING_PIXELS, shrink_photo
from depthsuite.errors import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES, INTEGER_SUFFIXES, read_depth
from depthsuite.files.images import PHOTO_SUFFIXES, read_photo
from depthsuite.files.points import SPARSE_SUFFIXES, read_sparse
from depthsuite.nn.resizing import check_same_view, resize_depth, resize_sparse, size_of
from depthsuite.runtime.cache import ArrayCache
from depthsuite.runtime.digests import file_stamps, fingerprint

FOLDERS = {
    "photos": ("rgb", "images", "image", "photos", "color"),
    "sparse": ("sparse", "sparse_depth"),
    "truth": ("truth", "gt", "groundtruth", "depth"),
}


@dataclass(eq=False, kw_only=True)
class Folder(CompletionData):
    """Photos, and optionally sparse depth and truth, paired by name. Photos alone can train.

    ``fit`` holds 5% of the frames out for validation; ``test`` and ``predict`` use them all. Frames
    above half a megapixel are shrunk to that, as ``Completer`` shrinks them.

    Args:
        root: Holds ``rgb/``, ``sparse/`` and ``truth/``, or just the photos.
        photos: The photos' folder, below ``root`` or absolute, if it has another name.
        sparse: The same, for sparse depth.
        truth: The same, for ground truth.
        scale: Steps per metre in 16-bit files. Only scores in metres need it.
        intrinsics: A calibration file, for 3D points.
        extrinsics: The lidar-to-camera transform, for 3D points in another frame.
        points: ``auto`` is the real sparse depth if there is any, and else 500 points of the truth.
    """

    png_scale: ClassVar[float | None] = None

    root: str
    photos: str | None = None
    sparse: str | None = None
    truth: str | None = None
    scale: float | None = None
    intrinsics: str | None = None
    extrinsics: str | None = None
    points: str = "auto"

    def __post_init__(self) -> None:
        if self.points == "auto":
            self.points = "sensor" if self._folder("sparse") else "uniform:500"
        super().__post_init__()

    def frames(self, split: Split) -> list[FrameRef]:
        root, sparse_folder, truth_folder = (
            Path(self.root).expanduser(),
            self._folder("sparse"),
            self._folder("truth"),
        )
        photo_folder = self._folder("photos") or root
        photos = (
            files_by_name(photo_folder, PHOTO_SUFFIXES, [sparse_folder, truth_folder]) if photo_folder.is_dir() else {}
        )
        if not photos:
            raise not_found(
                "photo", root, [f"{name}/*" for name in FOLDERS["photos"]], "Photos may also lie in the root itself."
            )
        sparse = files_by_name(sparse_folder, SPARSE_SUFFIXES) if sparse_folder else None
        truth = files_by_name(truth_folder, DEPTH_SUFFIXES) if truth_folder else {}
        calibration = (
            read_calibration(Path(self.intrinsics), Path(self.extrinsics) if self.extrinsics else None)
            if self.intrinsics
            else None
        )
        frames = []
        for name in photos:
            photo = only_file(photos, name, "photo")
            points = None if sparse is None else only_file(sparse, name, f"sparse depth in {sparse_folder}")
            find_truth = partial(
                only_file, {name: truth.get(name, [])}, name, f"ground truth in {truth_folder or root / 'truth'}"
            )
            read = partial(_read, photo, points, find_truth, calibration, self.scale)
            if split in ("train", "val"):
                sources = [Path(path) for path in (photo, points, self.intrinsics, self.extrinsics) if path]
                read = partial(_read_once, read, sources, find_truth, self.scale)
            frames.append(FrameRef(name, photo, read))
        return frames if split in ("test", "predict") else hold_out(frames, split)

    def describe(self, split: Split) -> dict[str, Any]:
        return {**super().describe(split), "truth": "given", "root": str(Path(self.root).expanduser().resolve())}

    def _folder(self, role: str) -> Path | None:
        root = Path(self.root).expanduser()
        if named := getattr(self, role):
            return root / Path(named).expanduser()
        return next((root / name for name in FOLDERS[role] if (root / name).is_dir()), None)


def _read_once(
    read: Callable[[bool], Frame],
    sources: list[Path],
    find_truth: Callable[[], Path],
    scale: float | None,
    with_truth: bool,
) -> Frame:
    """Through the cache: decoding and shrinking a large photo takes longer than a training step."""
    stamps = file_stamps([*sources, find_truth()] if with_truth else sources)
    key = fingerprint(stamps, scale, with_truth, WORKING_PIXELS)
    return ArrayCache("frames").fetch(key, partial(read, with_truth))


def _read(
    photo: Path,
    sparse: Path | None,
    find_truth: Callable[[], Path],
    calibration: Calibration | None,
    scale: float | None,
    with_truth: bool,
) -> Frame:
    full = read_photo(photo)
    frame = {"image": shrink_photo(full)}
    full_size, size = full.shape[:2], frame["image"].shape[:2]
    if sparse:
        points = torch.from_numpy(read_sparse(sparse, full_size, calibration, scale or 1))
        check_same_view(full_size, size_of(points), str(sparse))
        frame["measured"] = resize_sparse(points, size).numpy()
    if with_truth:
        path = find_truth()
        if scale is None and path.suffix.lower() in INTEGER_SUFFIXES:
            raise InputError(
                f"{path} holds whole numbers, and scores are in metres. Give its steps per metre, "
                "such as --data.scale 1000 for millimetres."
            )
        truth = torch.from_numpy(read_depth(path, scale or 1))
        check_same_view(full_size, size_of(truth), str(path))
        frame["depth"] = resize_depth(truth[None, None], size)[0, 0].numpy()
    return frame
