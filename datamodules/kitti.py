"""KITTI depth completion, in the three directory arrangements that peers use."""

import warnings
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.batches import Split
from depthsuite.captures.calibration import read_calibration
from depthsuite.errors import InputError
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo

HOME = "KITTI DC is published at https://www.cvlibs.net/datasets/kitti/eval_depth.php?benchmark=depth_completion."
HEIGHT, WIDTH = 352, 1216
STEPS_PER_METRE = 256.0
RAW_FOLDERS = ("kitti_raw", "rawdata", "raw")
SELECTION_PARENTS = ("", "depth_selection", "data_depth_selection", "data_depth_selection/depth_selection")


@dataclass(frozen=True)
class _Files:
    photo: Path
    lidar: Path
    truth: Path
    calibration: Path
    camera: int = 2


@dataclass(eq=False, kw_only=True)
class KittiDC(CompletionData):
    """``test`` scores the selected validation set; ``predict`` writes the test set's submission.

    Args:
        root: The data set's folder. A partial copy works.
        points: ``sensor`` is the real lidar; ``sensor+beams:16`` keeps 16 of its 64 lines.
        train_top_crop: Rows dropped from the top of the 1216x352 frame in training.
        test_top_crop: The same in ``test``. CompletionFormer drops 100, and OMNI-DC 96.
    """

    png_scale: ClassVar[float | None] = STEPS_PER_METRE
    zip_predictions: ClassVar[bool] = True
    is_benchmark = True

    root: str | Path = field(kw_only=False)
    batch_size: int = 4
    points: str = "sensor"
    crop: tuple[int, int] | None = (240, 1216)
    train_top_crop: int = 100
    test_top_crop: int = 0

    def frames(self, split: Split) -> list[FrameRef]:
        root = Path(self.root).expanduser()
        files = _selection(root, split) if split in ("test", "predict") else _drives(root)
        needed = ["photo"]
        if self.pattern.uses_sensor:
            needed.append("lidar")
        if split == "test" or (self.train_on_truth and split != "predict"):
            needed.append("truth")
        whole = {name: own for name, own in files.items() if all(getattr(own, kind).is_file() for kind in needed)}
        if not whole:
            first = next(iter(files.values()))
            missing = [str(getattr(first, kind)) for kind in needed if not getattr(first, kind).is_file()]
            raise not_found("complete KITTI", root, missing, HOME)
        if len(whole) < len(files):
            if split == "predict":
                raise InputError(
                    f"{len(files) - len(whole)} test frames under {root} lack their lidar. Copy them again."
                )
            warnings.warn(
                f"{len(files) - len(whole)} KITTI frames lack one of: {', '.join(needed)}. They are left out.",
                stacklevel=1,
            )
        top_crop = self._top(split)
        frames = [
            FrameRef(name, own.photo, partial(_read, own, top_crop), (own.lidar, own.truth))
            for name, own in whole.items()
        ]
        return frames if split in ("test", "predict") else hold_out(frames, split)

    def geometry(self, split: Split) -> str:
        return f"KITTI less {self._top(split)} rows"

    def describe(self, split: Split) -> dict[str, Any]:
        return {**super().describe(split), "truth": "raw", "top_crop": self._top(split)}

    def _top(self, split: Split) -> int:
        return {"test": self.test_top_crop, "predict": 0}.get(split, self.train_top_crop)


def _selection(root: Path, split: Split) -> dict[str, _Files]:
    name = "val_selection_cropped" if split == "test" else "test_depth_completion_anonymous"
    folders = [root / parent / name for parent in SELECTION_PARENTS]
    for folder in folders:
        if photos := sorted(folder.glob("image/[!.]*.png")):
            # The word "image" occurs twice in a name, and only the first is the modality.
            return {
                photo.stem: _Files(
                    photo,
                    folder / "velodyne_raw" / photo.name.replace("image", "velodyne_raw", 1),
                    folder / "groundtruth_depth" / photo.name.replace("image", "groundtruth_depth", 1),
                    folder / "intrinsics" / f"{photo.stem}.txt",
                )
                for photo in photos
            }
    raise not_found("KITTI", root, [f"{folder.relative_to(root)}/image/*.png" for folder in folders], HOME)


def _drives(root: Path) -> dict[str, _Files]:
    """Training frames, listed by their lidar, or by their photos in a copy that has no lidar."""
    scans = [
        f"{parent}train/*/proj_depth/velodyne_raw/image_0[23]/[!.]*.png" for parent in ("", "data_depth_velodyne/")
    ]
    photos = [f"{parent}/*/image_0[23]/data/[!.]*.png" for parent in ("train", *(f"{raw}/*" for raw in RAW_FOLDERS))]
    # Each frame as its drive, its camera's folder and its file's name.
    listed = [(scan.parents[3].name, scan.parent.name, scan.name) for pattern in scans for scan in root.glob(pattern)]
    if not listed:
        found = (photo for pattern in photos for photo in root.glob(pattern))
        listed = [(photo.parents[2].name, photo.parents[1].name, photo.name) for photo in found]
    if not listed:
        raise not_found("KITTI training", root, scans + photos, HOME)

    @cache
    def folders(drive: str, camera: str) -> tuple[Path, Path, Path, Path]:
        date = drive.partition("_drive")[0]
        homes = [root / "train" / drive, *(root / raw / date / drive for raw in RAW_FOLDERS)]
        projected = Path("train", drive, "proj_depth")
        lidar = [root / parent / projected / "velodyne_raw" / camera for parent in ("data_depth_velodyne", "")]
        truth = [root / parent / projected / "groundtruth" / camera for parent in ("data_depth_annotated", "")]
        calibrations = [folder / "calib_cam_to_cam.txt" for home in homes for folder in (home, home.parent)]
        return _first([home / camera / "data" for home in homes]), _first(lidar), _first(truth), _first(calibrations)

    files = {}
    for drive, camera, name in sorted(listed):
        photo, lidar, truth, calibration = folders(drive, camera)
        files[f"{drive}/{camera}_{Path(name).stem}"] = _Files(
            photo / name, lidar / name, truth / name, calibration, int(camera[-1])
        )
    return files


def _first(paths: list[Path]) -> Path:
    return next((path for path in paths if path.exists()), paths[0])


_calibration = cache(read_calibration)


def _read(files: _Files, top_crop: int, with_truth: bool) -> Frame:
    """The bottom-centre 1216x352 of the frame, as in the selection sets, less ``top_crop`` rows."""
    frame = {"image": read_photo(files.photo)}
    if files.lidar.is_file():
        frame["measured"] = read_depth(files.lidar, STEPS_PER_METRE)
    if with_truth:
        frame["depth"] = read_depth(files.truth, STEPS_PER_METRE)
    height, width = frame["image"].shape[:2]
    if height < HEIGHT or width < WIDTH or any(values.shape[:2] != (height, width) for values in frame.values()):
        sizes = ", ".join(f"{kind} {values.shape[1]}x{values.shape[0]}" for kind, values in frame.items())
        raise InputError(
            f"{files.photo} has {sizes}; expected one size of at least {WIDTH}x{HEIGHT}. Use the original files."
        )
    top = height - HEIGHT + top_crop
    left = (width - WIDTH) // 2
    frame = {kind: values[top:, left : left + WIDTH].copy() for kind, values in frame.items()}
    if files.calibration.is_file():
        intrinsics = _calibration(files.calibration, None, files.camera).camera_for(None).intrinsics.astype("float32")
        intrinsics[:2, 2] -= left, top
        frame["intrinsics"] = intrinsics
    return frame
