"""Folded convolutions against the two that they stand for."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from depthsuite.nn.folding import fold_down, fold_up
from tests.depthsuite.nn.helpers import assert_same_function


@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([2, 4]))
def test_folded_convolutions(rows, columns, factor):
    torch.manual_seed(0)
    up = nn.Sequential(nn.ConvTranspose2d(3, 4, factor, factor), nn.Conv2d(4, 5, 3, padding=1, bias=False))
    down = nn.Sequential(nn.ConvTranspose2d(5, 4, 3, padding=1, bias=False), nn.Conv2d(4, 3, factor, factor))
    tokens = torch.randn(2, 3, rows, columns, requires_grad=True)
    assert_same_function(fold_up(*up)(tokens), up(tokens), tokens, *up.parameters())
    level = up(tokens).detach().requires_grad_()
    assert_same_function(fold_down(*down)(level), down(level), level, *down.parameters())
