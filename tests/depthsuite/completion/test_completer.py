"""What ``Completer`` accepts as sparse depth."""

import numpy as np
import pytest
import torch

from depthsuite import Completer, Completion, GuidedRefiner, InputError, Refiner
from depthsuite.completion.agreement import LEAST_AGREEMENT, agreement
from depthsuite.completion.edges import snap_edges
from tests.depthsuite.completion.examples import (
    SIZE,
    SLOPE,
    Given,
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
        # So few points leave the prior's shift open, but its shape must still beat their mean.
        sparse = points(SLOPE, count)
        assert rel(complete(sparse, 1 / SLOPE), SLOPE) < rel(np.full(SIZE, sparse[sparse > 0].mean()), SLOPE)
    for prior in (1 / SLOPE, np.ones(SIZE), np.zeros(SIZE)):
        assert rel(complete(points(np.full(SIZE, 3.0), 50), prior), 3) < 0.02


def test_other_resolutions_and_measured_pixels():
    sparse = points(SLOPE, 100)
    assert np.array_equal(complete(sparse, 1 / SLOPE, keep_measured=True)[sparse > 0], sparse[sparse > 0])
    assert rel(complete(SLOPE[2::4, 2::4], 1 / SLOPE), SLOPE) < 0.01
    with pytest.raises(InputError, match=r"100x120.*160x120"):
        complete(SLOPE[:, :100], 1 / SLOPE)


def test_agreement_needs_evidence_to_fall(room):
    _, depth, prior = room
    upside_down = depth[::-1, ::-1].copy()
    assert agreement(prior, points(depth, 500)) > LEAST_AGREEMENT > agreement(prior, points(upside_down, 500))
    wall = SLOPE * np.random.default_rng(0).normal(1, 0.02, SIZE)
    assert agreement(prior, points(wall, 500)) == agreement(prior, points(upside_down, 10)) == 1


def test_sharp_edges_choose_a_side_and_leave_planes_alone():
    ramp = np.tile(np.interp(np.arange(160), [77, 82], [2, 5]).astype(np.float32), (120, 1))
    photo = np.zeros((*SIZE, 3), np.uint8)
    photo[:, 80:] = 200
    assert np.array_equal(snap_edges(ramp, photo), np.where(photo[..., 0], 5, 2))
    assert np.array_equal(snap_edges(SLOPE, photo), SLOPE)


class NearerWhenSharp(Refiner):
    def forward(self, image, prior, sparse, sharp=None):
        return Completion(torch.full_like(sparse, 3 if sharp is None else 2))


def test_a_refiner_is_asked_for_sharp_edges_by_that_option_and_for_clouds():
    photo, sparse = np.zeros(SIZE, np.uint8), points(np.full(SIZE, 3.0), 50)
    mean = Completer(Given(np.ones(SIZE)), refiner=NearerWhenSharp())(photo, sparse, surfaces=True)
    sharp = Completer(Given(np.ones(SIZE)), refiner=NearerWhenSharp(), edges="sharp")(photo, sparse)
    assert (mean.depth == 3).all() and (mean.surfaces == 2).all() and (sharp.depth == 2).all()


@pytest.mark.parametrize("weights", ["refiner", "refiner_nyu"])
def test_shipped_weights_load_into_a_default_network(weights):
    photo, sparse = np.zeros(SIZE, np.uint8), points(SLOPE, 50)
    built = Completer(Given(1 / SLOPE), weights)(photo, sparse).depth
    given = Completer(Given(1 / SLOPE), weights, refiner=GuidedRefiner())(photo, sparse).depth
    assert np.array_equal(built, given) and rel(built, SLOPE) < 0.01


def test_a_large_noisy_wall_keeps_its_distance_and_its_detail(monkeypatch):
    monkeypatch.setattr("depthsuite.completion.working_size.shrink_points.__defaults__", (5000,))
    monkeypatch.setattr("depthsuite.completion.working_size.shrink_photo.__defaults__", (5000,))
    wall = np.random.default_rng(0).normal(2, 0.02, SIZE)
    wall[:, 81] = 1.88
    depth = Completer(Given(np.ones(SIZE)))(np.zeros(SIZE, np.uint8), wall).depth
    assert depth[:, :70].mean() == pytest.approx(2, rel=0.001)
    assert np.median(depth[:, 81]) == pytest.approx(1.88, rel=0.005)
