"""3D points as sparse depth."""

import numpy as np
import pytest

from depthsuite.captures.cameras import Camera
from depthsuite.captures.occlusion import drop_hidden
from depthsuite.captures.projection import project
from tests.depthsuite.files.examples import K


def test_points_behind_outside_and_colliding():
    sparse = project(np.array([[0, 0, -2.0], [9, 0, 1], [0, 0, 5], [0, 0, 3], [np.nan, 0, 1]]), Camera(K), (12, 20))
    assert sparse[sparse > 0].tolist() == [3]


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_lens_is_undone_exactly(fisheye):
    camera = Camera(K, distortion=(-0.28, 0.07, 0.001, 0), fisheye=fisheye)
    pixels = np.argwhere(np.ones((20, 12)))
    assert camera.project(camera.unproject(pixels, np.full(240, 2.0)))[:, :2] == pytest.approx(pixels, abs=0.01)


def test_distortion_folds_no_point_into_the_photo():
    assert not project(np.array([[1.85, 0, 1]]), Camera(K, distortion=(-0.3, 0, 0, 0)), (12, 20)).any()


def test_a_wall_behind_a_box_is_dropped_and_one_beside_it_is_not():
    draws = np.random.default_rng(0).random((120, 160))
    sparse = np.where(draws < 0.05, 5, 0).astype(np.float32)
    box = np.s_[30:90, 50:110]
    sparse[box][draws[box] > 0.98] = 2
    before = sparse.copy()
    drop_hidden(sparse)
    assert (sparse[box] == 5).sum() < 0.1 * (before[box] == 5).sum()
    assert np.array_equal(sparse == 2, before == 2)
    assert np.array_equal(sparse[:, :20], before[:, :20])
