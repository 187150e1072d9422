"""The refiners' loss, on every kind of training target."""

from functools import partial

import pytest
import torch

from depthsuite import Completion, CompletionLoss
from depthsuite.completion.networks.guided import GuidedRefiner
from depthsuite.completion.networks.plain import PlainRefiner
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.synthesis.augmentation import Augmentation
from depthsuite.completion.synthesis.pairs import PairSynthesizer, hold_out_points


def training_example(batch, kind):
    """The prior, the points and the target."""
    if kind == "held_out":
        return batch["prior"], *hold_out_points(batch["measured"])
    clean = batch["depth"] if kind == "truth" else PairSynthesizer()(batch)
    prior, target = Augmentation(depth_camera=1, misplaced_prior=1)(batch, clean)
    return prior, Pattern("uniform:50")(target, batch), target


@pytest.mark.parametrize(
    "network", [GuidedRefiner, partial(GuidedRefiner, cross_validate=True, sides=True), PlainRefiner]
)
@pytest.mark.parametrize("kind", ["pairs", "truth", "held_out"])
def test_degenerate_batches_give_finite_gradients(network, kind):
    torch.manual_seed(0)
    depth = torch.rand(4, 1, 37, 53) + 1
    depth[0] = 0
    depth[1] = 300
    batch = {
        "image": torch.zeros(4, 3, 37, 53, dtype=torch.uint8),
        "prior": torch.rand_like(depth),
        "depth": depth,
        "measured": torch.where(torch.rand_like(depth) < 0.1, depth, 0),
        "segments": torch.ones_like(depth).short(),
    }
    batch["prior"][2] = 0.5
    batch["segments"][3] = 0
    prior, sparse, target = training_example(batch, kind)
    has_points = (sparse > 0).any(dim=(1, 2, 3), keepdim=True)
    refiner = network()
    with torch.autocast("cpu", torch.bfloat16):
        loss = CompletionLoss()(refiner(batch["image"], prior, sparse), torch.where(has_points, target, 0), batch)
    loss.backward()
    assert loss.isfinite() and loss.dtype == torch.float32
    assert all(value.grad.isfinite().all() for value in refiner.parameters())


def test_sides_learn_the_clean_target_and_which_of_them_it_is_on():
    blurred = torch.full((1, 1, 8, 8), 3.0)
    near = torch.full_like(blurred, 2.2, requires_grad=True)
    far = torch.full_like(blurred, 4.0)
    near_logit = torch.full_like(blurred, -1.0, requires_grad=True)
    prediction = Completion(blurred, extras={"near_depth": near, "far_depth": far, "near_logit": near_logit})
    CompletionLoss()(prediction, blurred, {"clean_target": torch.full_like(blurred, 2.0)}).backward()
    assert (near.grad > 0).all() and (near_logit.grad < 0).all()
