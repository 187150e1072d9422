"""Whole scenes."""

from typing import get_args

import numpy as np
import pytest

from depthsuite.scenes import SceneKind, render_scene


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


def test_halls_reach_farther_than_rooms():
    def reach(kind):
        return np.median([render_scene(seed, kind, (36, 48)).layers[0].max() for seed in range(5)])

    assert reach("hall") > 1.3 * reach("room")
