"""Your own files."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch

from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.batches import Split
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.captures.sequences import find_sparse
from depthsuite.captures.sparse import SparseDepth, SparseReader, ambiguous_orientation
from depthsuite.completion.placement import LEAST_LEAD, place_points
from depthsuite.completion.working_size import WORKING_PIXELS, resize_intrinsics, shrink_photo, shrink_points
from depthsuite.errors import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES, read_depth_and_kind
from depthsuite.files.images import PHOTO_SUFFIXES, read_oriented_photo
from depthsuite.files.orientation import UPRIGHT, Orientation
from depthsuite.nn.resizing import Size, check_same_view, is_same_view, resize_depth
from depthsuite.runtime.cache import ArrayCache
from depthsuite.runtime.digests import file_stamps, fingerprint

# Points this many times the truth, either way, are taken to be in another unit.
WRONG_UNIT_RATIO = 20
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
        intrinsics: A calibration file, for 3D points and for a refiner that asks for it.
        extrinsics: The lidar-to-camera transform, for 3D points in another frame.
        camera: Which of the calibration file's cameras took the photos.
        orientation: Whether depth matches a photo after or before its EXIF rotation, where both would fit.
        points: ``auto`` is the real sparse depth if there is any, and else 500 points of the truth.
        depth_intrinsics: The calibration of a second camera that took the sparse depth. Truth is not moved.
        depth_camera: Which camera that is, in ``depth_intrinsics`` or else in ``intrinsics``.
    """

    png_scale: ClassVar[float | None] = None

    root: str | Path = field(kw_only=False)
    photos: str | None = None
    sparse: str | None = None
    truth: str | None = None
    scale: float | None = None
    intrinsics: str | None = None
    extrinsics: str | None = None
    camera: str | int | None = None
    orientation: Literal["upright", "stored"] | None = None
    points: str = "auto"
    batch_size: int = 4
    depth_intrinsics: str | None = None
    depth_camera: str | int | None = None

    def __post_init__(self) -> None:
        if self.points == "auto":
            self.points = "sensor" if self._folder("sparse") else "uniform:500"
        super().__post_init__()

    def frames(self, split: Split) -> list[FrameRef]:
        sparse_folder = self._folder("sparse")
        truth_folder = self._folder("truth")
        photos = self._photos(skip=[sparse_folder, truth_folder])
        sparse = find_sparse(sparse_folder) if sparse_folder else {}
        truth = files_by_name(truth_folder, DEPTH_SUFFIXES) if truth_folder else {}
        calibration_files = [Path(path) for path in (self.intrinsics, self.extrinsics, self.depth_intrinsics) if path]
        reader = self._reader()
        frames = []
        for name in photos:
            files = _FrameFiles(
                name=name,
                photo=only_file(photos, name, "photo"),
                sparse=only_file(sparse, name, f"sparse depth in {sparse_folder}") if sparse_folder else None,
                truth_candidates=truth.get(name, []),
                truth_folder=truth_folder or Path(self.root) / "truth",
                reader=reader,
                calibration_files=calibration_files,
            )
            read = files.read_once if split in ("train", "val") else files.read
            frames.append(FrameRef(name, files.photo, read, (*files.inputs(), *files.truth_candidates)))
        return frames if split in ("test", "predict") else hold_out(frames, split)

    def describe(self, split: Split) -> dict[str, Any]:
        settings = {
            "root": str(Path(self.root).expanduser().resolve()),
            "photos": self.photos,
            "sparse": self.sparse,
            "truth_folder": self.truth,
            "scale": self.scale,
            "intrinsics": self.intrinsics,
            "extrinsics": self.extrinsics,
            "camera": None if self.camera is None else str(self.camera),
            "orientation": self.orientation,
            "depth_intrinsics": self.depth_intrinsics,
            "depth_camera": None if self.depth_camera is None else str(self.depth_camera),
        }
        return {
            **super().describe(split),
            "truth": "given",
            **{name: value for name, value in settings.items() if value},
        }

    def steps_per_metre(self) -> float:
        return self.scale or 1

    def _reader(self) -> SparseReader:
        depth_camera = None if self.depth_camera is None else str(self.depth_camera)
        if (self.depth_intrinsics or depth_camera) and not self.intrinsics:
            raise InputError("Depth from a second camera needs the photo's camera too. Give --data.intrinsics.")
        paths = self.intrinsics, self.extrinsics, self.depth_intrinsics
        intrinsics, extrinsics, depth_intrinsics = (Path(path) if path else None for path in paths)
        return SparseReader.from_files(
            intrinsics, extrinsics, self.camera, depth_intrinsics, depth_camera, self.scale, self.orientation
        )

    def _photos(self, skip: list[Path | None]) -> dict[str, list[Path]]:
        root = Path(self.root).expanduser()
        folder = self._folder("photos") or root
        photos = files_by_name(folder, PHOTO_SUFFIXES, skip) if folder.is_dir() else {}
        if not photos:
            patterns = [f"{name}/*" for name in FOLDERS["photos"]]
            raise not_found("photo", root, patterns, "Photos may also lie in the root itself.")
        return photos

    def _folder(self, role: str) -> Path | None:
        root = Path(self.root).expanduser()
        if named := getattr(self, role):
            return root / Path(named).expanduser()
        return next((root / name for name in FOLDERS[role] if (root / name).is_dir()), None)


