"""Loading the authors' checkpoints."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from depthsuite import InputError, LayerEstimator
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.layered.pretrained import from_authors
from depthsuite.weights.checkpoints import Checkpoint
from tests.depthsuite.layered.helpers import WEIGHTS
from tests.support import SEEGROUP_REFERENCE


def test_every_tensor_of_the_release_is_accounted_for():
    shapes = json.loads((SEEGROUP_REFERENCE / "released_vitl_keys.json").read_text())
    with torch.device("meta"):
        released = {name: torch.empty(shape) for name, shape in shapes.items()}
        network = from_authors(Checkpoint(Path("release"), released, {})).build(SeeGroupNetwork)
    unused = sum(
        value.numel() for name, value in released.items() if "mask_token" in name or "refinenet4.resConfUnit1" in name
    )
    assert network.settings["encoder"] == "large"
    assert sum(value.numel() for value in network.parameters()) + unused == 356_264_450


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda weights: None, None),
        (lambda weights: weights.pop("pretrained.norm.bias"), "1 missing"),
        (lambda weights: weights.pop("multi_depth_module.depth_head.scratch.output_conv3.0.bias"), "wrong shape"),
        (lambda weights: weights.update(extra=torch.ones(1)), "1 unexpected"),
        (lambda weights: weights.clear(), "expected a LayeredNetwork"),
    ],
)
def test_the_authors_wrapping_loads_strictly(tmp_path, edit, message):
    weights = load_file(WEIGHTS)
    edit(weights)
    torch.save({"model": {f"module.{name}": value for name, value in weights.items()}}, tmp_path / "a.pth")
    if message:
        with pytest.raises(InputError, match=message):
            LayerEstimator(tmp_path / "a.pth")
    else:
        assert LayerEstimator(tmp_path / "a.pth")(np.zeros((50, 40, 3), np.uint8)).depth.shape == (4, 50, 40)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    torch.save({"model": Trap()}, tmp_path / "a.pth")
    with pytest.raises(InputError, match="plain data"):
        LayerEstimator(tmp_path / "a.pth")
    assert not (tmp_path / "sprung").exists()
