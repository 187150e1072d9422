"""Depth maps in every format."""

import cv2
import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image

from depthsuite import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES, as_depth, read_depth, write_depth
from tests.depthsuite.files.examples import PHOTO, assert_damage_is_reported


@pytest.mark.parametrize("suffix", sorted(DEPTH_SUFFIXES))
def test_every_format_keeps_40000(tmp_path, suffix):
    depth = np.arange(96, dtype=np.float32).reshape(8, 12)
    depth[0, 1] = 40000
    write_depth(tmp_path / f"a{suffix}", depth)
    assert np.array_equal(read_depth(tmp_path / f"a{suffix}"), depth)


def test_files_written_by_others(tmp_path):
    depth = np.arange(96).reshape(8, 12) * 40
    (tmp_path / "a.pgm").write_bytes(b"P5\n12 8\n4095\n" + depth.astype(">u2").tobytes())
    (tmp_path / "a.pfm").write_bytes(b"Pf\n12 8\n-1.0\n" + depth[::-1].astype("<f4").tobytes())
    Image.fromarray(depth.astype(np.uint16)).save(tmp_path / "a.tif", compression="tiff_lzw")
    np.savez(tmp_path / "a.npz", anything=depth[None])
    for path in tmp_path.iterdir():
        assert np.array_equal(read_depth(path), depth), path


def test_sixteen_bits_saturate_and_never_go_missing(tmp_path):
    depth = np.tile(np.float32([0.001, 1.5, 80, 300]), (8, 2))
    assert write_depth(tmp_path / "a.png", depth, 256) == 16
    assert np.array(Image.open(tmp_path / "a.png"))[0, :4].tolist() == [1, 384, 20480, 65535]


@pytest.mark.parametrize("name", ["colourised.png", "grey.png", "depth.jpg"])
def test_pictures_are_refused_as_depth(tmp_path, name):
    Image.fromarray(PHOTO[..., 0] if "grey" in name else PHOTO).save(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*16-bit PNG"):
        read_depth(tmp_path / name)


@pytest.mark.parametrize("suffix", sorted(DEPTH_SUFFIXES))
def test_a_cut_file_is_named(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    write_depth(path, np.random.default_rng(0).uniform(1, 9000, (64, 64)))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cut"):
        read_depth(path)


@pytest.mark.parametrize("suffix", sorted(DEPTH_SUFFIXES))
def test_damaged_maps_are_reported(tmp_path, suffix):
    write_depth(tmp_path / f"map{suffix}", np.random.default_rng(0).uniform(1, 9000, (12, 20)))
    assert_damage_is_reported(tmp_path / f"map{suffix}", read_depth)


def test_a_bug_is_not_reported_as_damage(tmp_path, monkeypatch):
    def broken(*args):
        raise AttributeError("a bug")

    write_depth(tmp_path / "a.png", np.ones((8, 8)))
    monkeypatch.setattr("depthsuite.files.images.check_size", broken)
    with pytest.raises(AttributeError, match="a bug"):
        read_depth(tmp_path / "a.png")


def test_maps_of_renderers_and_scientific_tools(tmp_path):
    depth = np.arange(96, dtype=np.float32).reshape(8, 12)
    tifffile.imwrite(tmp_path / "half.tif", depth.astype(np.float16))
    tifffile.imwrite(tmp_path / "double.tif", depth.astype(np.float64))
    cv2.imwrite(str(tmp_path / "colour.pfm"), np.dstack([depth] * 3))
    colours = {name: np.ones_like(depth) for name in "RGB"}
    parts = [OpenEXR.Part({}, colours, "beauty"), OpenEXR.Part({}, {"Z": depth}, "range")]
    OpenEXR.File(parts).write(str(tmp_path / "parts.exr"))
    for background in (1e10, 1000, 65535):
        np.save(tmp_path / f"{background:g}.npy", np.where(depth > 0, depth, background))
    for path in tmp_path.iterdir():
        assert np.array_equal(read_depth(path), depth), path
    assert as_depth(np.ma.masked_greater(depth, 5)).max() == 5


def test_a_file_of_another_kind_is_named(tmp_path):
    (tmp_path / "a.png").write_bytes(b"LASF" + bytes(99))
    with pytest.raises(InputError, match="seems to be a LAS"):
        read_depth(tmp_path / "a.png")