@dataclass(frozen=True)
class _FrameFiles:
    """One frame's files. Its truth is looked for only when it is read, since training may have none."""

    name: str
    photo: Path
    sparse: Path | None
    truth_candidates: list[Path]
    truth_folder: Path
    reader: SparseReader
    calibration_files: list[Path]

    def inputs(self) -> list[Path]:
        """What is read besides the photo and the truth."""
        return [self.sparse, *self.calibration_files] if self.sparse else self.calibration_files

    def truth(self) -> Path:
        return only_file({self.name: self.truth_candidates}, self.name, f"ground truth in {self.truth_folder}")

    def read_once(self, with_truth: bool) -> Frame:
        """Through the cache: decoding and shrinking a large photo takes longer than a training step."""
        sources = [self.photo, *self.inputs()]
        if with_truth:
            sources.append(self.truth())
        cameras = [chosen and [chosen.choice] for chosen in (self.reader.calibration, self.reader.depth_calibration)]
        settings = self.reader.scale, self.reader.orientation, cameras
        key = fingerprint(file_stamps(sources), settings, with_truth, WORKING_PIXELS, LEAST_LEAD)
        return ArrayCache("frames").fetch(key, partial(self.read, with_truth))

    def read(self, with_truth: bool) -> Frame:
        photo, orientation = read_oriented_photo(self.photo)
        frame = {"image": shrink_photo(photo)}
        full_size = photo.shape[0], photo.shape[1]
        size = frame["image"].shape[:2]
        sparse = self._read_sparse(self.sparse, full_size, orientation) if self.sparse else None
        if sparse:
            frame["measured"] = shrink_points(place_points(sparse.orientation.upright(sparse.depth), photo), full_size)
        if self.reader.calibration:
            matrix = self._intrinsics(full_size, sparse.orientation if sparse else UPRIGHT, orientation)
            frame["intrinsics"] = resize_intrinsics(matrix, full_size, size)
        if with_truth:
            truth = self._read_truth(full_size, orientation, sparse)
            frame["depth"] = resize_depth(torch.from_numpy(truth)[None, None], size)[0, 0].numpy()
            if sparse:
                self._check_units(frame["measured"], frame["depth"], sparse.whole_numbers)
        return frame

    def _read_sparse(self, path: Path, size: Size, orientation: Orientation) -> SparseDepth:
        readings = self.reader.readings(path, size, orientation, self.photo)
        if len(readings) > 1:
            raise ambiguous_orientation(self.photo, path, "--data.orientation")
        return readings[0]

    def _intrinsics(self, size: Size, depth_turn: Orientation, photo_turn: Orientation) -> np.ndarray:
        assert self.reader.calibration
        turn = self.reader.calibration.orientation_for(size, depth_turn, photo_turn)
        camera = self.reader.calibration.camera_for(turn.stored_size(size), self.photo)
        return turn.upright_intrinsics(camera.intrinsics, size)

    def _read_truth(self, size: Size, orientation: Orientation, sparse: SparseDepth | None) -> np.ndarray:
        """Upright. Where it would fit either way, it lies as the sparse depth does."""
        path = self.truth()
        truth, whole_numbers = read_depth_and_kind(path, self.reader.scale or 1)
        if whole_numbers and self.reader.scale is None:
            raise _needs_scale(path)
        shape = truth.shape[0], truth.shape[1]
        turns = [turn for turn in self.reader.turns(orientation) if is_same_view(turn.stored_size(size), shape)]
        if len(turns) > 1 and sparse is None:
            raise ambiguous_orientation(self.photo, path, "--data.orientation")
        turn = sparse.orientation if sparse and len(turns) > 1 else (turns or [UPRIGHT])[0]
        check_same_view(turn.stored_size(size), shape, str(path))
        return turn.upright(truth)

    def _check_units(self, measured: np.ndarray, truth: np.ndarray, whole_numbers: bool) -> None:
        if whole_numbers and self.reader.scale is None:
            raise _needs_scale(self.sparse)
        both = (measured > 0) & (truth > 0)
        ratio = np.median(measured[both] / truth[both]) if both.any() else 1
        if not 1 / WRONG_UNIT_RATIO < ratio < WRONG_UNIT_RATIO:
            raise InputError(
                f"The points of {self.sparse} are {ratio:.3g} times {self.truth()}, so their units differ. Save "
                "floats in metres, and give the steps per metre of 16-bit files with --data.scale."
            )


def _needs_scale(path: Path | None) -> InputError:
    return InputError(
        f"{path} holds whole numbers, and scores are in metres. Give its steps per metre, "
        "such as --data.scale 1000 for millimetres."
    )
