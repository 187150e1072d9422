"""Affine fits, on maps whose answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.completion.fitting.alignment import align_globally, align_segments
from tests.depthsuite.completion.examples import COLUMNS, SLOPE, points, rel, tensor


@given(st.integers(0, 999))
def test_global_alignment_recovers_a_ramp(seed):
    ramp = np.linspace(1, 10, 160)[None].repeat(120, 0)
    aligned = align_globally(tensor(3 / ramp + 0.7), tensor(points(ramp, 20, seed=seed)))
    assert aligned[0, 0].numpy() == pytest.approx(ramp, rel=1e-4)


def test_segment_alignment_fits_each_segment():
    truth = SLOPE * np.where(COLUMNS < 80, 1, 1.4)
    inputs = tensor(1 / SLOPE), tensor(points(truth, 200))
    assert rel(align_segments(*inputs, tensor(1 + (COLUMNS >= 80)))[0, 0].numpy(), truth) < 0.002
    assert rel(align_globally(*inputs)[0, 0].numpy(), truth) > 0.05
