"""RGB-D sequences: which depth goes with which photo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from depthsuite.captures.pairing import files_by_name, find_photos, only_file
from depthsuite.captures.sparse import SPARSE_SUFFIXES
from depthsuite.errors import InputError

Files = dict[str, list[Path]]

MAX_SECONDS_APART = 0.02  # a little over half a frame at 30 Hz, as in TUM's own pairing

_PHOTO_ROLES = ("color", "colour", "rgb", "image", "images")
_DEPTH_ROLES = ("depth", "sparse")
# nuScenes writes NAME.pcd.bin, and COLMAP NAME.jpg.geometric.bin beside a less filtered NAME.jpg.photometric.bin.
_INNER_SUFFIX = re.compile(r"\.pcd$|\.\w+\.(geometric|photometric)$")
# Seconds as TUM writes them, Redwood's frame number and microseconds, and nanoseconds as ROS and EuRoC do.
_STAMPS = ((r"(\d+\.\d{3,})", 1.0), (r"\d{7}-(\d{12})", 1e-6), (r"(\d{19})", 1e-9))


@dataclass(frozen=True)
class Pairs:
    """Photos and depth files by the frame's name.

    Attributes:
        unpaired: Photos with a time stamp at which no depth was taken. Every recording has a few.
    """

    photos: Files
    depths: Files
    image_folder: Path
    depth_folder: Path
    unpaired: list[str] = field(default_factory=list)

    def names(self) -> list[str]:
        return sorted(self.photos.keys() | self.depths.keys())

    def files(self, name: str) -> tuple[Path, Path]:
        photo = only_file(self.photos, name, f"photo in {self.image_folder}")
        return photo, only_file(self.depths, name, f"depth in {self.depth_folder}")


def pair_folders(image: Path, sparse: Path, skip: Sequence[Path | None] = ()) -> Pairs:
    """Pair by name, by name less a suffix such as ``.depth``, or by the nearest time stamp.

    Args:
        skip: Folders and files that hold no frames.
    """
    if image.samefile(sparse):
        return _pair_one_folder(image, skip)
    photos = find_photos(image, [*skip, sparse])
    depths = find_sparse(sparse, [*skip, image])
    if not photos.keys() & depths.keys():
        photos = _with_role(photos, _PHOTO_ROLES) or photos
        depths = _with_role(depths, _DEPTH_ROLES) or depths
    photo_times, depth_times = time_stamps(list(photos)), time_stamps(list(depths))
    if photo_times is None or depth_times is None:
        return Pairs(photos, depths, image, sparse)
    depth_files = list(depths.values())
    matches = dict(zip(photos, nearest_in_time(photo_times, depth_times), strict=True))
    paired = {name: depth_files[index] for name, index in matches.items() if index is not None}
    if not paired:
        raise InputError(
            f"No depth in {sparse} was taken within {MAX_SECONDS_APART} s of a photo in {image}, by the time "
            "stamps in their names. Check the folders, or give each pair one name."
        )
    unpaired = [name for name in photos if name not in paired]
    return Pairs({name: photos[name] for name in paired}, paired, image, sparse, unpaired)


def find_sparse(folder: Path, skip: Sequence[Path | None] = ()) -> Files:
    """Sparse depth files by the name of their photo."""
    files = files_by_name(folder, SPARSE_SUFFIXES, skip)
    found: Files = {}
    for name, paths in files.items():
        superseded = name.endswith(".photometric") and f"{name.removesuffix('photometric')}geometric" in files
        if not superseded:
            found.setdefault(_INNER_SUFFIX.sub("", name), []).extend(paths)
    return found


def time_stamps(names: Sequence[str]) -> np.ndarray | None:
    """Seconds, if every name is a time stamp."""
    for pattern, seconds in _STAMPS:
        found = [re.fullmatch(pattern, name) for name in names]
        if found and all(found):
            return np.array([float(match[1]) * seconds for match in found if match])
    return None


def nearest_in_time(times: np.ndarray, others: np.ndarray) -> list[int | None]:
    """For each time, the index of the nearest of ``others``, if that is near enough."""
    order = np.argsort(others)
    midpoints = (others[order][1:] + others[order][:-1]) / 2
    nearest = order[np.searchsorted(midpoints, times)]
    close = abs(others[nearest] - times) <= MAX_SECONDS_APART
    return [int(index) if is_close else None for index, is_close in zip(nearest, close, strict=True)]


def _pair_one_folder(folder: Path, skip: Sequence[Path | None]) -> Pairs:
    image, sparse = (
        [folder / role for role in roles if (folder / role).is_dir()] for roles in (_PHOTO_ROLES, _DEPTH_ROLES)
    )
    if len(image) == len(sparse) == 1 and not image[0].samefile(sparse[0]):
        return pair_folders(image[0], sparse[0], skip)
    photos = _with_role(find_photos(folder, skip), _PHOTO_ROLES)
    depths = _with_role(find_sparse(folder, skip), _DEPTH_ROLES)
    if not photos or not depths:
        raise InputError(
            f"The photos and the depth in {folder} can't be told apart; expected names such as 0.color.jpg and "
            "0.depth.png. Rename them, or give a folder of each."
        )
    return Pairs(photos, depths, folder, folder)


def _with_role(files: Files, roles: Sequence[str]) -> Files:
    """The files whose name ends in one of ``roles``, by the rest of it."""
    ending = re.compile(rf"(.+)[._-](?:{'|'.join(roles)})", re.IGNORECASE)
    found: Files = {}
    for name, paths in files.items():
        if match := ending.fullmatch(name):
            found.setdefault(match[1], []).extend(paths)
    return found
