"""SeeGroup's losses against the authors' numbers, and the properties that they must have."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.layered.losses import LayeredLoss
from depthsuite.layered.network import SeeGroupNetwork
from tests.depthsuite.layered.helpers import CASES, assert_close, faithful


def example(seed):
    torch.manual_seed(seed)
    target = torch.rand(2, 4, 12, 16).add(0.1).cumsum(1) * (
        torch.arange(4).view(4, 1, 1) < torch.randint(0, 5, (2, 1, 12, 16))
    )
    return torch.rand(2, 4, 12, 16) * 5 + 0.5, 1.05 + 0.4 * torch.rand(2, 4, 12, 16), target


def test_losses_and_gradients():
    depth, scale = (CASES[f"loss/{name}"].clone().requires_grad_() for name in ("depth", "scale"))
    terms = LayeredLoss()(faithful(depth, scale), CASES["loss/target"])
    terms["total"].backward()
    terms |= {"mixed": terms["total"] - terms["gradient"], "grad_depth": depth.grad, "grad_scale": scale.grad}
    for name, value in terms.items():
        assert_close(value, f"loss/{name}")


@given(st.integers(0, 999), st.permutations(range(4)), st.floats(0.1, 10), st.floats(0, 5))
def test_loss_ignores_order_scale_and_shift(seed, order, factor, shift):
    depth, scale, target = example(seed)
    expected = LayeredLoss()(faithful(depth, scale), target)["total"]
    moved = LayeredLoss()(
        faithful(depth[:, order] * factor + shift, scale[:, order]), (3 * target + 1).flip(1) * (target > 0).flip(1)
    )
    assert float(moved["total"]) == pytest.approx(float(expected), rel=1e-4)


def test_gradient_matching_still_teaches_when_a_component_is_absent():
    depth, scale, target = example(0)
    sizes = []
    for last_scale in (1.2, 5.0):
        scale[:, 3] = last_scale
        loss = LayeredLoss()(faithful(depth.requires_grad_(), scale), target)["gradient"]
        sizes.append(torch.autograd.grad(loss, depth)[0].abs().sum())
    assert sizes[1] > 0.3 * sizes[0]


@pytest.mark.parametrize(
    ("options", "outputs"),
    [
        ({}, "faithful"),
        ({"mixture": "sorted", "distance": "l1"}, "faithful"),
        ({"mixture": "weighted"}, "weighted"),
        ({}, "counted"),
    ],
)
@pytest.mark.parametrize("share_known", [0, 0.5])
def test_every_variant_reaches_every_parameter(options, outputs, share_known):
    network = SeeGroupNetwork("tiny", outputs=outputs, recompute=True)
    target = torch.rand(2, 4, 28, 42) * (torch.rand(2, 4, 28, 42) < share_known)
    LayeredLoss(**options)(network(torch.rand(2, 3, 28, 42) * 255), target)["total"].backward()
    assert all(value.grad.isfinite().all() for value in network.parameters())
