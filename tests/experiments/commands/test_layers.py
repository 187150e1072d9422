"""``depthsuite layers``, as a user runs it."""

from pathlib import Path

import numpy as np
from PIL import Image

from depthsuite import LayerEstimator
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
