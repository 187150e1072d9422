"""Sparse depth from any accepted file, in the pixels of its photo."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from depthsuite.captures.calibration import Calibration, read_calibration
from depthsuite.captures.occlusion import drop_hidden
from depthsuite.captures.projection import project, rasterise, unproject
from depthsuite.errors import InputError
from depthsuite.files.clouds import CLOUD_SUFFIXES, read_cloud
from depthsuite.files.depth import DEPTH_SUFFIXES, as_depth, is_colmap_map, read_depth_and_kind
from depthsuite.files.images import check_size
from depthsuite.files.lists import LIST_SUFFIXES, is_map, parse_list, parse_map
from depthsuite.files.orientation import UPRIGHT, Orientation
from depthsuite.files.tables import parse_table, read_text
from depthsuite.nn.resizing import Size, check_same_view

SPARSE_SUFFIXES = DEPTH_SUFFIXES | LIST_SUFFIXES | CLOUD_SUFFIXES

# In a lidar's own frame z is up, so most of a scan, the ground, has z < 0. In a camera's, at most about half has.
_MAX_SCAN_BEHIND = 0.6
_MAX_CLOUD_BEHIND = 0.9


@dataclass(frozen=True)
class SparseDepth:
    """The points of one file.

    Attributes:
        depth: Float32 (h, w), 0 where missing. A depth map keeps its size; points land on the photo's.
        points_read: How many the file holds, with those that the photo does not show.
        whole_numbers: Whether the file holds steps, such as millimetres, that a scale turns into metres.
        orientation: How to turn ``depth`` to match the upright photo.
    """

    depth: np.ndarray
    points_read: int
    whole_numbers: bool = False
    orientation: Orientation = UPRIGHT


def ambiguous_orientation(photo: Path, points: Path, flag: str) -> InputError:
    return InputError(
        f"{photo} has an EXIF rotation, and {points} fits it both as it is shown and as it is stored. Say which "
        f"with {flag} upright or {flag} stored."
    )


@dataclass(frozen=True)
class SparseReader:
    """Reads the sparse depth of one rig's photos.

    Attributes:
        calibration: Of the photo's camera.
        depth_calibration: Of the camera that took the depth maps, if they are not registered to the photos.
        scale: Steps per metre in files of whole numbers.
        orientation: Whether the depth matches the ``upright`` or the ``stored`` photo, if the user said.
    """

    calibration: Calibration | None = None
    depth_calibration: Calibration | None = None
    scale: float | None = None
    orientation: str | None = None

    @classmethod
    def from_files(
        cls,
        intrinsics: Path | None,
        extrinsics: Path | None = None,
        camera: str | int | None = None,
        depth_intrinsics: Path | None = None,
        depth_camera: str | None = None,
        scale: float | None = None,
        orientation: str | None = None,
    ) -> "SparseReader":
        if intrinsics is None:
            return cls(scale=scale, orientation=orientation)
        calibration = read_calibration(intrinsics, extrinsics, camera)
        if not depth_intrinsics and not depth_camera:
            return cls(calibration, scale=scale, orientation=orientation)
        own_file = depth_intrinsics and not depth_intrinsics.samefile(intrinsics)
        second = read_calibration(depth_intrinsics) if depth_intrinsics and own_file else calibration
        choice = depth_camera and depth_camera.lower()
        return cls(calibration, replace(second, choice=choice, flag="--depth_camera"), scale, orientation)

    def turns(self, orientation: Orientation) -> list[Orientation]:
        """How the depth of a photo with this orientation may have to be turned."""
        if orientation == UPRIGHT or self.orientation == "upright":
            return [UPRIGHT]
        return [orientation] if self.orientation == "stored" else [UPRIGHT, orientation]

    def readings(self, path: Path, size: Size, orientation: Orientation, photo: Path | None) -> list[SparseDepth]:
        """The ways in which the file fits a photo of upright ``size``: as it is shown, as it is stored, or both."""
        found, errors = [], []
        for turn in self.turns(orientation):
            try:
                found.append(replace(self.read(path, turn.stored_size(size), photo), orientation=turn))
            except InputError as error:
                errors.append(error)
        if not found:
            raise errors[0]
        return found

    def read(self, path: Path, size: Size, photo: Path | None = None) -> SparseDepth:
        """The points of ``path``, for a photo of ``size``."""
        suffix = path.suffix.lower()
        if suffix in CLOUD_SUFFIXES and not is_colmap_map(path):
            return self._read_cloud(path, size, photo)
        whole_numbers = False
        if suffix in LIST_SUFFIXES:
            table = parse_table(read_text(path, "a list of u, v, depth"), path)
            if not is_map(table):
                if self.depth_calibration:
                    raise InputError(f"{path} is a list; expected a depth map from the second camera.")
                points = parse_list(table, size, path)
                return SparseDepth(as_depth(rasterise([points], size)), int((points[:, 2] > 0).sum()))
            values = parse_map(table, size)
            check_size(values.shape, path)
            depth = as_depth(values, path)
        else:
            depth, whole_numbers = read_depth_and_kind(path, self.scale or 1)
        sparse = SparseDepth(depth, int(np.count_nonzero(depth)), whole_numbers)
        if self.depth_calibration:
            return self._register(sparse, path, size, photo)
        check_same_view(size, (depth.shape[0], depth.shape[1]), str(path))
        return sparse

    def _read_cloud(self, path: Path, size: Size, photo: Path | None) -> SparseDepth:
        points = read_cloud(path)
        if self.calibration is None:
            raise InputError(f"{path} holds 3D points, which need the camera's intrinsics. Give --intrinsics.")
        camera = self.calibration.camera_for(size, photo)
        with np.errstate(invalid="ignore", over="ignore"):
            behind = int((points @ camera.pose[2, :3].astype(np.float32) + camera.pose[2, 3] < 0).sum())
        most_behind = _MAX_SCAN_BEHIND if path.suffix.lower() == ".bin" else _MAX_CLOUD_BEHIND
        wrong_frame = self.calibration.extrinsics is None and behind > most_behind * len(points)
        depth = project(points, camera, size)
        if wrong_frame or (len(points) and not depth.any()):
            raise InputError(
                f"{behind} of the {len(points)} points of {path} are behind the camera, and "
                f"{np.count_nonzero(depth)} land on the photo. Expected x right, y down and z forward; OpenGL, "
                "Blender and ARKit have y up and z backward, and a lidar has z up. Give the transform into the "
                "camera's frame with --extrinsics: for OpenGL's axes, the rows 1 0 0 0, 0 -1 0 0 and 0 0 -1 0."
            )
        drop_hidden(depth)
        return SparseDepth(depth, len(points))

    def _register(self, sparse: SparseDepth, path: Path, size: Size, photo: Path | None) -> SparseDepth:
        """The second camera's map, as the photo's camera sees it."""
        assert self.calibration and self.depth_calibration
        source = self.depth_calibration.view_for((sparse.depth.shape[0], sparse.depth.shape[1]))
        camera = self.calibration.camera_for(size, photo)
        if self.calibration.extrinsics is None and source in self.calibration.views:
            chained = self.calibration.between(source, self.calibration.view_for(size, photo))
            # Without a chain, the projection matrices of a stereo pair say where each camera is.
            offset = np.linalg.inv(source.camera.pose) if chained is None else chained
            camera = replace(camera, pose=camera.pose @ offset)
        if sparse.whole_numbers and self.scale is None and camera.pose[:3, 3].any():
            raise InputError(
                f"{path} holds whole numbers, and the offset between the cameras is in metres. Give the steps per "
                "metre, such as --scale 1000 for millimetres."
            )
        depth = rasterise((camera.project(points) for points, _ in unproject(sparse.depth, source.camera)), size)
        drop_hidden(depth)
        return replace(sparse, depth=depth)
