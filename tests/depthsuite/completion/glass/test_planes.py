import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.completion.glass.planes import fill_with_planes


@given(st.integers(30, 70), st.integers(30, 90), st.floats(-0.4, 0.4), st.floats(-0.4, 0.4))
def test_a_thin_frame_is_spanned_by_its_plane(height, width, down, right):
    rows, columns = np.mgrid[:height, :width]
    plane = torch.tensor(1 + down * rows / height + right * columns / width, dtype=torch.float32)[None, None]
    weight = torch.ones_like(plane)
    weight[..., 3:-3, 3:-3] = 0
    filled = fill_with_planes(torch.where(weight > 0, plane, 9), weight)
    assert (filled / plane - 1).abs().max() < 0.01


def test_one_reading_fills_everything():
    weight = torch.zeros(1, 1, 17, 40)
    weight[..., 0, 0] = 1
    torch.testing.assert_close(fill_with_planes(torch.full_like(weight, 2), weight), 2 + 0 * weight, atol=0.05, rtol=0)
