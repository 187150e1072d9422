"""For checking a fast computation against the plain one that it replaces."""

import torch
from hypothesis import strategies as st

SIDES = st.integers(1, 45)


def assert_same_function(ours, plain, *inputs):
    """The values agree, and so do the gradients with respect to ``inputs``."""
    probe = torch.randn_like(plain)
    gradients = [torch.autograd.grad(result, inputs, probe) for result in (ours, plain)]
    for found, expected in [(ours, plain), *zip(*gradients, strict=True)]:
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * (1 + float(expected.detach().abs().max())))
