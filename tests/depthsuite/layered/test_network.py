"""SeeGroup's network against numbers from the authors' code."""

import pytest
import torch

from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.weights.sources import open_weights
from tests.depthsuite.layered.helpers import CASES, WEIGHTS, assert_close


def pixels(case):
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    return (CASES[f"{case}/image"] * deviation + mean) * 255


@pytest.mark.parametrize("case", ["odd", "even"])
def test_outputs(case):
    components = open_weights(WEIGHTS).build(SeeGroupNetwork)(pixels(case))
    assert_close(components.depth, f"{case}/depth")
    assert_close(components.scale, f"{case}/scale")


@torch.no_grad()
def test_inference_path():
    network = open_weights(WEIGHTS).build(SeeGroupNetwork)
    network.short_side = 70
    components = network.components(pixels("resized"))
    for name in ("depth", "scale", "presence"):
        assert_close(getattr(components, name), f"resized/{name}")
