import cv2
import numpy as np
import pytest

from depthsuite.completion.placement import place_points


@pytest.mark.parametrize("step", [2, 4])
def test_only_a_map_that_was_picked_from_corners_is_put_there(room, step):
    photo, depth, _ = room
    placed = place_points(depth[::step, ::step], photo)
    assert np.array_equal(placed[::step, ::step], depth[::step, ::step])
    assert np.count_nonzero(placed) == depth.size // step**2
    averaged = cv2.resize(depth, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    for small in (averaged, depth[step // 2 :: step, step // 2 :: step]):
        assert place_points(small, photo) is small


def test_a_blank_photo_is_no_evidence(room):
    photo, depth, _ = room
    small = depth[::4, ::4]
    assert place_points(small, np.zeros_like(photo)) is small
