"""Each rewritten computation against the plain one that it replaces."""

import re

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from segment_anything.modeling.image_encoder import Attention
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from depthsuite import Completer, attention
from depthsuite.completion.segmenters.sam_network import RelativeAttention
from depthsuite.layered.decoding import Components, decode, decode_tuples
from depthsuite.metrics import TupleAccuracy
from depthsuite.nn.enlarging import enlarge_and_convolve, read_out
from depthsuite.nn.folding import fold_down, fold_up
from experiments.main import TRAINER_FLAGS
from experiments.training.runs import configure
from tests.depthsuite.priors.test_priors import depth_anything
from tests.support import trees

SIDES = st.integers(1, 45)


def assert_same_function(ours, plain, *inputs):
    """The values agree, and so do the gradients with respect to ``inputs``."""
    probe = torch.randn_like(plain)
    gradients = [torch.autograd.grad(result, inputs, probe) for result in (ours, plain)]
    for found, expected in [(ours, plain), *zip(*gradients, strict=True)]:
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * (1 + float(expected.detach().abs().max())))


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


@pytest.mark.parametrize("size", [(14, 14), (5, 9)])
def test_sam_attention(size):
    torch.manual_seed(0)
    stock, tokens = Attention(32, 2, use_rel_pos=True, input_size=size), torch.randn(3, *size, 32, requires_grad=True)
    for table in (stock.rel_pos_h, stock.rel_pos_w):
        nn.init.normal_(table)
    assert_same_function(RelativeAttention(stock)(tokens), stock(tokens), tokens)


@given(SIDES, SIDES, st.integers(1, 100), st.integers(1, 100))
def test_convolving_before_enlarging(rows, columns, height, width):
    torch.manual_seed(0)
    features, size = torch.randn(2, 3, rows, columns, requires_grad=True), (height, width)
    hidden, output = nn.Conv2d(3, 6, 3, padding=1), nn.Conv2d(6, 2, 1, groups=2)
    plain = hidden(F.interpolate(features, size, mode="bilinear", align_corners=True))
    with torch.no_grad():
        torch.testing.assert_close(read_out(features, hidden, output, size), output(plain.relu()), rtol=0, atol=1e-4)
    assert_same_function(enlarge_and_convolve(features, hidden, size), plain, features, *hidden.parameters())


@torch.no_grad()
def test_bfloat16_leaves_no_stripes_on_a_flat_surface():
    torch.manual_seed(0)
    features = torch.randn(1, 16, 1, 1).expand(-1, -1, 296, 8).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        maps = read_out(features, nn.Conv2d(16, 32, 3, padding=1), nn.Conv2d(32, 1, 1), (518, 8))
    assert len(maps[0, 0, 1:-1, 4].unique()) == 1


@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([2, 4]))
def test_folded_convolutions(rows, columns, factor):
    torch.manual_seed(0)
    up = nn.Sequential(nn.ConvTranspose2d(3, 4, factor, factor), nn.Conv2d(4, 5, 3, padding=1, bias=False))
    down = nn.Sequential(nn.ConvTranspose2d(5, 4, 3, padding=1, bias=False), nn.Conv2d(4, 3, factor, factor))
    tokens = torch.randn(2, 3, rows, columns, requires_grad=True)
    assert_same_function(fold_up(*up)(tokens), up(tokens), tokens, *up.parameters())
    level = up(tokens).detach().requires_grad_()
    assert_same_function(fold_down(*down)(level), down(level), level, *down.parameters())


