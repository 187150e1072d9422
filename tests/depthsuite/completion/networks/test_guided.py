"""The shipped refiner, on scenes whose answer is known."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from depthsuite.completion.fitting.alignment import align_globally
from tests.depthsuite.completion.examples import COLUMNS, GREY, ROWS, SLOPE, complete, points, rel, tensor


@pytest.mark.parametrize("factor", [10, 1000, 1e-3])
def test_the_output_follows_the_unit(room, factor):
    image, truth, prior = room
    sparse = points(truth, 150)
    assert complete(sparse * factor, prior, image) == pytest.approx(factor * complete(sparse, prior, image), rel=2e-4)


def test_depth_goes_past_the_farthest_point_in_order():
    truth = np.geomspace(60, 2, 120)[:, None].repeat(160, 1)
    far = complete(points(truth, 150, truth < 20), 1 / truth).mean(1)[:36:5]
    assert far.min() > 20 and far[0] > 40
    assert (np.diff(far) < 0).all()


def test_sky_is_far_and_finite():
    sparse = points(SLOPE, 150, ROWS >= 40)
    assert complete(sparse, (ROWS >= 40) / SLOPE)[:36].min() > sparse.max()


def test_a_pole_without_a_point_survives():
    pole = abs(COLUMNS - 80) <= 1
    truth = np.where(pole, SLOPE / 2, SLOPE)
    depth = complete(points(truth, 150, ~pole), 1 / truth, GREY - 90 * pole[..., None].astype(np.uint8))
    assert np.median(depth[:, 80] / SLOPE[:, 80]) < 0.75


@pytest.mark.parametrize(
    ("where", "count"),
    [(ROWS > 90, 150), (COLUMNS < 80, 150), (ROWS == 70, 150), (np.hypot(ROWS - 60, COLUMNS % 80 - 40) > 17, 17000)],
    ids=["bottom", "half", "line", "holes"],
)
def test_uneven_points_do_about_as_well_as_global_alignment(room, where, count):
    image, truth, prior = room
    sparse = points(truth, count, where)
    aligned = align_globally(tensor(prior), tensor(sparse))[0, 0].numpy()
    # One line of points says little more than the global fit has used, so there the two are about equal.
    assert rel(complete(sparse, prior, image), truth) <= 1.05 * rel(aligned, truth)


def test_wrong_readings_do_not_bend_the_map():
    sparse = points(SLOPE, 200)
    sparse.flat[np.flatnonzero(sparse)[10::40]] *= [2, 0.5, 3, 0.4, 1.8]
    assert np.percentile(abs(complete(sparse, 1 / SLOPE) / SLOPE - 1), 99) < 0.03


def test_a_smooth_surface_has_no_spikes():
    error = complete(points(SLOPE, 20), SLOPE**-1.3) / SLOPE - 1
    assert abs(error - gaussian_filter(error, 3))[8:-8, 8:-8].max() < 0.01


def test_a_large_hole_in_a_plane_is_filled_flat():
    hole = np.hypot(ROWS - 60, COLUMNS - 80) < 35
    prior = (1 + 0.03 * np.sin(COLUMNS / 30)) / SLOPE
    assert rel(complete(SLOPE * ~hole, prior)[hole], SLOPE[hole]) < 0.01


def test_a_better_prior_gives_a_better_result(room):
    image, truth, _ = room
    errors = [rel(complete(points(truth, 100), gaussian_filter(1 / truth, blur), image), truth) for blur in (0, 2, 8)]
    assert errors == sorted(errors)
