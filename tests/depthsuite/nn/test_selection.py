"""Selecting by arithmetic against PyTorch's plain operations."""

import torch

from depthsuite.nn.selection import all_rows, choose, exceeds, zero_unless


def test_selections_are_exactly_those_of_where():
    torch.manual_seed(0)
    a, b = torch.randn(2, 1000)
    assert torch.equal(choose(exceeds(a, b), a, b), torch.where(a > b, a, b))
    assert torch.equal(zero_unless(exceeds(a, 0.5), b), torch.where(a > 0.5, b, 0))
    assert torch.equal(zero_unless(a > 0.5, b), torch.where(a > 0.5, b, 0))


def test_all_rows():
    torch.manual_seed(0)
    conditions = torch.rand(4, 100) < 0.8
    assert torch.equal(all_rows(conditions), conditions.all(0))
