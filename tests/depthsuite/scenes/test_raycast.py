"""Rays against each shape."""

import numpy as np
import pytest

from depthsuite.scenes.raycast import cast
from depthsuite.scenes.world import Shape, Viewpoint, World


@pytest.mark.parametrize("shape", Shape)
def test_hits_lie_on_the_solid_and_depth_is_z(shape):
    world = World(np.random.default_rng(0))
    world.add(shape, (0, -1, 5), (2, 2, 2), world.material())
    camera = Viewpoint(np.zeros(3), np.eye(3), np.radians(60))
    depth = cast(world.solids, camera, (41, 41))[0]
    rows, columns = np.nonzero(np.isfinite(depth))
    z = depth[rows, columns]
    x, y = (columns - 20) * z / camera.focal(41), (20 - rows) * z / camera.focal(41)
    radius = {Shape.BOX: abs(z - 5), Shape.BALL: np.sqrt(x**2 + y**2 + (z - 5) ** 2), Shape.TUBE: np.hypot(x, z - 5)}
    assert depth[20, 20] == pytest.approx(4)
    assert radius[shape] == pytest.approx(1, abs=1e-3)
