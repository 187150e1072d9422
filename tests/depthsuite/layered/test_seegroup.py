"""SeeGroup against numbers from the authors' code, and the properties that its losses must have."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from depthsuite import InputError, LayerEstimator
from depthsuite.layered.decoding import Components, decode
from depthsuite.layered.losses import LayeredLoss
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.layered.pretrained import from_authors
from depthsuite.layered.tuples import draw_tuples, from_benchmark, to_benchmark
from depthsuite.metrics import TupleAccuracy
from depthsuite.scenes import render_scene
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.sources import open_weights
from tests.support import SEEGROUP_REFERENCE

REFERENCE = SEEGROUP_REFERENCE
WEIGHTS = REFERENCE / "tiny_weights.safetensors"
CASES = {name: value.float() for name, value in load_file(REFERENCE / "cases.safetensors").items()}


def assert_close(ours, name):
    assert (ours - CASES[name]).abs().max() <= 1e-4 * CASES[name].abs().max(), name


def pixels(case):
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    return (CASES[f"{case}/image"] * deviation + mean) * 255


def faithful(depth, scale):
    return Components(depth, scale, -(scale - 1).log())


def example(seed):
    torch.manual_seed(seed)
    target = torch.rand(2, 4, 12, 16).add(0.1).cumsum(1) * (
        torch.arange(4).view(4, 1, 1) < torch.randint(0, 5, (2, 1, 12, 16))
    )
    return torch.rand(2, 4, 12, 16) * 5 + 0.5, 1.05 + 0.4 * torch.rand(2, 4, 12, 16), target


@pytest.mark.parametrize("case", ["odd", "even"])
def test_outputs(case):
    components = open_weights(WEIGHTS).build(SeeGroupNetwork)(pixels(case))
    assert_close(components.depth, f"{case}/depth")
    assert_close(components.scale, f"{case}/scale")


@torch.no_grad()
def test_inference_path():
    network = open_weights(WEIGHTS).build(SeeGroupNetwork)
    network.short_side = 70
    components = network.components(pixels("resized"))
    for name in ("depth", "scale", "presence"):
        assert_close(getattr(components, name), f"resized/{name}")


def test_losses_and_gradients():
    depth, scale = (CASES[f"loss/{name}"].clone().requires_grad_() for name in ("depth", "scale"))
    terms = LayeredLoss()(faithful(depth, scale), CASES["loss/target"])
    terms["total"].backward()
    terms |= {"mixed": terms["total"] - terms["gradient"], "grad_depth": depth.grad, "grad_scale": scale.grad}
    for name, value in terms.items():
        assert_close(value, f"loss/{name}")


def test_tuple_counts():
    reference, metric = json.loads((REFERENCE / "tuples.json").read_text()), TupleAccuracy()
    layers = decode(faithful(CASES["tuples/depth"][None], CASES["tuples/scale"][None]))
    metric.update(
        layers.depth, *(torch.from_numpy(part)[None] for part in from_benchmark(reference["tuples"]["layer_all"]))
    )
    assert metric.counts() == {name: tuple(counts) for name, counts in reference["correct_and_total"].items()}


def test_every_tensor_of_the_release_is_accounted_for():
    shapes = json.loads((REFERENCE / "released_vitl_keys.json").read_text())
    with torch.device("meta"):
        released = {name: torch.empty(shape) for name, shape in shapes.items()}
        network = from_authors(Checkpoint(Path("release"), released, {})).build(SeeGroupNetwork)
    unused = sum(
        value.numel() for name, value in released.items() if "mask_token" in name or "refinenet4.resConfUnit1" in name
    )
    assert network.settings["encoder"] == "large"
    assert sum(value.numel() for value in network.parameters()) + unused == 356_264_450


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda weights: None, None),
        (lambda weights: weights.pop("pretrained.norm.bias"), "1 missing"),
        (lambda weights: weights.pop("multi_depth_module.depth_head.scratch.output_conv3.0.bias"), "wrong shape"),
        (lambda weights: weights.update(extra=torch.ones(1)), "1 unexpected"),
        (lambda weights: weights.clear(), "expected SeeGroupNetwork"),
    ],
)
def test_the_authors_wrapping_loads_strictly(tmp_path, edit, message):
    weights = load_file(WEIGHTS)
    edit(weights)
    torch.save({"model": {f"module.{name}": value for name, value in weights.items()}}, tmp_path / "a.pth")
    if message:
        with pytest.raises(InputError, match=message):
            LayerEstimator(tmp_path / "a.pth")
    else:
        assert LayerEstimator(tmp_path / "a.pth")(np.zeros((50, 40, 3), np.uint8)).depth.shape == (4, 50, 40)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    torch.save({"model": Trap()}, tmp_path / "a.pth")
    with pytest.raises(InputError, match="plain data"):
        LayerEstimator(tmp_path / "a.pth")
    assert not (tmp_path / "sprung").exists()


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


@given(st.integers(0, 999))
def test_decoding_follows_the_written_rule(seed):
    torch.manual_seed(seed)
    depth, scale = torch.rand(1, 4, 1, 30) * 0.1, 1.01 + 1.3 * torch.rand(1, 4, 1, 30)
    layers = decode(faithful(depth, scale)).depth
    for x in range(30):
        kept = []
        for d, b in sorted(zip(depth[0, :, 0, x].tolist(), scale[0, :, 0, x].tolist(), strict=True)):
            if -np.log(b - 1) > 0.01 and d > 0.02 and (not kept or d - kept[-1] > 0.02):
                kept.append(d)
        assert layers[0, :, 0, x].tolist() == kept + [0] * (4 - len(kept))


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_counted_decoding_has_no_scale(unit):
    depth, weight = torch.tensor([[5.0, 1.0, 3.0, 1.01], [0.97, 0.6, 0.02, 0.38]]).view(2, 1, 4, 1, 1)
    layers = decode(Components(depth * unit, torch.ones_like(depth), None, weight.logit()))
    assert (layers.depth.flatten() / unit).tolist() == pytest.approx([1, 5, 0, 0])


def test_drawn_tuples_are_true_and_survive_the_benchmark_format():
    layers = render_scene(0, "glass_tabletop", (42, 56)).nearest_layers()
    tuples, metric = (from_benchmark(json.loads(json.dumps(to_benchmark(draw_tuples(layers, 50, 0))))), TupleAccuracy())
    metric.update(*(torch.from_numpy(part)[None] for part in (layers, *tuples)))
    assert [metric.counts()[f"{kind}/all"] for kind in ("pairs", "trips", "quads")] == [(50, 50)] * 3
    assert 0 < (~tuples.real).sum() < 20
