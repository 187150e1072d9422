"""The refiners' loss, on every kind of training target."""

from functools import partial

import pytest
import torch

from depthsuite import Completion, CompletionLoss
from depthsuite.completion.networks.guided import GuidedRefiner
from depthsuite.completion.networks.plain import PlainRefiner
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.synthesis.augmentation import Augmentation
from depthsuite.completion.synthesis.held_out import PointHider
from depthsuite.completion.synthesis.pairs import PairSynthesizer


def training_example(batch, kind):
    """The prior, the points and the target."""
    if kind == "held_out":
        return batch["prior"], *PointHider()(batch["measured"])
    clean = batch["depth"] if kind == "truth" else PairSynthesizer()(batch)
    augmentation = Augmentation(depth_camera=1, misplaced_prior=1, lidar=1, sharp_edges=0.5, shade=1)
    example, target = augmentation(batch, clean, lambda depth: Pattern("uniform:50")(depth, batch))
    return example["prior"], example["sparse"], target


@pytest.mark.parametrize("network", [GuidedRefiner, partial(GuidedRefiner, context=True), PlainRefiner])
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


@pytest.mark.parametrize(("sharp", "best"), [(False, (2.5, 3.0)), (True, (1.99, 2.01))])
def test_a_doubtful_pixel_is_best_between_two_surfaces_unless_sharp_edges_are_asked_for(sharp, best):
    target = torch.full((1, 1, 10, 10), 2.0)
    target[..., :4] = 4
    criterion = CompletionLoss(log_l1=0.1, gradient=0)
    guesses = torch.linspace(1.5, 4.5, 61)
    batch = {"sharp": torch.tensor([sharp])}
    losses = [criterion(Completion(torch.full_like(target, guess)), target, batch) for guess in guesses]
    assert best[0] < guesses[torch.stack(losses).argmin()] < best[1]


def test_the_squared_error_is_relative_to_the_mean_depth():
    target = torch.full((1, 1, 10, 10), 2.0)
    criterion = CompletionLoss(log_l1=0, rmse=0, gradient=0, mse=1)
    assert criterion(Completion(target + 0.02), target) == pytest.approx(0.01**2, rel=0.01)
