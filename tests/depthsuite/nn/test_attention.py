"""Attention in chunks against PyTorch's own."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.nn import attention
from tests.depthsuite.nn.helpers import SIDES, assert_same_function


@given(st.integers(1, 3), SIDES, SIDES, st.sampled_from([1, 50, 2000, 10**6]))
def test_sliced_attention(batch, queries, keys, budget):
    torch.manual_seed(0)
    shapes = (queries, 8), (keys, 8), (keys, 5)
    inputs = [torch.randn(batch, 3, *shape, requires_grad=True) for shape in shapes]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attention, "_SCORES_AT_ONCE", budget)
        ours = attention.attend(*inputs, 0.3)
    assert_same_function(ours, F.scaled_dot_product_attention(*inputs, scale=0.3), *inputs)


def test_bfloat16_attention_survives_keys_with_a_large_common_part():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 1, 2, 200, 64).bfloat16()
    key = key + 30
    exact = F.scaled_dot_product_attention(query.float(), key.float(), value.float())
    assert (attention.attend(query, key, value, 1 / 8) - exact).norm() < 0.02 * exact.norm()
