"""Device and type clashes, found without a GPU: PyTorch's fake CUDA tensors have a device and a type but no values.

Each piece of work runs twice. The first run, on the CPU, notes every value that Python reads from a tensor. The
second, on fake tensors, is given those values, and so takes the same branches.
"""

import sys
from collections import defaultdict, deque
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from unittest import mock

import numpy as np
import pytest
import torch
from lightning import Trainer
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from datamodules import RenderedLayers, RenderedScenes
from depthsuite import Completer, Completion, GuidedRefiner, LayerEstimator, PlainRefiner, SeeGroupNetwork
from depthsuite.batches import move
from depthsuite.completion.networks.baselines import BASELINES
from depthsuite.completion.patterns import STEPS, Pattern
from depthsuite.completion.synthesis.augmentation import Augmentation
from depthsuite.completion.synthesis.pairs import PairSynthesizer
from depthsuite.layered.baselines import OpaqueLayer
from depthsuite.priors.compact_network import CompactDepth
from lightning_modules import CompactPriorModule, SavedPredictions, SeeGroup, StarryGazer
from tests.depthsuite.priors.test_priors import depth_anything
from tests.support import trees

pytestmark = pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="PyTorch was built without CUDA")

CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)
SIZE = 28, 42
READS = (Tensor.__bool__, Tensor.__int__, Tensor.__index__, Tensor.__float__, Tensor.item, Tensor.tolist, Tensor.numpy)


