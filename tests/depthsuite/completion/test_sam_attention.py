"""SAM's attention against that of its authors."""

import pytest
import torch
from segment_anything.modeling.image_encoder import Attention
from torch import nn

from depthsuite.completion.segmenters.sam_network import RelativeAttention
from tests.depthsuite.nn.helpers import assert_same_function


@pytest.mark.parametrize("size", [(14, 14), (5, 9)])
def test_sam_attention(size):
    torch.manual_seed(0)
    stock, tokens = Attention(32, 2, use_rel_pos=True, input_size=size), torch.randn(3, *size, 32, requires_grad=True)
    for table in (stock.rel_pos_h, stock.rel_pos_w):
        nn.init.normal_(table)
    assert_same_function(RelativeAttention(stock)(tokens), stock(tokens), tokens)
