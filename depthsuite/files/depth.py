"""Depth maps. Values keep the file's unit, and 0 means missing."""

import re
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.files.arrays import open_npy, read_npz
from depthsuite.files.atomic import atomic_path
from depthsuite.files.images import IMAGE_ERRORS, MAX_PIXELS, check_size, open_image
from depthsuite.files.kinds import foreign_kind

INTEGER_SUFFIXES = frozenset({".png", ".pgm"})
DEPTH_SUFFIXES = INTEGER_SUFFIXES | {".tif", ".tiff", ".pfm", ".npy", ".npz", ".exr"}
ACCEPTED = "a one-channel depth map: 16-bit PNG, PGM or TIFF, .npy, .npz, .pfm, .exr or COLMAP's .bin"
MAX_STEPS = np.iinfo(np.uint16).max
# Sensors and renderers write "nothing here" as the largest 16-bit whole number or float, or as a huge one.
NO_READING = (float(MAX_STEPS), float(np.finfo(np.float16).max))
BACKGROUND = 1e9

_LEAST_FAR_PLANE = 100
_FAR_PLANE_GAP = 10  # a far clipping plane is at least this many times as far as everything else
_COLMAP_HEADER = re.compile(rb"(\d{1,9})&(\d{1,9})&(\d{1,9})&")  # width, height and channels
_PFM_HEADER = re.compile(rb"P[Ff]\s+(\d{1,9})\s+(\d{1,9})\s")  # width and height
_HEADER_BYTES = 32
_POINT_COLUMNS = (3, 4)


def read_depth(path: Path, scale: float = 1.0) -> np.ndarray:
    """A float32 (H, W) map. A file of whole numbers is divided by ``scale``, its steps per metre."""
    return read_depth_and_kind(path, scale)[0]


def read_depth_and_kind(path: Path, scale: float = 1.0) -> tuple[np.ndarray, bool]:
    """The same map, and whether the file holds whole numbers."""
    stored = read_map(path)
    depth = as_depth(stored, path)
    whole = bool(np.issubdtype(stored.dtype, np.integer))
    if whole:
        depth /= np.float32(scale)
    else:
        _drop_far_plane(depth)
    return depth, whole


def as_depth(values: np.ndarray, origin: object = "The depth") -> np.ndarray:
    """A float32 (H, W) copy in which every way to say "missing", a mask included, is 0."""
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values, 0)
    values = _one_channel(np.asarray(values), origin)
    with np.errstate(over="ignore", invalid="ignore"):
        depth = values.astype(np.float32, order="C")
    depth[~is_reading(depth, was_float=values.dtype.kind == "f")] = 0
    return depth


def is_reading(depth: Any, was_float: bool) -> Any:
    """Where a float32 array or tensor holds a depth, and not a way to say "missing"."""
    found = (depth > 0) & (depth < BACKGROUND)
    # 65504 is an ordinary reading among whole numbers.
    for marker in NO_READING if was_float else NO_READING[:1]:
        found &= depth != marker
    return found


def _drop_far_plane(depth: np.ndarray) -> None:
    """Blank a renderer's far clipping plane: a power of ten, far behind everything else."""
    farthest = depth.max()
    if farthest >= _LEAST_FAR_PLANE and np.log10(float(farthest)).is_integer():
        rest = depth.max(where=depth < farthest, initial=0)
        if 0 < rest * _FAR_PLANE_GAP < farthest:
            depth[depth == farthest] = 0


def is_colmap_map(path: Path) -> bool:
    """Whether a file is a depth or normal map of COLMAP's, which shares the suffix .bin with lidar scans."""
    with reading(path, ACCEPTED), path.open("rb") as file:
        return path.suffix.lower() == ".bin" and bool(_COLMAP_HEADER.match(file.read(_HEADER_BYTES)))


def read_map(path: Path) -> np.ndarray:
    """The (H, W) numbers of a file as they are stored."""
    suffix = path.suffix.lower()
    if suffix not in DEPTH_SUFFIXES and not is_colmap_map(path):
        kind = foreign_kind(path) or f"a '{suffix}' file"
        raise InputError(
            f"{path} seems to be {kind}; expected {ACCEPTED}. Sparse depth may also be a .csv list, or 3D points "
            "in PLY, PCD, .xyz or a KITTI or nuScenes .bin. Export the raw depth as one of these."
        )
    readers = {
        ".npy": _read_npy,
        ".npz": _read_npz,
        ".exr": _read_exr,
        ".bin": _read_colmap,
        ".pfm": _read_pfm,
        ".tif": _read_tiff,
        ".tiff": _read_tiff,
    }
    read = readers.get(suffix, _read_image)
    return _one_channel(read(path), path)


def decode_map(content: bytes, origin: object) -> np.ndarray:
    """An encoded image of more than 8 bits. OpenCV decodes it because PIL rescales some PGMs."""
    with reading(str(origin), ACCEPTED, *IMAGE_ERRORS, cv2.error):
        open_image(content, origin).close()  # checks the size from the header
        return _decode(content, origin)


def _decode(content: bytes, origin: object) -> np.ndarray:
    values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its pixels are cut short or damaged")
    if values.dtype == np.uint8:
        raise InputError(
            f"{origin} is an 8-bit picture, such as a colourised preview; expected {ACCEPTED}. Export the raw depth."
        )
    return values


