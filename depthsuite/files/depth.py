"""Depth maps. Values keep the file's unit, and 0 means missing."""

import io
from pathlib import Path

import cv2
import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.files.arrays import open_npy, read_npz
from depthsuite.files.atomic import atomic_path, write_bytes
from depthsuite.files.images import IMAGE_ERRORS, MAX_PIXELS, check_size, open_image

INTEGER_SUFFIXES = frozenset({".png", ".pgm"})
DEPTH_SUFFIXES = INTEGER_SUFFIXES | {".tif", ".tiff", ".pfm", ".npy", ".npz", ".exr"}
ACCEPTED = "a one-channel depth map: 16-bit PNG, PGM or TIFF, .npy, .npz, .pfm or .exr"
MAX_STEPS = np.iinfo(np.uint16).max


def read_depth(path: Path, scale: float = 1.0) -> np.ndarray:
    """A float32 (H, W) map. A file of whole numbers is divided by ``scale``, its steps per metre."""
    stored = read_map(path)
    depth = as_depth(stored, path)
    return depth / np.float32(scale) if np.issubdtype(stored.dtype, np.integer) else depth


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
    readers = {".npy": _read_npy, ".npz": _read_npz, ".exr": _read_exr}
    read = readers.get(suffix, _read_image)
    return _one_channel(read(path), path)


def decode_map(content: bytes, origin: object) -> np.ndarray:
    """An encoded image of more than 8 bits. OpenCV decodes it because PIL rescales some PGMs."""
    with reading(str(origin), ACCEPTED, *IMAGE_ERRORS, cv2.error):
        open_image(content, origin).close()  # checks the size from the header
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
    if suffix == ".exr":
        import OpenEXR

        with atomic_path(path) as partial:
            OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, {"Z": values}).write(str(partial))
        return 0
    content = io.BytesIO()
    if suffix == ".npy":
        np.save(content, values)
    elif suffix == ".npz":
        np.savez(content, depth=values)
    else:
        _, encoded = cv2.imencode(suffix, values)
        content.write(encoded.data)
    write_bytes(path, content.getbuffer())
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


def _read_npy(path: Path) -> np.ndarray:
    values = open_npy(path, path, ACCEPTED)
    if values.squeeze().ndim >= 2:
        check_size(values.squeeze().shape, path)
    return values


def _read_npz(path: Path) -> np.ndarray:
    return read_npz(path, ACCEPTED, name="depth", max_pixels=MAX_PIXELS)


def _read_exr(path: Path) -> np.ndarray:
    """The channel called Z or depth. Without one, the colour channels that are not blank, as (H, W, C)."""
    import OpenEXR

    with reading(path, ACCEPTED, RuntimeError):
        path.stat()  # OpenEXR reports a missing file as it does a damaged one
        first_pixel, last_pixel = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        width, height = (last_pixel - first_pixel + 1).tolist()
        check_size((height, width), path)
        channels = OpenEXR.File(str(path), separate_channels=True).channels()
        for name, channel in channels.items():
            without_layer = name.split(".")[-1]
            if without_layer.lower() in ("z", "depth"):
                return channel.pixels
        planes = [channel.pixels for name, channel in channels.items() if name != "A"]
        not_blank = [plane for plane in planes if plane.any()]
        return np.stack(not_blank or planes[:1], -1)
