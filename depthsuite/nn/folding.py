"""Two linear convolutions as one, with a quarter of the work where tokens are 4 pixels a side.

The folded kernel is computed from the layers' own weights, so it can be trained through. That costs
about as much as one use of it, and SeeGroup uses each three or four times.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Layer = Callable[[Tensor], Tensor]


def fold_up(enlarge: nn.ConvTranspose2d, smooth: nn.Conv2d) -> Layer:
    """``smooth(enlarge(x))`` as one convolution.

    Args:
        enlarge: Has a bias, and a kernel as wide as its stride.
        smooth: A padded 3x3 with no bias.
    """
    assert enlarge.bias is not None
    # The bias goes in as a channel of ones, since it does not reach into ``smooth``'s padding.
    bias_patch = enlarge.bias[None, :, None, None].expand_as(enlarge.weight[:1])
    patches = torch.cat([enlarge.weight, bias_patch])
    kernel = F.conv2d(patches, smooth.weight, padding=2)

    def layer(features: Tensor) -> Tensor:
        # Padding with the channels last keeps the features in that memory format.
        with_ones = F.pad(features.movedim(1, -1), (0, 1), value=1).movedim(-1, 1)
        return F.conv_transpose2d(with_ones, kernel, stride=enlarge.stride, padding=1)

    return layer


def fold_down(smooth: nn.ConvTranspose2d, shrink: nn.Conv2d) -> Layer:
    """``shrink(smooth(x))``, the mirror image of ``fold_up``."""
    kernel = F.conv2d(shrink.weight, smooth.weight, padding=2)
    return partial(F.conv2d, weight=kernel, bias=shrink.bias, stride=shrink.stride, padding=1)
