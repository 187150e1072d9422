"""The compact layered network."""

import pytest
import torch
import torch.nn.functional as F

from depthsuite import CompactLayers, InputError
from depthsuite.layered.compact import GLASS_LOGIT_SHIFT, MIN_SCALE, OUTPUTS, SCALE_GAIN
from depthsuite.priors.compact_network import CompactDepth
from depthsuite.weights.sources import SHIPPED


def tiny(**options):
    torch.manual_seed(0)
    return CompactLayers("tiny", None, width=16, blocks=1, short_side=42, **options).eval()


def photo(height=42, width=56):
    return torch.randint(256, (2, 3, height, width), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def test_an_untrained_head_leaves_the_priors_depth_as_the_only_layer():
    network = tiny()
    layers = network.estimate(photo()).depth
    assert (layers[:, 1:] == 0).all()
    offset = layers[:, :1].log() - network.prior(photo())
    assert offset.std((2, 3)).max() < 1e-5


@torch.no_grad()
def test_layers_are_in_strict_order_at_any_size_whatever_the_weights():
    network = tiny(threshold=0.05)
    network.head.output.weight.normal_(std=0.5)
    layers = network.estimate(photo(51, 37)).depth
    assert layers.shape == (2, 4, 51, 37)
    assert set((layers > 0).sum(1).unique().tolist()) == {1, 2, 3, 4}
    near, far = layers[:, :-1], layers[:, 1:]
    assert ((far == 0) | ((near > 0) & (far > near))).all()


@pytest.mark.parametrize(("threshold", "count"), [(0.7, 1), (0.5, 2), (0.4, 3), (0.2, 4)])
@torch.no_grad()
def test_one_threshold_decides_every_surface(threshold, count):
    network = tiny(threshold=threshold)
    # Each later logit is ln 2 lower, so the odds halve: the probabilities are 0.6, 0.43 and 0.27.
    logits = torch.tensor([torch.tensor(1.5).log(), 0, 0])
    network.head.output.bias[-OUTPUTS["glass_logit"] :] = logits - GLASS_LOGIT_SHIFT
    assert ((network.estimate(photo()).depth > 0).sum(1) == count).all()


@torch.no_grad()
def test_training_and_inference_predict_the_same():
    network = tiny()
    network.head.output.weight.normal_(std=0.05)
    coarse, fine = (
        ((found.scale - MIN_SCALE) / SCALE_GAIN).expm1().log()  # before the softplus, where enlarging is linear
        for found in (network(photo(), network.encode(photo())), network.components(photo()))
    )
    assert torch.allclose(fine, F.interpolate(coarse, (42, 56), mode="bilinear"), atol=1e-4)


def test_only_the_head_trains():
    trained = {name.partition(".")[0] for name, value in tiny().named_parameters() if value.requires_grad}
    assert trained == {"head"}


def test_the_digest_follows_the_frozen_weights_alone():
    network = tiny()
    before = network.frozen_digest()
    network.head.output.bias.data += 1
    assert network.frozen_digest() == before
    network.prior.load_state_dict(CompactDepth("tiny", None).state_dict())
    assert network.frozen_digest() != before


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="threshold is 50; expected a probability"):
        tiny(threshold=50)
    with pytest.raises(InputError, match="expected a CompactDepth"):
        tiny().load_prior("refiner")


def test_the_shipped_weights_are_small():
    assert (SHIPPED / "compact_layers.safetensors").stat().st_size < 10**7
