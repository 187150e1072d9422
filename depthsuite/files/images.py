"""Photos."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_bytes

MAX_PIXELS = 64_500_000
MAX_ASPECT = 8
PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".npy"})


def check_size(shape: tuple[int, ...], origin: object) -> None:
    height, width = shape[:2]
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{origin} is {width}x{height}; the limit is {MAX_PIXELS // 10**6} megapixels. Shrink it first."
        )
    if min(height, width) < 8 or max(height, width) > MAX_ASPECT * min(height, width):
        raise InputError(
            f"{origin} is {width}x{height}; expected at least 8 pixels a side, and at most "
            f"{MAX_ASPECT} times as long as wide. Crop or enlarge it."
        )


def open_image(source: Path | bytes, origin: object) -> Image.Image:
    """Open an image and check its size from the header, before any pixel is decoded."""
    try:
        image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    except Image.DecompressionBombError as error:
        raise InputError(f"{origin} is past the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it first.") from error
    try:
        check_size(image.size[::-1], origin)
    except InputError:
        image.close()
        raise
    return image


def read_photo(source: Path | bytes, origin: object = None) -> np.ndarray:
    """An upright uint8 (H, W, 3) photo from an image file, its bytes, or a .npy array."""
    origin = origin or source
    with reading(str(origin), "a photo"):
        if isinstance(source, Path) and source.suffix.lower() == ".npy":
            return as_photo(np.load(source, mmap_mode="r"), origin)
        with open_image(source, origin) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):
                return as_photo(np.array(image).astype(np.uint16), origin)
            return as_photo(np.array(image if image.mode == "F" else image.convert("RGB")), origin)


def as_photo(pixels: np.ndarray, origin: object = "The photo") -> np.ndarray:
    """Grey, RGB or RGBA in 8 bits, 16 bits or floats, as uint8 (H, W, 3)."""
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.dtype.kind not in "uif":
        raise InputError(
            f"{origin} is {pixels.dtype} {pixels.shape}; expected numbers shaped (H, W), (H, W, 3) "
            "or (H, W, 4). Put the channels last."
        )
    check_size(pixels.shape, origin)
    pixels = pixels[..., :3]
    if pixels.dtype != np.uint8:
        low, high = pixels.min(), pixels.max()
        if not 0 <= low <= high <= 65535:
            raise InputError(
                f"{origin} spans {low}..{high}; expected 0..1, 0..255 or 0..65535. Undo its normalisation."
            )
        # Cameras store 10 or 12 bits in 16, so the white level is the next such power of two.
        whites = (1, 255, 1023, 4095, 16383, 65535)[pixels.dtype.kind != "f" :]
        white = next(white for white in whites if high <= white)
        pixels = np.rint(pixels * np.float32(255 / white)).astype(np.uint8)
    return np.require(np.repeat(pixels, 3, 2) if pixels.shape[2] == 1 else pixels, requirements=["C", "W", "E"])


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Save uint8 (H, W, 3) or (H, W) pixels as PNG."""
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, "PNG", compress_level=3)
    write_bytes(path, encoded.getbuffer())