def calling_line():
    """The line that called the caller's caller, past any frames of PyTorch's overriding."""
    frame = sys._getframe(2)
    while frame.f_globals["__name__"] in ("torch.overrides", "torch._tensor"):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class NoteReads(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.by_line = defaultdict(deque)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if function in READS:
            self.by_line[calling_line()].append(deepcopy(result))
        return result


class FakeDevice(TorchFunctionMode):
    """Fakes each call that involves CUDA. The rest, such as loading weights, stays real."""

    def __init__(self, reads_by_line):
        super().__init__()
        self.reads_by_line = reads_by_line
        self.faking = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        is_attribute = function.__name__ == "__get__"
        if is_attribute or not involves_cuda([*args, *(kwargs or {}).values()]):
            return function(*args, **kwargs or {})
        if function not in READS:
            with self.faking, StrictProducts():
                return function(*args, **kwargs or {})
        if function is Tensor.numpy:
            assert args[0].device == CPU, "NumPy was given a tensor on the device"
            assert args[0].dtype != torch.bfloat16, "NumPy was given bfloat16"
        line = calling_line()
        assert self.reads_by_line.get(line), f"{line} reads a value that the run on the CPU did not"
        return self.reads_by_line[line].popleft()


def involves_cuda(value):
    if isinstance(value, list | tuple):
        return any(involves_cuda(item) for item in value)
    names_cuda = isinstance(value, torch.device | str) and str(value).startswith("cuda")
    return names_cuda or isinstance(value, FakeTensor)


class StrictProducts(TorchDispatchMode):
    """The real kernels of these operations demand one device and one type. The fake ones let some clashes pass."""

    PRODUCTS = (torch.ops.aten.convolution, torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket in self.PRODUCTS:
            kinds = {(value.device, value.dtype) for value in args if isinstance(value, Tensor)}
            assert len(kinds) == 1, f"{operation} mixes {kinds}"
        return operation(*args, **kwargs or {})


@contextmanager
def fake_cuda(reads_by_line):
    """Fake tensors, and fixed answers to the few questions that would go to the driver."""
    with ExitStack() as stack:
        for name, answer in {
            "amp.common.amp_definitely_not_available": False,
            "is_bf16_supported": True,
            "current_device": 0,
            "get_rng_state": None,
            "set_rng_state": None,
            "manual_seed": None,
        }.items():
            stack.enter_context(mock.patch(f"torch.cuda.{name}", return_value=answer))
        stack.enter_context(mock.patch.object(FakeTensor, "tolist", Tensor.tolist))  # one read, as on the CPU
        # In inference mode, a fake tensor can't be copied to a device.
        stack.enter_context(mock.patch("torch._C._InferenceMode", lambda enabled: torch.no_grad()))
        stack.enter_context(FakeDevice(reads_by_line))
        yield


def on_fake_cuda(work, *arguments):
    """``work(CUDA, *arguments)``, after a rehearsal on the CPU. Each run has its own copy of the arguments."""
    rehearsed, faked = deepcopy(arguments), deepcopy(arguments)
    with NoteReads() as reads:
        work(CPU, *rehearsed)
    with fake_cuda(reads.by_line):
        return work(CUDA, *faked)


def backward(loss):
    """Autograd's engine asks the driver for streams, so on fake tensors each node of the graph is called here."""
    if loss.is_cpu:
        loss.backward()
        return
    waiting, seen = [loss.grad_fn], set()
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        with torch.no_grad(), loss.fake_mode:
            node(*(torch.empty(output.shape, dtype=output.dtype, device=CUDA) for output in node._input_metadata))
        waiting += [earlier for earlier, _ in node.next_functions]


def mixed_precision(device, dtype):
    """What a Trainer puts around each step. The rehearsal is in float32, which every CPU has."""
    return torch.autocast(device.type, dtype, enabled=device == CUDA and dtype != torch.float32)


def place(module, device):
    """Does for ``module`` what a Trainer would. Returns the dict that it logs to."""
    logged = {}
    module.to(device)
    module.trainer = Trainer(accelerator="cpu", max_steps=10, logger=False, enable_checkpointing=False)
    module.log = lambda name, value, **options: logged.update({name: value})
    return logged


def assert_float32(values, device):
    for tensor in tree_leaves(values):
        if isinstance(tensor, Tensor):
            assert tensor.dtype == torch.float32, f"expected float32; got {tensor.dtype}"
            assert tensor.device == device


def train(device, module, batch, dtype=torch.bfloat16):
    logged = place(module, device)
    optimizer = module.configure_optimizers()["optimizer"]
    module.trainer.optimizers = [optimizer]
    module.criterion.register_forward_pre_hook(lambda _, given: assert_float32(maps_of(given[0]), device))
    with mixed_precision(device, dtype):
        loss = module.training_step(move(batch, device), 0)
    assert_float32(loss, device)
    backward(loss)
    module.on_before_optimizer_step(optimizer)
    module.configure_gradient_clipping(optimizer)
    optimizer.step()
    assert_float32(logged, device)
    assert_float32([parameter.grad for parameter in module.parameters()], device)
    return optimizer


def evaluate(device, module, batch, split):
    """One batch and the end of its epoch. Returns what was logged."""
    logged = place(module.eval(), device)
    with torch.no_grad():
        with mixed_precision(device, torch.bfloat16):
            output = getattr(module, f"{split}_step")(move(batch, device), 0)
        getattr(module, f"on_{split}_epoch_end")()
    if split == "test":
        assert_float32(maps_of(output["prediction"]), device)
    return logged


def maps_of(prediction):
    """Without a refiner's extras, which may be of any type."""
    return (prediction.depth, prediction.uncertainty) if isinstance(prediction, Completion) else prediction


def first_batches(data):
    data.setup("fit")
    data.setup("test")
    loaders = {"train": data.train_dataloader(), "validation": data.val_dataloader(), "test": data.test_dataloader()}
    return {split: next(iter(loader)) for split, loader in loaders.items()}


@pytest.fixture(scope="module")
def rooms(tiny_prior):
    options = {"scenes": (2, 1, 1), "size": SIZE, "crop": None, "batch_size": 2, "points": "uniform:60"}
    batches = first_batches(RenderedScenes(prior=tiny_prior, train_on_truth=True, validate_on_truth=True, **options))
    train = batches["train"]
    train["measured"] = train["depth"] * (torch.arange(SIZE[0]) % 4 == 0)[:, None]
    return batches


@pytest.fixture(scope="module")
def glass():
    return first_batches(RenderedLayers(scenes=(2, 1, 1), size=SIZE, batch_size=2))


def guided():
    return GuidedRefiner([[8, 16], [8]])


def layered(outputs="faithful"):
    return SeeGroupNetwork("tiny", short_side=SIZE[0], outputs=outputs)


def with_every_target():
    pairs = PairSynthesizer(distortion=0, gaps="fill", fill_passes=1)
    targets = ("pairs", "held_out", "truth")
    return StarryGazer(PlainRefiner([8]), targets=targets, pairs=pairs, augmentation=Augmentation(sharp_prior=0.5))


@pytest.mark.parametrize(
    ("make", "data", "dtype"),
    [
        pytest.param(lambda: StarryGazer(guided()), "rooms", torch.bfloat16, id="starrygazer"),
        pytest.param(with_every_target, "rooms", torch.float16, id="starrygazer-plain"),
        pytest.param(lambda: SeeGroup(layered()), "glass", torch.bfloat16, id="seegroup"),
        pytest.param(lambda: SeeGroup(layered("counted")), "glass", torch.float16, id="seegroup-counted"),
        pytest.param(lambda: CompactPriorModule(CompactDepth("tiny", None, 16)), "rooms", torch.bfloat16, id="prior"),
    ],
)
def test_a_training_step_reaches_the_weights(request, make, data, dtype):
    optimizer = on_fake_cuda(train, make(), request.getfixturevalue(data)["train"], dtype)
    assert {parameter.device for parameter in optimizer.state} == {CUDA}


@pytest.mark.parametrize("step", STEPS)
def test_each_sparse_pattern_stays_on_the_device(rooms, step):
    amount = 0.5 if STEPS[step].max_amount == 1 else 4

    def draw(device, batch):
        batch = move(batch, device)
        return Pattern(f"{step}:{amount}")(batch["depth"], batch)

    assert_float32(on_fake_cuda(draw, rooms["train"]), CUDA)


@pytest.mark.parametrize("name", ["guided", *BASELINES])
def test_completion_is_scored(rooms, name):
    module = StarryGazer(guided() if name == "guided" else BASELINES[name]())
    assert "test/rmse" in on_fake_cuda(evaluate, module, rooms["test"], "test")


def test_completion_is_validated(rooms):
    logged = on_fake_cuda(evaluate, StarryGazer(PlainRefiner([8])), rooms["validation"], "validation")
    assert {"val/loss", "val/rmse"} <= logged.keys()


def test_saved_predictions_are_read_onto_the_device(rooms, tmp_path):
    batch = rooms["test"]
    np.save(tmp_path / f"{batch['name'][0]}.npy", batch["depth"][0, 0].numpy())

    def read(device, module, batch):
        return module.to(device)(move(batch, device)).depth

    assert_float32(on_fake_cuda(read, SavedPredictions(str(tmp_path), scale=1), batch), CUDA)


@pytest.mark.parametrize(("name", "split"), [("faithful", "test"), ("counted", "validation"), ("opaque", "test")])
def test_layers_are_scored(glass, tiny_prior, name, split):
    module = SeeGroup(OpaqueLayer(tiny_prior) if name == "opaque" else layered(name))
    logged = on_fake_cuda(evaluate, module, glass[split], split)
    assert any(key.endswith("/count_error") for key in logged)


@pytest.mark.parametrize("family", ["compact", "depth_anything"])
def test_completer_takes_and_gives_arrays(tiny_prior, tmp_path, family):
    if family == "depth_anything":
        depth_anything(tmp_path)
    prior = tiny_prior if family == "compact" else str(tmp_path)
    photo, depth = trees.frame(0, SIZE)

    def complete(device, prior, refiner):
        completer = Completer(prior, device=str(device), refiner=refiner)
        completer.refiner.register_forward_hook(lambda _, given, output: assert_float32(maps_of(output), device))
        return completer(photo, trees.thinned(depth), keep_measured=True)

    assert on_fake_cuda(complete, prior, guided()).depth.shape == SIZE


@pytest.mark.parametrize("precision", ["bfloat16", "float32"])
def test_layer_estimator_takes_and_gives_arrays(precision):
    photo, _ = trees.frame(0, SIZE)

    def estimate(device, network):
        estimator = LayerEstimator(device=str(device), precision=precision, network=network)
        estimator.network.register_forward_hook(lambda _, given, output: assert_float32(output, device))
        return estimator(photo)

    assert on_fake_cuda(estimate, layered()).depth.shape == (4, *SIZE)


class ForgetsTheDevice(PlainRefiner):
    def forward(self, image, prior, sparse):
        return super().forward(image, prior + torch.zeros(prior.shape), sparse)


class PredictsUnderAutocast(PlainRefiner):
    def forward(self, image, prior, sparse):
        return Completion(self.log_depth(prior.expand(-1, 8, -1, -1)).abs() + 1)


def test_a_tensor_left_on_the_cpu_is_caught(rooms):
    with pytest.raises(RuntimeError, match=r"two (different )?devices"):
        on_fake_cuda(train, StarryGazer(ForgetsTheDevice([8])), rooms["train"])


def test_a_depth_in_bfloat16_is_caught(rooms):
    with pytest.raises(AssertionError, match=r"expected float32; got torch\.bfloat16"):
        on_fake_cuda(train, StarryGazer(PredictsUnderAutocast([8])), rooms["train"])


def test_a_value_changed_before_the_backward_pass_is_caught():
    with fake_cuda({}), pytest.raises(RuntimeError, match="modified by an inplace operation"):
        backward(torch.ones(2, device=CUDA, requires_grad=True).exp().add_(1).sum())
