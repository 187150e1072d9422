"""Your own files."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import torch

from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.batches import Split
from depthsuite.captures.cameras import Calibration, read_calibration
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.completion.working_size import WORKING_PIXELS, resize_intrinsics, shrink_photo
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
        intrinsics: A calibration file, for 3D points and for a refiner that asks for it.
        extrinsics: The lidar-to-camera transform, for 3D points in another frame.
        points: ``auto`` is the real sparse depth if there is any, and else 500 points of the truth.
    """

    png_scale: ClassVar[float | None] = None

    root: str | Path = field(kw_only=False)
    photos: str | None = None
    sparse: str | None = None
    truth: str | None = None
    scale: float | None = None
    intrinsics: str | None = None
    extrinsics: str | None = None
    points: str = "auto"
    batch_size: int = 4

    def __post_init__(self) -> None:
        if self.points == "auto":
            self.points = "sensor" if self._folder("sparse") else "uniform:500"
        super().__post_init__()

    def frames(self, split: Split) -> list[FrameRef]:
        sparse_folder = self._folder("sparse")
        truth_folder = self._folder("truth")
        photos = self._photos(skip=[sparse_folder, truth_folder])
        sparse = files_by_name(sparse_folder, SPARSE_SUFFIXES) if sparse_folder else {}
        truth = files_by_name(truth_folder, DEPTH_SUFFIXES) if truth_folder else {}
        calibration_files = [Path(path) for path in (self.intrinsics, self.extrinsics) if path]
        calibration = self._calibration()
        frames = []
        for name in photos:
            files = _FrameFiles(
                name=name,
                photo=only_file(photos, name, "photo"),
                sparse=only_file(sparse, name, f"sparse depth in {sparse_folder}") if sparse_folder else None,
                truth_candidates=truth.get(name, []),
                truth_folder=truth_folder or Path(self.root) / "truth",
                calibration=calibration,
                calibration_files=calibration_files,
                scale=self.scale,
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
        }
        return {
            **super().describe(split),
            "truth": "given",
            **{name: value for name, value in settings.items() if value},
        }

    def steps_per_metre(self) -> float:
        return self.scale or 1

    def _calibration(self) -> Calibration | None:
        if not self.intrinsics:
            return None
        return read_calibration(Path(self.intrinsics), Path(self.extrinsics) if self.extrinsics else None)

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
    calibration: Calibration | None
    calibration_files: list[Path]
    scale: float | None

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
        key = fingerprint(file_stamps(sources), self.scale, with_truth, WORKING_PIXELS)
        return ArrayCache("frames").fetch(key, partial(self.read, with_truth))

    def read(self, with_truth: bool) -> Frame:
        photo = read_photo(self.photo)
        frame = {"image": shrink_photo(photo)}
        full_size = photo.shape[:2]
        size = frame["image"].shape[:2]
        if self.calibration:
            frame["intrinsics"] = resize_intrinsics(self.calibration.intrinsics_for(full_size), full_size, size)
        if self.sparse:
            points = torch.from_numpy(read_sparse(self.sparse, full_size, self.calibration, self.scale or 1))
            check_same_view(full_size, size_of(points), str(self.sparse))
            frame["measured"] = resize_sparse(points, size).numpy()
        if with_truth:
            truth = self._read_truth()
            check_same_view(full_size, size_of(truth), str(self.truth()))
            frame["depth"] = resize_depth(truth[None, None], size)[0, 0].numpy()
        return frame

    def _read_truth(self) -> torch.Tensor:
        path = self.truth()
        if self.scale is None and path.suffix.lower() in INTEGER_SUFFIXES:
            raise InputError(
                f"{path} holds whole numbers, and scores are in metres. Give its steps per metre, "
                "such as --data.scale 1000 for millimetres."
            )
        return torch.from_numpy(read_depth(path, self.scale or 1))
