"""Inputs that the tests of completion share."""

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from depthsuite.scenes import render_scene
from tests.depthsuite.completion.examples import COLUMNS, ROWS, SIZE


@pytest.fixture(scope="module")
def room():
    """A photo, its depth, and a prior that is blurred and bent."""
    scene = render_scene(10**9, "room", SIZE)
    bend = 1 + 0.15 * np.sin(COLUMNS / 40) * np.cos(ROWS / 50)
    return scene.image, scene.layers[0], gaussian_filter(bend / scene.layers[0], 1.5)


@pytest.fixture
def batch():
    torch.manual_seed(0)
    image = torch.zeros(2, 3, 64, 80, dtype=torch.uint8)
    image[..., 20:40, 30:60] = 255
    return {
        "image": image,
        "depth": torch.rand(2, 1, 64, 80) + 1,
        "prior": torch.linspace(0.2, 1, 64)[:, None].expand(2, 1, 64, 80),
        "segments": (1 + (torch.arange(80) >= 40)).short().expand(2, 1, 64, 80).clone(),
        "intrinsics": torch.tensor([[70.0, 0, 40], [0, 70, 20], [0, 0, 1]]).expand(2, 3, 3),
    }
