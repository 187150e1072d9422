"""NumPy's files, read as depth."""

import numpy as np
import pytest

from depthsuite import InputError
from depthsuite.files.depth import read_depth, write_depth
from tests.depthsuite.files.examples import assert_damage_is_reported


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError):
        read_depth(tmp_path / "a.npy")


def test_damaged_compressed_archives_are_reported(tmp_path):
    np.savez_compressed(tmp_path / "map.npz", np.random.default_rng(0).uniform(1, 9000, (12, 20)))
    assert_damage_is_reported(tmp_path / "map.npz", read_depth)


def test_an_archive_of_several_arrays_needs_one_called_depth(tmp_path):
    np.savez(tmp_path / "a.npz", mask=np.zeros((8, 8)), depth=np.ones((8, 8)))
    assert (read_depth(tmp_path / "a.npz") == 1).all()
    np.savez(tmp_path / "a.npz", mask=np.zeros((8, 8)), disparity=np.ones((8, 8)))
    with pytest.raises(InputError, match="named 'depth'"):
        read_depth(tmp_path / "a.npz")


@pytest.mark.parametrize(("suffix", "wrong_suffix"), [(".npy", ".npz"), (".npz", ".npy")])
def test_a_file_under_the_other_suffix_is_named(tmp_path, suffix, wrong_suffix):
    write_depth(tmp_path / f"map{suffix}", np.ones((8, 8)))
    renamed = (tmp_path / f"map{suffix}").rename(tmp_path / f"map{wrong_suffix}")
    with pytest.raises(InputError, match=renamed.name):
        read_depth(renamed)
