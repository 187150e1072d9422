"""Convolving in bands against enlarging the whole map first."""

import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from depthsuite.nn.enlarging import enlarge_and_convolve, read_out
from tests.depthsuite.nn.helpers import SIDES, assert_same_function


@given(SIDES, SIDES, st.integers(1, 100), st.integers(1, 100))
def test_convolving_before_enlarging(rows, columns, height, width):
    torch.manual_seed(0)
    features, size = torch.randn(2, 3, rows, columns, requires_grad=True), (height, width)
    hidden, output = nn.Conv2d(3, 6, 3, padding=1), nn.Conv2d(6, 2, 1, groups=2)
    plain = hidden(F.interpolate(features, size, mode="bilinear", align_corners=True))
    with torch.no_grad():
        torch.testing.assert_close(read_out(features, hidden, output, size), output(plain.relu()), rtol=0, atol=1e-4)
    assert_same_function(enlarge_and_convolve(features, hidden, size), plain, features, *hidden.parameters())


@torch.no_grad()
def test_bfloat16_leaves_no_stripes_on_a_flat_surface():
    torch.manual_seed(0)
    features = torch.randn(1, 16, 1, 1).expand(-1, -1, 296, 8).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        maps = read_out(features, nn.Conv2d(16, 32, 3, padding=1), nn.Conv2d(32, 1, 1), (518, 8))
    assert len(maps[0, 0, 1:-1, 4].unique()) == 1