@given(st.integers(0, 999), st.sampled_from([0, 1, 300]), st.booleans())
def test_decoding_at_the_tuples_scores_as_decoding_everything(seed, count, counted):
    torch.manual_seed(seed)
    depth, scale, logit = torch.rand(2, 4, 9, 7), torch.rand(2, 4, 9, 7), torch.randn(2, 4, 9, 7)
    components = Components(depth, scale, None, logit) if counted else Components(depth, scale, logit)
    shape = 2, count, 4
    tuples = torch.stack(
        [torch.randint(-1, 8, shape), torch.randint(-1, 10, shape), torch.randint(4, shape) * 2 + 1], 3
    )
    tuples[:, ::2, 3] = tuples[:, ::4, 2] = -1
    real, everywhere, at_points = torch.rand(2, count) < 0.8, TupleAccuracy(), TupleAccuracy()
    everywhere.update(decode(components).depth, tuples.int(), real)
    at_points.update(*decode_tuples(components, tuples.int()), real)
    assert at_points.counts() == everywhere.counts()


@pytest.mark.parametrize("family", ["compact", "depth_anything"])
def test_a_compiled_completer_is_one_graph(family, tiny_prior, tmp_path, monkeypatch):
    """A break would split the CUDA graph, and a second trace would cost minutes."""
    graphs, compile = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda work, **_: compile(work, backend=backend, fullgraph=True))
    depth_anything(tmp_path)
    prior = tiny_prior if family == "compact" else str(tmp_path)
    compiled, eager = (Completer(prior, precision="float32", compile=choice) for choice in (True, False))
    for seed in range(2):
        photo, depth = trees.frame(seed, (48, 64))
        sparse = trees.thinned(depth)
        assert compiled(photo, sparse, name=str(seed)).depth == pytest.approx(eager(photo, sparse).depth, rel=1e-4)
    assert len(graphs) == 1


class Waits(TorchDispatchMode):
    """Records the operations at which a GPU would have to report back to Python."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        by_mask = operation is torch.ops.aten.index.Tensor and any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        if by_mask or (operation is not torch.ops.aten.index.Tensor and tags & set(operation.tags)):
            self.found.append(operation)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("method", "flag"),
    [
        ("seegroup", "--model.network.outputs=faithful"),
        ("seegroup", "--model.network.outputs=counted"),
        ("starrygazer", "--model.points=uniform:60"),
    ],
)
@pytest.mark.filterwarnings("ignore:You are trying to `self.log")
def test_a_training_step_never_waits_for_its_device(recipes, tmp_path, method, flag):
    run = configure("fit", [f"--config={recipes[method]}", flag, f"--run_dir={tmp_path}"])
    run.datamodule.setup("fit")
    batch = next(iter(run.datamodule.train_dataloader()))
    with Waits() as waits:
        run.model.loss(batch).backward()
    # Patterns are chosen by the CPU's generator, whatever the device.
    assert len(waits.found) == (method == "starrygazer"), waits.found


def test_the_quick_check_of_flags_knows_every_one(recipes, cli):
    parser = configure("fit", [f"--config={recipes['seegroup']}"], build=False).parser
    flags = {re.match(r"--(\w+)", flag)[1] for flag in parser._option_string_actions if flag.startswith("--")}
    assert {"trainer", "run_dir"} < flags <= set(TRAINER_FLAGS)
    cli("fit", "--config=starrygazer/nyu", "--max_steps", 5, error="no option --max_steps")


def test_the_fused_optimiser_trains_and_clips_as_the_plain_one(recipes, cli, monkeypatch):
    flags = f"--config={recipes['seegroup']}", "--trainer.max_steps=1", "--trainer.precision=bf16-mixed"
    cli("fit", *flags, "--run_dir=fused")
    adamw = torch.optim.AdamW
    monkeypatch.setattr(torch.optim, "AdamW", lambda *args, fused, **settings: adamw(*args, **settings))
    cli("fit", *flags, "--run_dir=plain")
    fused, plain = (torch.load(f"{name}/checkpoints/last.ckpt") for name in ("fused", "plain"))
    torch.testing.assert_close(fused["state_dict"], plain["state_dict"], rtol=0, atol=1e-7)
    torch.testing.assert_close(*(run["optimizer_states"][0]["state"] for run in (fused, plain)), rtol=1e-4, atol=1e-12)
