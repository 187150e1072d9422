"""Depth maps in every format."""

import numpy as np
import pytest
from PIL import Image

from depthsuite import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES, read_depth, write_depth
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