def write_depth(path: Path, depth: np.ndarray, scale: float = 1.0) -> int:
    """Save (H, W) depth in the format of ``path``'s suffix. PNG and PGM store it times ``scale``.

    Returns:
        How many pixels were past the 16-bit range, and were saturated rather than wrapped.
    """
    suffix = path.suffix.lower()
    values = np.ascontiguousarray(depth, np.float32)
    saturated = 0
    if suffix in INTEGER_SUFFIXES:
        steps = np.rint(values * np.float32(scale))
        saturated = int((steps > MAX_STEPS).sum())
        values = np.where(values > 0, steps.clip(1, MAX_STEPS), 0).astype(np.uint16)  # 0 would mean missing
    with atomic_path(path) as partial:
        if suffix == ".exr":
            import OpenEXR

            OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, {"Z": values}).write(str(partial))
            return 0
        with partial.open("wb") as file:
            if suffix == ".npy":
                np.save(file, values)
            elif suffix == ".npz":
                np.savez(file, depth=values)
            else:
                file.write(cv2.imencode(suffix, values)[1].data)
    return saturated


def _one_channel(values: np.ndarray, origin: object) -> np.ndarray:
    """``values`` as (H, W). Three equal channels count as one, except in 8 bits, where they are a picture."""
    squeezed = values.squeeze()
    if squeezed.ndim == 3 and squeezed.shape[2] == 3:
        grey = squeezed[..., :1].repeat(3, 2)
        if squeezed.dtype != np.uint8 and np.array_equal(squeezed, grey, equal_nan=True):
            squeezed = squeezed[..., 0]
    if squeezed.ndim != 2 or values.dtype.kind not in "uif":
        raise InputError(f"{origin} holds {values.dtype} {values.shape}; expected {ACCEPTED}, shaped (H, W).")
    return squeezed


def _read_image(path: Path) -> np.ndarray:
    with reading(path, ACCEPTED):
        content = path.read_bytes()
    return decode_map(content, path)


def _read_pfm(path: Path) -> np.ndarray:
    with reading(path, ACCEPTED, cv2.error):
        content = path.read_bytes()
        header = _PFM_HEADER.match(content)
        if not header:
            raise ValueError("it has no PFM header")
        check_size((int(header[2]), int(header[1])), path)
        return _decode(content, path)


def _read_tiff(path: Path) -> np.ndarray:
    """OpenCV has more codecs than tifffile, but no half floats."""
    import tifffile

    with reading(path, ACCEPTED, *IMAGE_ERRORS, cv2.error, IndexError, KeyError, TypeError, zlib.error):
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            check_size((page.imagelength, page.imagewidth), path)
            if page.dtype == np.float16 and page.size <= 3 * MAX_PIXELS:
                return page.asarray()
        return _decode(path.read_bytes(), path)


def _read_colmap(path: Path) -> np.ndarray:
    with reading(path, ACCEPTED), path.open("rb") as file:
        header = _COLMAP_HEADER.match(file.read(_HEADER_BYTES))
        assert header is not None
        width, height, channels = map(int, header.groups())
        if channels != 1:
            raise InputError(f"{path} seems to be a normal map of COLMAP's. Give the one in depth_maps/.")
        check_size((height, width), path)
        file.seek(header.end())
        return np.fromfile(file, "<f4").reshape(height, width)


def _read_npy(path: Path) -> np.ndarray:
    values = open_npy(path, path, ACCEPTED)
    if values.ndim == 2 and min(values.shape) in _POINT_COLUMNS and max(values.shape) > max(_POINT_COLUMNS):
        raise InputError(
            f"{path} is shaped {values.shape}, like a list of points; expected a depth map shaped (H, W). Save "
            "u, v and depth as .csv, or x, y and z as .xyz, one point a row, for example with numpy.savetxt."
        )
    if values.squeeze().ndim >= 2:
        check_size(values.squeeze().shape, path)
    return values


def _read_npz(path: Path) -> np.ndarray:
    return read_npz(path, ACCEPTED, name="depth", max_pixels=MAX_PIXELS)


def _read_exr(path: Path) -> np.ndarray:
    """The channel called Z or depth, in any part. Without one, the colours that are not blank, as (H, W, C)."""
    import OpenEXR

    with reading(path, ACCEPTED, RuntimeError):
        path.stat()  # OpenEXR reports a missing file as it does a damaged one
        for part in OpenEXR.File(str(path), header_only=True).parts:
            first_pixel, last_pixel = part.header["dataWindow"]
            width, height = (last_pixel - first_pixel + 1).tolist()
            check_size((height, width), path)
        parts = OpenEXR.File(str(path), separate_channels=True).parts
        planes = {
            f"{part.name()}.{name}".strip("."): channel.pixels
            for part in parts
            for name, channel in part.channels.items()
            if name.split(".")[-1] != "A"
        }
        if not planes:
            raise ValueError("it has no readable channel")
        names = _depth_channels(list(planes))
        if len({name.rpartition(".")[0] for name in names}) > 1:
            raise InputError(f"{path} has the channels {', '.join(names)}; expected one called Z or depth. Keep one.")
        not_blank = [planes[name] for name in names if planes[name].any()]
        return np.stack(not_blank or [planes[names[0]]], -1)


def _depth_channels(names: list[str]) -> list[str]:
    """Those of a layer or part called depth; else a Z that is not part of a vector, such as a normal; else all."""
    called_depth = [name for name in names if "depth" in name.lower().split(".")]
    lone_z = [name for name in names if name.lower().split(".")[-1] == "z" and f"{name[:-1]}X" not in names]
    plain_z = [name for name in names if name == "Z"]
    return called_depth or lone_z or plain_z or names
