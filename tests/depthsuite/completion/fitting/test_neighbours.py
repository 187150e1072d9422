"""The search for each block's points, against brute force."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.completion.fitting.neighbours import find_neighbours
from tests.depthsuite.completion.examples import SLOPE, points, tensor


@given(st.integers(0, 999), st.sampled_from([1, 3, 40, 900]))
def test_neighbours_are_real_distinct_and_near(seed, count):
    valid = points(SLOPE[:48, :68], count, seed=seed) > 0
    near = find_neighbours(tensor(valid) > 0)
    assert valid[near.rows.numpy(), near.columns.numpy()].all()
    for pixels, found in zip((near.rows * 68 + near.columns).view(16, -1).T, near.found.view(16, -1).T, strict=True):
        assert len(set(pixels[found].tolist())) == found.sum() > 0
    centres = np.stack(np.mgrid[:12, :17], -1) * 4 + 1.5
    closest = np.linalg.norm(centres[:, :, None] - np.argwhere(valid), axis=-1).min(-1)
    assert (near.down.hypot(near.right)[0, 0, 0].numpy() <= 2.5 * closest + 1.5).all()
