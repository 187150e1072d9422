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


def test_the_panes_of_a_front_lie_in_one_plane():
    scene = render_scene(1, "glass_front", (72, 96))
    rows, columns = np.nonzero((scene.layers > 0).sum(0) == 2)
    # On a plane, inverse depth is linear in the pixel's position.
    positions = np.stack([rows, columns, np.ones_like(rows)], 1)
    inverse = 1 / scene.layers[0, rows, columns]
    fitted = positions @ np.linalg.lstsq(positions, inverse, rcond=None)[0]
    assert np.median(abs(fitted / inverse - 1)) < 1e-3
