"""The loss of components with fixed roles."""

import math

import pytest
import torch

from depthsuite import Components, InputError, OrderedLayersLoss


def row(*pixels):
    """(1, 4, 1, W), from four values for each pixel."""
    return torch.tensor(pixels, dtype=torch.float32).T[None, :, None]


# A wall, a pane before it, a bottle before it, and the sky.
TRUTH = row([4, 0, 0, 0], [1, 4, 0, 0], [2, 3, 4, 0], [0, 0, 0, 0])
DEPTH = row([9, 9, 9, 4], [1, 4, 4, 4], [2, 3, 4, 4], [9, 9, 9, 9])
LOGIT = 30 * row([-1, -1, -1, 1], [1, -1, -1, 1], [1, 1, -1, 1], [1, 1, 1, 1])


def terms(depth=DEPTH, logit=LOGIT, truth=TRUTH, **weights):
    return OrderedLayersLoss(**weights)(Components(depth, torch.full_like(depth, 0.5), weight_logit=logit), truth)


def test_the_truth_in_any_unit_costs_nothing_whatever_is_said_of_glass_on_the_wall_and_of_the_sky():
    for name, value in terms(DEPTH * 7).items():
        assert float(value) == pytest.approx(0, abs=1e-5), name


def test_a_misplaced_pane_costs_its_share_of_the_surfaces_on_glass():
    depth = DEPTH.clone()
    depth[0, 0, 0, 1] *= 2
    assert float(terms(depth)["depth"]) == pytest.approx(math.log(2) / 5)


def test_doubt_costs_its_cross_entropy():
    assert float(terms(logit=LOGIT * 0)["presence"]) == pytest.approx(3 * math.log(2))


def test_only_the_inner_surface_costs_more_to_miss():
    assert float(terms(logit=LOGIT * 0, inner_recall=4)["presence"]) == pytest.approx((9 + 3) / 3 * math.log(2))


def test_an_unused_component_on_glass_is_drawn_to_the_opaque_surface():
    depth = DEPTH.clone()
    depth[0, 1, 0, 1] = 2
    found = terms(depth)
    assert (float(found["absent"]), float(found["depth"])) == pytest.approx((math.log(2) / 3, 0))


def test_the_likelihood_trains_the_scale_alone():
    depth = (DEPTH + 1).requires_grad_()
    assert not terms(depth)["scale"].requires_grad


def test_a_frame_without_truth_has_finite_gradients():
    depth = DEPTH.clone().requires_grad_()
    terms(depth, truth=TRUTH * 0)["total"].backward()
    assert depth.grad.isfinite().all()


def test_components_without_weights_are_refused():
    with pytest.raises(InputError, match="needs a weight"):
        terms(logit=None)
