"""Where the frames of ``depthsuite complete`` come from: pairs of files, or a COLMAP model."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from depthsuite.captures.cameras import Camera
from depthsuite.captures.colmap import SPACES_NOTE, find_model, model_files, read_model
from depthsuite.captures.pairing import find_photos, only_file
from depthsuite.captures.poses import read_poses
from depthsuite.captures.sequences import MAX_SECONDS_APART, Pairs, pair_folders
from depthsuite.captures.sparse import SparseDepth, SparseReader
from depthsuite.errors import InputError
from depthsuite.files.orientation import Orientation
from depthsuite.nn.resizing import Size

Note = Callable[[str], None]


class Source(Protocol):
    def names(self) -> list[str]: ...

    def files(self, name: str) -> list[Path]:
        """The frame's photo, its points, and whatever else decides its result."""

    def readings(self, name: str, size: Size, orientation: Orientation) -> list[SparseDepth]:
        """The ways in which the frame's points fit its photo, whose upright size is ``size``."""

    def camera(
        self, name: str, size: Size, depth_turn: Orientation, photo_turn: Orientation
    ) -> tuple[Camera | None, Orientation]:
        """The camera of a photo of upright ``size``, and how to turn its pixels upright."""

    def world_pose(self, name: str) -> np.ndarray | None:
        """(4, 4) from the camera's frame to the world's."""


def open_source(options: Namespace, note: Note) -> Source:
    model = find_model(options.sparse) if options.sparse.is_dir() else None
    if model:
        return ColmapSource(options, model, note)
    if options.supervision:
        raise InputError(f"--supervision needs a COLMAP model, and {options.sparse} holds none. Give its folder.")
    return PairSource(options, note)


class PairSource:
    """Two files, or the pairs in two folders."""

    def __init__(self, options: Namespace, note: Note) -> None:
        if (options.cloud or options.merge) and not options.intrinsics:
            raise InputError("--cloud and --merge need the camera. Give --intrinsics.")
        self.reader = SparseReader.from_files(
            options.intrinsics,
            options.extrinsics,
            options.camera,
            options.depth_intrinsics,
            options.depth_camera,
            options.scale,
            options.orientation,
        )
        self.calibrations = list(filter(None, (options.intrinsics, options.extrinsics, options.depth_intrinsics)))
        image, sparse = options.image, options.sparse
        if image.is_dir():
            poses_apart = [options.poses] if options.poses and options.poses.is_file() else []
            self.pairs = pair_folders(
                image, sparse, [options.out, options.glass_mask, *self.calibrations, *poses_apart]
            )
        else:
            self.pairs = Pairs({image.stem: [image]}, {image.stem: [sparse]}, image.parent, sparse.parent)
        if unpaired := self.pairs.unpaired:
            note(f"Left out {len(unpaired)} photos with no depth within {MAX_SECONDS_APART} s, such as {unpaired[0]}.")
        self.poses = read_poses(options.poses, [*self.names(), *unpaired]) if options.poses else {}
        if options.merge and not options.poses:
            raise InputError("--merge needs to know where the camera stood. Give --poses, or a COLMAP model.")
        if options.poses and (without := [name for name in self.names() if name not in self.poses]):
            note(f"{len(without)} frames have no pose and are not merged, such as {without[0]}.")

    def names(self) -> list[str]:
        return self.pairs.names()

    def files(self, name: str) -> list[Path]:
        return [*self.pairs.files(name), *self.calibrations]

    def readings(self, name: str, size: Size, orientation: Orientation) -> list[SparseDepth]:
        photo, points = self.pairs.files(name)
        return self.reader.readings(points, size, orientation, photo)

    def camera(
        self, name: str, size: Size, depth_turn: Orientation, photo_turn: Orientation
    ) -> tuple[Camera | None, Orientation]:
        calibration = self.reader.calibration
        if calibration is None:
            return None, depth_turn
        turn = calibration.orientation_for(size, depth_turn, photo_turn)
        return calibration.camera_for(turn.stored_size(size), self.pairs.files(name)[0]), turn

    def world_pose(self, name: str) -> np.ndarray | None:
        return self.poses.get(name)


class ColmapSource:
    """The registered photos of a model."""

    def __init__(self, options: Namespace, folder: Path, note: Note) -> None:
        if options.intrinsics or options.poses:
            raise InputError(f"The COLMAP model in {folder} has its own cameras. Drop --intrinsics and --poses.")
        self.image_folder = options.image
        self.model_files = model_files(folder)
        self.registered = read_model(folder)
        self.photos = find_photos(options.image, [options.out, options.glass_mask])
        if not self.photos.keys() & self.registered.keys():
            raise InputError(
                f"{options.image} holds none of the model's photos, such as '{next(iter(self.registered))}'. "
                f"Give the folder that COLMAP's --image_path named. {SPACES_NOTE}"
            )
        if others := sorted(self.photos.keys() - self.registered.keys()):
            note(f"Left out {len(others)} photos that the model does not register, such as {others[0]}.")

    def names(self) -> list[str]:
        return list(self.registered)

    def files(self, name: str) -> list[Path]:
        return [only_file(self.photos, name, f"photo in {self.image_folder}"), *self.model_files]

    def readings(self, name: str, size: Size, orientation: Orientation) -> list[SparseDepth]:
        return [self.registered[name].sparse(size, orientation, self.files(name)[0])]

    def camera(
        self, name: str, size: Size, depth_turn: Orientation, photo_turn: Orientation
    ) -> tuple[Camera | None, Orientation]:
        return self.registered[name].camera(depth_turn.stored_size(size)), depth_turn

    def world_pose(self, name: str) -> np.ndarray:
        return np.linalg.inv(self.registered[name].pose)

    def nearest_depth(self) -> float:
        """Of the points in all photos, a few strays apart."""
        depths = [photo.points[:, 2] for photo in self.registered.values()]
        return min((float(np.quantile(depth[depth > 0], 0.01)) for depth in depths if (depth > 0).any()), default=1.0)
