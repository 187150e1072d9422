"""``depthsuite layers``, as a user runs it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from depthsuite import LayerEstimator
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from tests.support import SEEGROUP_REFERENCE, trees

TINY_LAYERS = SEEGROUP_REFERENCE / "tiny_weights.safetensors"


def test_layers_of_a_folder(cli, tmp_path):
    trees.folder(tmp_path, ["rgb"], 1)
    cli("layers", "rgb", "--out=out", f"--ckpt_path={TINY_LAYERS}")
    expected = LayerEstimator(TINY_LAYERS)(read_photo(Path("rgb/0.png")))
    assert np.array_equal(np.load("out/0_layers.npy"), expected.depth)
    assert np.array_equal(np.load("out/0_uncertainty.npy") > 0, expected.depth > 0)
    assert np.array_equal(Image.open("out/0_count.png"), expected.count)
    cli("layers", "rgb", "--out=out", "--ckpt_path=refiner", error="expected a LayeredNetwork")


def test_layers_in_a_sensors_unit(cli, tmp_path, downloaded):
    downloaded("facebook/dinov2-small")
    trees.folder(tmp_path, count=1)
    cli("layers", "rgb", "--sparse=sparse", "--scale=1000", "--out=out", f"--ckpt_path={TINY_LAYERS}", "--force")
    layers = np.load("out/0_layers.npy")
    sparse = read_depth(Path("sparse/0.png"), 1000)
    assert np.array_equal(layers, LayerEstimator(TINY_LAYERS)(read_photo(Path("rgb/0.png")), sparse).depth)
    assert np.median(layers[0] / read_depth(Path("truth/0.png"), 1000)) == pytest.approx(1, abs=0.3)
    assert (np.diff(layers, axis=0) > 0)[layers[1:] > 0].all()
    cli("layers", "rgb", "--out=out", "--scale=1000", error="--scale needs --sparse")
