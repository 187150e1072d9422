"""What ``Completer`` accepts as sparse depth."""

import numpy as np
import pytest

from depthsuite import InputError
from tests.depthsuite.completion.examples import (
    SIZE,
    SLOPE,
    complete,
    points,
    rel,
)


@pytest.mark.parametrize("missing", [np.nan, np.inf, -1])
def test_missing_points_may_be_spelled_any_way(missing):
    sparse = points(SLOPE, 50)
    assert np.array_equal(complete(np.where(sparse > 0, sparse, missing), 1 / SLOPE), complete(sparse, 1 / SLOPE))


def test_few_points():
    with pytest.raises(InputError, match="no points"):
        complete(0 * SLOPE, 1 / SLOPE)
    for count in (1, 2):
        assert rel(complete(points(SLOPE, count), 1 / SLOPE), SLOPE) < 0.15
    for prior in (1 / SLOPE, np.ones(SIZE), np.zeros(SIZE)):
        assert rel(complete(points(np.full(SIZE, 3.0), 50), prior), 3) < 0.02


def test_other_resolutions_and_measured_pixels():
    sparse = points(SLOPE, 100)
    assert np.array_equal(complete(sparse, 1 / SLOPE, keep_measured=True)[sparse > 0], sparse[sparse > 0])
    assert rel(complete(SLOPE[2::4, 2::4], 1 / SLOPE), SLOPE) < 0.01
    with pytest.raises(InputError, match=r"100x120.*160x120"):
        complete(SLOPE[:, :100], 1 / SLOPE)
