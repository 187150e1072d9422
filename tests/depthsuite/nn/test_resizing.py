"""Resizing depth without inventing values."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.nn.resizing import resize_depth, resize_sparse


@given(st.integers(0, 999), st.integers(4, 90), st.integers(4, 90))
def test_resized_points_are_never_blended_or_duplicated(seed, height, width):
    torch.manual_seed(seed)
    sparse = (torch.randperm(600) + 1.0).view(20, 30) * (torch.rand(20, 30) < 0.1)
    before, after = (values[values > 0].tolist() for values in (sparse, resize_sparse(sparse, (height, width))))
    assert len(set(after)) == len(after)
    assert set(after) == set(before) if height >= 20 and width >= 30 else set(after) <= set(before)


@given(st.integers(4, 90), st.integers(4, 90))
def test_holes_never_blend_into_values(height, width):
    torch.manual_seed(0)
    resized = resize_depth(3.0 * (torch.rand(1, 1, 20, 30) < 0.6), (height, width))
    assert ((resized == 0) | ((resized - 3).abs() < 1e-4)).all()
