"""COLMAP's sparse models, text or binary."""

import math
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from depthsuite.captures.calibration import naming
from depthsuite.captures.calibration_formats import colmap_camera
from depthsuite.captures.cameras import Camera, transform
from depthsuite.captures.projection import rasterise
from depthsuite.captures.sparse import SparseDepth
from depthsuite.completion.working_size import resize_intrinsics
from depthsuite.errors import InputError, reading
from depthsuite.files.orientation import UPRIGHT, Orientation
from depthsuite.nn.resizing import Size, is_same_view

MAX_REPROJECTION_ERROR = 2.0  # pixels, averaged over a point's track
LEAST_TRIANGULATION_ANGLE = math.radians(1.5)

SPACES_NOTE = "A text model cuts each name at its first space; a binary one does not."

_ACCEPTED = "a COLMAP model: cameras, images and points3D, as .bin or .txt"
_MODEL_FOLDERS = ("", "0", "sparse", "sparse/0")


@dataclass(frozen=True)
class RegisteredPhoto:
    """A photo's camera, and the points that it sees.

    Attributes:
        pose: (4, 4) from the world's frame to the camera's.
        points: (N, 3) u, v and depth of the well triangulated ones, with the first pixel's centre at (0.5, 0.5).
        points_seen: Their number, with the badly triangulated ones.
    """

    folder: Path
    lens_model: str
    parameters: list[float]
    size: Size
    pose: np.ndarray
    points: np.ndarray
    points_seen: int

    def sparse(self, size: Size, orientation: Orientation, photo: Path) -> SparseDepth:
        """The points on a photo of upright ``size``, which may be a smaller copy.

        COLMAP ignores the EXIF orientation. A model that fits only the upright photo was made by another tool.
        """
        stored_size = orientation.stored_size(size)
        for turn, grid in ((orientation, stored_size), (UPRIGHT, size)):
            if is_same_view(self.size, grid):
                zoom = grid[1] / self.size[1], grid[0] / self.size[0], 1
                depth = rasterise([self.points * zoom - (0.5, 0.5, 0)], grid)
                return SparseDepth(depth, self.points_seen, orientation=turn)
        raise InputError(
            f"{photo} is {stored_size[1]}x{stored_size[0]}, but its camera in {self.folder} is "
            f"{self.size[1]}x{self.size[0]}. Give the photos that the model was made from, or smaller copies."
        )

    def camera(self, size: Size) -> Camera:
        with naming(self.folder):
            camera = colmap_camera(self.lens_model, self.size, self.parameters)
        intrinsics = resize_intrinsics(camera.intrinsics, self.size, size).astype(float)
        return replace(camera, intrinsics=intrinsics, size=size, pose=self.pose)


def find_model(folder: Path) -> Path | None:
    """The folder with a model's files: this one, or the usual one below it."""
    for candidate in (folder / name for name in _MODEL_FOLDERS):
        if any(path.with_stem("images").is_file() for path in model_files(candidate) if path.stem == "cameras"):
            if candidate.name == "0" and candidate != folder and model_files(candidate.with_name("1")):
                raise InputError(f"{candidate.parent} holds several COLMAP models. Give one, such as {candidate}.")
            return candidate
    return None


def model_files(folder: Path) -> list[Path]:
    stems = ("cameras", "images", "points3D", "rigs", "frames")
    paths = [folder / f"{stem}{suffix}" for stem in stems for suffix in (".bin", ".txt")]
    return [path for path in paths if path.is_file()]


def read_model(folder: Path) -> dict[str, RegisteredPhoto]:
    """The registered photos, by relative path without the suffix."""
    try:
        import pycolmap
    except ImportError as error:
        raise InputError("Reading a COLMAP model needs one more package. Run: pip install pycolmap") from error
    with reading(folder, _ACCEPTED, RuntimeError, IndexError, MemoryError):
        model = pycolmap.Reconstruction(folder)
        row_of = {point_id: row for row, point_id in enumerate(model.points3D)}
        values = np.array([(*point.xyz, point.error) for point in model.points3D.values()]).reshape(-1, 4)
        positions, errors = values[:, :3], values[:, 3]
        images = [image for image in model.images.values() if image.has_pose]
        # For each image, the rows of the points that it sees, and where it sees them.
        rows, pixels = [], []
        for image in images:
            observations = image.get_observation_points2D()
            point_ids = [seen.point3D_id for seen in observations]
            if lacking := {point_id for point_id in point_ids if point_id not in row_of}:
                raise InputError(
                    f"In {folder}, {image.name} sees {len(lacking)} points that points3D lacks. Give the files "
                    "of one reconstruction, or run colmap point_triangulator."
                )
            rows.append(np.array([row_of[point_id] for point_id in point_ids], int))
            pixels.append(np.array([seen.xy for seen in observations]).reshape(-1, 2))
    if not any(len(seen) for seen in rows):
        raise InputError(f"No photo of the COLMAP model in {folder} sees a 3D point. Run colmap point_triangulator.")
    angles = _triangulation_angles(positions, [image.projection_center() for image in images], rows)
    reliable = (errors <= MAX_REPROJECTION_ERROR) & (angles >= LEAST_TRIANGULATION_ANGLE)
    photos = {}
    for image, seen, where in zip(images, rows, pixels, strict=True):
        name = unicodedata.normalize("NFC", str(PurePosixPath(image.name.replace("\\", "/")).with_suffix("")))
        pose = np.vstack([image.cam_from_world().matrix(), (0, 0, 0, 1)])
        points = np.column_stack([where, transform(pose, positions[seen])[:, 2]])[reliable[seen]]
        if name in photos:
            raise InputError(
                f"The COLMAP model in {folder} has two photos called '{name}', less their suffixes. Rename them. "
                f"{SPACES_NOTE}"
            )
        lens = image.camera
        size = lens.height, lens.width
        photos[name] = RegisteredPhoto(folder, lens.model.name, lens.params.tolist(), size, pose, points, len(seen))
    return dict(sorted(photos.items()))


def _triangulation_angles(positions: np.ndarray, centres: list[np.ndarray], rows: list[np.ndarray]) -> np.ndarray:
    """About the widest angle between each point's rays, in radians: the diagonal of the box around their directions."""
    lowest, highest = np.ones_like(positions), -np.ones_like(positions)
    for centre, seen in zip(centres, rows, strict=True):
        rays = positions[seen] - centre
        rays /= np.linalg.norm(rays, axis=1, keepdims=True).clip(1e-12)
        lowest[seen] = np.minimum(lowest[seen], rays)
        highest[seen] = np.maximum(highest[seen], rays)
    return np.linalg.norm(highest - lowest, axis=1)
