"""The shipped layered model's training data."""

import shutil

import h5py
import numpy as np
import pytest

from datamodules import GlassMix
from depthsuite import InputError
from tests.support import trees

SMALL = {"scenes": (4, 2, 2), "size": (42, 56)}


def test_photos_need_neither_real_depth_nor_the_test_split(tmp_path, tiny_prior):
    root = trees.nyu(tmp_path, "h5")
    shutil.rmtree(root / "nyudepthv2" / "val")
    for path in root.rglob("*.h5"):
        with h5py.File(path, "a") as file:
            del file["depth"]
    data = GlassMix(root, kinds=("photo", "photo_front"), photo_prior=tiny_prior, **SMALL)
    for split in ("train", "val", "test"):
        plain, glazed = (data.samples(split)[index]["layers"] for index in range(2))
        assert (plain[0] > 0).all() and not plain[1:].any()
        assert (glazed[1] > 0).mean() > 0.1
    trained, held_out = ({frame.name for frame in data.samples(split).photos.frames} for split in ("train", "val"))
    assert not trained & held_out


def test_splits_differ_and_a_picture_is_the_same_in_any_mix():
    mixed = GlassMix(kinds=("room", "glass_front"), **SMALL)
    alone = GlassMix(kinds=("glass_front",), **SMALL)
    assert np.array_equal(mixed.samples("train")[3]["image"], alone.samples("train")[1]["image"])
    images = {alone.samples(split)[0]["image"].tobytes() for split in ("train", "val", "test")}
    assert len(images) == 3


def test_photos_without_a_folder_are_refused():
    with pytest.raises(InputError, match=r"Set --data\.root"):
        GlassMix().samples("train")
