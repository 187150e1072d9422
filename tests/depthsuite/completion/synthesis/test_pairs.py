"""Synthetic pairs, and held-out points."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.completion.synthesis.held_out import PointHider
from depthsuite.completion.synthesis.pairs import PairSynthesizer, fill_gaps


@given(st.integers(0, 999))
def test_gap_fill_is_the_mean_of_the_known_neighbours(seed):
    rng = np.random.default_rng(seed)
    depth = rng.uniform(1, 5, (9, 9)) * (rng.random((9, 9)) < 0.15)
    expected = depth.copy()
    for y, x in np.argwhere(depth == 0):
        window = depth[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        expected[y, x] = window[window > 0].mean() if window.any() else 0
    assert fill_gaps(torch.from_numpy(depth)[None, None])[0, 0].numpy() == pytest.approx(expected)


def test_each_segment_gets_its_own_affine_map_afresh(batch):
    synthesise = PairSynthesizer(distortion=0, stretch=0.1)
    depth = synthesise(batch)
    left, right = depth[0, 0, :, 0].numpy(), depth[0, 0, :, -1].numpy()
    assert np.polyval(np.polyfit(left, right, 1), left) == pytest.approx(right, rel=1e-4)
    assert not np.allclose(left, right)
    assert not torch.allclose(depth, synthesise(batch))


@pytest.mark.parametrize(("gaps", "passes", "left"), [("mask", 1, 10), ("fill", 1, 6), ("fill", 3, 0)])
def test_gap_options(batch, gaps, passes, left):
    batch["segments"][..., 30:40] = 0
    assert (PairSynthesizer(gaps=gaps, fill_passes=passes)(batch)[0, 0, 5] == 0).sum() == left


def test_the_image_source_ignores_the_prior(batch):
    batch["image_segments"] = batch.pop("segments")
    batch["prior"] = torch.full_like(batch["prior"], torch.nan)
    assert PairSynthesizer()(batch).min() > 0


def test_held_out_points_are_hidden_from_the_input(batch):
    given_points, hidden = PointHider()(batch["depth"])
    assert torch.equal(given_points + hidden, batch["depth"])
    assert hidden.any() and not (given_points * hidden).any()
