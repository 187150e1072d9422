"""3D points as sparse depth."""

import numpy as np

from depthsuite.captures.projection import project
from tests.depthsuite.files.examples import K


def test_points_behind_outside_and_colliding():
    sparse = project(np.array([[0, 0, -2.0], [9, 0, 1], [0, 0, 5], [0, 0, 3], [np.nan, 0, 1]]), K, (12, 20))
    assert sparse[sparse > 0].tolist() == [3]
