"""Photos."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from depthsuite.errors import InputError, reading
from depthsuite.files.arrays import open_npy
from depthsuite.files.atomic import write_bytes
from depthsuite.files.orientation import BY_EXIF_TAG, UPRIGHT, Orientation

MAX_PIXELS = 64_500_000
MIN_SIDE = 8
MAX_ASPECT = 8
PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".npy"})
ACCEPTED = "a photo: JPEG, PNG, TIFF, WebP, BMP, PPM, PGM or .npy"
# What PIL raises for a damaged file besides OSError, ValueError and EOFError: pass these to ``reading``.
IMAGE_ERRORS = (SyntaxError, struct.error, OverflowError, NotImplementedError, Image.DecompressionBombError)

# PIL computes with the values of TIFF and EXIF tags without checking their types or lengths.
_TAG_ERRORS = (TypeError, AttributeError, LookupError, ZeroDivisionError)
# Cameras store 10, 12 or 14 bits in 16, so a photo's white is the first of these that no pixel exceeds.
_INTEGER_WHITES = (255, 1023, 4095, 16383, 65535)
_FLOAT_WHITES = (1, *_INTEGER_WHITES)
# Resampling and highlights take floats past black and white by up to these shares of white.
_UNDERSHOOT = 0.1
_OVERSHOOT = 0.5
_HIGHLIGHTS = 0.01  # the share of a float photo's values that may be brighter still


def check_size(shape: tuple[int, ...], origin: object) -> None:
    """Raise unless an (H, W, ...) shape is within the limits. ``origin`` names the image in the message."""
    height, width = shape[:2]
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{origin} is {width}x{height}; the limit is {MAX_PIXELS // 10**6} megapixels. Shrink it first."
        )
    if min(height, width) < MIN_SIDE or max(height, width) > MAX_ASPECT * min(height, width):
        raise InputError(
            f"{origin} is {width}x{height}; expected at least {MIN_SIDE} pixels a side, and at most "
            f"{MAX_ASPECT} times as long as wide. Crop or enlarge it."
        )


def open_image(source: Path | bytes, origin: object) -> Image.Image:
    """Open an image and check its size from the header, before any pixel is decoded."""
    try:
        image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    except Image.DecompressionBombError as error:
        raise InputError(f"{origin} is past the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it first.") from error
    try:
        check_size((image.height, image.width), origin)
    except InputError:
        image.close()
        raise
    return image


def read_photo(source: Path | bytes, origin: object = None) -> np.ndarray:
    """An upright uint8 (H, W, 3) photo from an image file, its bytes, or a .npy array."""
    return read_oriented_photo(source, origin)[0]


def read_oriented_photo(source: Path | bytes, origin: object = None) -> tuple[np.ndarray, Orientation]:
    """The upright photo, and how it was turned."""
    origin = origin or source
    if isinstance(source, Path) and source.suffix.lower() == ".npy":
        return as_photo(open_npy(source, origin, ACCEPTED), origin), UPRIGHT
    with reading(str(origin), ACCEPTED, *IMAGE_ERRORS, cv2.error), open_image(source, origin) as image:
        deep_colour = _is_deep_colour(image)
        with reading(str(origin), ACCEPTED, *_TAG_ERRORS):
            orientation = BY_EXIF_TAG.get(image.getexif().get(ExifTags.Base.Orientation, 1), UPRIGHT)
            ImageOps.exif_transpose(image, in_place=True)  # also decodes the pixels
        if deep_colour:
            pixels = _decode_deep_colour(source if isinstance(source, bytes) else source.read_bytes())
        elif image.mode.startswith("I"):  # grey, in whole numbers of 16 or 32 bits
            pixels = np.array(image).astype(np.uint16)
        elif image.mode in ("F", "RGB"):
            pixels = np.array(image)
        else:
            pixels = np.array(image.convert("RGB"))
    return as_photo(pixels, origin), orientation


def _is_deep_colour(image: Image.Image) -> bool:
    """Whether an image that is not yet decoded has 16 bits a colour, of which PIL would keep the top 8."""
    tiles = getattr(image, "tile", None)
    if image.format not in ("PNG", "TIFF", "PPM") or image.mode not in ("RGB", "RGBA") or not tiles:
        return False
    layout = str(tiles[0].args)
    return ";16" in layout or (image.format == "PPM" and "65535" in layout)


def _decode_deep_colour(content: bytes) -> np.ndarray:
    """Upright uint16 (H, W, 3) pixels."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("its pixels are cut short or damaged")
    return pixels[..., ::-1]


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
        scaled = pixels.astype(np.float32)
        scaled *= np.float32(255 / _white(pixels, origin))
        pixels = np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
    if pixels.shape[2] == 1:
        pixels = np.repeat(pixels, 3, axis=2)
    return np.require(pixels, requirements=["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])


def _white(pixels: np.ndarray, origin: object) -> float:
    """The value that stands for white."""
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype.kind == "f" and np.isfinite([low, high]).all():
        bright = float(np.quantile(pixels[::4, ::4], 1 - _HIGHLIGHTS))
        whites = [white for white in _FLOAT_WHITES if bright <= white * (1 + _OVERSHOOT)]
        if whites and low >= -_UNDERSHOOT * min(whites[0], max(high, 1)):
            return whites[0]
    elif 0 <= low <= high <= _INTEGER_WHITES[-1]:
        return min(white for white in _INTEGER_WHITES if high <= white)
    raise InputError(f"{origin} spans {low:g}..{high:g}; expected 0..1, 0..255 or 0..65535. Undo its normalisation.")


def write_picture(path: Path, picture: np.ndarray) -> None:
    """Save uint8 (H, W, 3) or (H, W) pixels as PNG."""
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, "PNG", compress_level=3)
    write_bytes(path, encoded.getbuffer())
