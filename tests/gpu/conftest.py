"""``pytest -m gpu`` runs these on CUDA. With ``--device=cpu``, the CPU stands in, to check the tests themselves."""

import pytest
import torch

from depthsuite.runtime.hardware import pick_device
from depthsuite.scenes import render_scene
from tests.support import trees

SIZE = 120, 160


@pytest.fixture(scope="session", autouse=True)
def device(request):
    name = request.config.getoption("device")
    if name.startswith("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU, and 'make gpu' or 'pytest -m gpu'")
    return pick_device(name)


@pytest.fixture(scope="session")
def room():
    """A photo, its depth, and a twentieth of that depth's pixels."""
    scene = render_scene(10**9, "room", SIZE)
    return scene.image, scene.layers[0], trees.thinned(scene.layers[0])


@pytest.fixture(scope="session")
def photo_of_glass():
    return render_scene(10**9, "glass_room", SIZE).image


@pytest.fixture
def without_tf32():
    """By default, cuDNN rounds the inputs of float32 convolutions to ten bits."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
