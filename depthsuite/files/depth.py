"""Depth maps. Values keep the file's unit, and 0 means missing."""

import io
from pathlib import Path

import cv2
import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import atomic_path, write_bytes
from depthsuite.files.images import MAX_PIXELS, check_size, open_image

INTEGER_SUFFIXES = frozenset({".png", ".pgm"})
DEPTH_SUFFIXES = INTEGER_SUFFIXES | {".tif", ".tiff", ".pfm", ".npy", ".npz", ".exr"}
ACCEPTED = "a one-channel depth map: 16-bit PNG, PGM or TIFF, .npy, .npz, .pfm or .exr"


def read_depth(path: Path, scale: float = 1.0) -> np.ndarray:
    """A float32 (H, W) map. A file of whole numbers is divided by ``scale``, its steps per metre."""
    stored = read_map(path)
    return as_depth(stored, path) / np.float32(scale if stored.dtype.kind in "ui" else 1)


def as_depth(values: np.ndarray, origin: object = "The depth") -> np.ndarray:
    """A float32 (H, W) copy in which NaN, infinite and negative values are 0."""
    values = _one_channel(values, origin).astype(np.float32)
    values[~(np.isfinite(values) & (values > 0))] = 0
    return values


def read_map(path: Path) -> np.ndarray:
    """The (H, W) numbers of a file as they are stored."""
    suffix = path.suffix.lower()
    if suffix not in DEPTH_SUFFIXES:
        raise InputError(f"{path} is a '{suffix}' file; expected {ACCEPTED}. Export the raw depth.")
    with reading(path, ACCEPTED):
        readers = {".npy": _read_npy, ".npz": _read_npz, ".exr": _read_exr}
        return _one_channel(readers[suffix](path) if suffix in readers else decode_map(path.read_bytes(), path), path)


def decode_map(content: bytes, origin: object) -> np.ndarray:
    """An encoded image of more than 8 bits. OpenCV decodes it because PIL rescales some PGMs."""
    open_image(content, origin).close()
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
    suffix, saturated, content = path.suffix.lower(), 0, io.BytesIO()
    values = np.ascontiguousarray(depth, np.float32)
    if suffix in INTEGER_SUFFIXES:
        steps = np.rint(values * np.float32(scale))
        saturated = int((steps > 65535).sum())
        values = np.where(values > 0, steps.clip(1, 65535), 0).astype(np.uint16)
    if suffix == ".exr":
        import OpenEXR

        with atomic_path(path) as partial:
            OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, {"Z": values}).write(str(partial))
        return 0
    if suffix == ".npy":
        np.save(content, values)
    elif suffix == ".npz":
        np.savez(content, depth=values)
    else:
        content.write(cv2.imencode(suffix, values)[1].data)
    write_bytes(path, content.getbuffer())
    return saturated


def _one_channel(values: np.ndarray, origin: object) -> np.ndarray:
    squeezed = values.squeeze()
    if squeezed.ndim == 3 and squeezed.shape[2] == 3:
        grey = squeezed[..., :1].repeat(3, 2)
        if squeezed.dtype != np.uint8 and np.array_equal(squeezed, grey, equal_nan=True):
            squeezed = squeezed[..., 0]
    if squeezed.ndim != 2 or values.dtype.kind not in "uif":
        raise InputError(f"{origin} holds {values.dtype} {values.shape}; expected {ACCEPTED}, shaped (H, W).")
    return squeezed


def _read_npy(path: Path) -> np.ndarray:
    values = np.load(path, mmap_mode="r")
    if values.squeeze().ndim >= 2:
        check_size(values.squeeze().shape, path)
    return values


def _read_npz(path: Path) -> np.ndarray:
    with np.load(path) as arrays:
        name = "depth" if "depth" in arrays or len(arrays) != 1 else arrays.files[0]
        if name not in arrays:
            raise InputError(f"{path} holds {arrays.files}; expected one array, or one named 'depth'. Rename it.")
        if arrays.zip.getinfo(f"{name}.npy").file_size > 8 * MAX_PIXELS:
            raise InputError(f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it first.")
        return arrays[name]


def _read_exr(path: Path) -> np.ndarray:
    import OpenEXR

    path.stat()
    low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    check_size(tuple((high - low + 1).tolist()[::-1]), path)
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    for name in channels:
        if name.rsplit(".", 1)[-1].lower() in ("z", "depth"):
            return channels[name].pixels
    planes = [channel.pixels for name, channel in channels.items() if name != "A"]
    return np.stack([plane for plane in planes if plane.any()] or planes[:1], -1)
