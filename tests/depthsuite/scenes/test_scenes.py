from typing import get_args

import numpy as np
import pytest

from depthsuite.scenes import SceneKind, render_scene
from depthsuite.scenes.raycast import cast
from depthsuite.scenes.world import Camera, Shape, World


@pytest.mark.parametrize("kind", get_args(SceneKind))
@pytest.mark.parametrize("seed", range(3))
def test_scenes_are_seeded_finite_and_ordered(kind, seed):
    scene, again = (render_scene(seed, kind, (36, 48)) for _ in range(2))
    assert np.array_equal(scene.image, again.image)
    assert np.isfinite(scene.layers).all()
    assert np.array_equal(scene.object_ids > 0, scene.layers[0] > 0)
    near, far = scene.layers[:-1], scene.layers[1:]
    assert ((far == 0) | ((near > 0) & (far >= near))).all()
    assert (len(scene.layers) > 1) == kind.startswith("glass")


def test_streets_have_sky():
    assert any((render_scene(seed, "street", (36, 48)).layers[0] == 0).any() for seed in range(3))


@pytest.mark.parametrize("shape", Shape)
def test_hits_lie_on_the_solid_and_depth_is_z(shape):
    world = World(np.random.default_rng(0))
    world.add(shape, (0, -1, 5), (2, 2, 2), world.material())
    camera = Camera(np.zeros(3), np.eye(3), np.radians(60))
    depth = cast(world.solids, camera, (41, 41))[0]
    rows, columns = np.nonzero(np.isfinite(depth))
    z = depth[rows, columns]
    x, y = (columns - 20) * z / camera.focal(41), (20 - rows) * z / camera.focal(41)
    radius = {Shape.BOX: abs(z - 5), Shape.BALL: np.sqrt(x**2 + y**2 + (z - 5) ** 2), Shape.TUBE: np.hypot(x, z - 5)}
    assert depth[20, 20] == pytest.approx(4)
    assert radius[shape] == pytest.approx(1, abs=1e-3)
