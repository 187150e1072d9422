"""Photos in every format."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from depthsuite import InputError
from depthsuite.files.depth import read_depth
from depthsuite.files.images import as_photo, read_photo
from tests.depthsuite.files.examples import PHOTO, assert_damage_is_reported


@pytest.mark.parametrize("side", [9000, 50000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    for read in (read_photo, read_depth):
        with pytest.raises(InputError, match="64 megapixels"):
            read(tmp_path / "a.png")


def test_photos_of_every_kind(tmp_path):
    grey, exif = PHOTO[..., 0], Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.dstack([PHOTO, grey])).save(tmp_path / "rgba.png")
    Image.fromarray(np.rot90(PHOTO)).save(tmp_path / "turned.png", exif=exif)
    np.save(tmp_path / "float.npy", PHOTO / 255)
    np.save(tmp_path / "wide.npy", PHOTO.astype(np.uint16) * 257)
    Image.fromarray(grey).save(tmp_path / "grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "grey16.png")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_photo(path), np.dstack([grey] * 3) if "grey" in path.name else PHOTO), path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".webp", ".tif", ".ppm", ".npy"])
def test_damaged_photos_are_reported(tmp_path, suffix):
    path = tmp_path / f"photo{suffix}"
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Make] = "maker"
    exif[ExifTags.Base.XResolution] = 72.0
    if suffix == ".npy":
        np.save(path, PHOTO)
    else:
        Image.fromarray(PHOTO).save(path, exif=exif)
    assert_damage_is_reported(path, read_photo)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_twelve_bit_colour_is_not_dark(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), np.rint(PHOTO[..., ::-1] / 255 * 4095).astype(np.uint16))
    assert np.array_equal(read_photo(tmp_path / f"a{suffix}"), PHOTO)


def test_a_float_photo_may_overshoot():
    assert np.array_equal(as_photo(np.where(PHOTO == 255, 1.001, PHOTO / 255)), PHOTO)
