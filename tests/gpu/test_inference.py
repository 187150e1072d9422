"""The shipped weights on the device, against float32 on the CPU."""

import numpy as np
import pytest
import torch

from depthsuite import Completer, LayerEstimator
from depthsuite.completion.networks.baselines import LocalFit
from depthsuite.completion.stage1 import Stage1
from depthsuite.priors import make_prior
from tests.depthsuite.completion.examples import rel, tensor
from tests.support import trees

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def completed_on_cpu(room):
    photo, _, sparse = room
    return Completer("compact", device="cpu", precision="float32")(photo, sparse)


@pytest.fixture(scope="module")
def layers_on_cpu(photo_of_glass):
    return LayerEstimator("compact_layers", device="cpu", precision="float32")(photo_of_glass)


def assert_same_layers(found, expected, tolerance, other_counts):
    """A pixel on the verge of another layer may tip either way, so ``other_counts`` of them may differ."""
    same_count = found.count == expected.count
    assert 1 - same_count.mean() <= other_counts
    compared = same_count & (expected.depth > 0)
    assert rel(found.depth[compared], expected.depth[compared]) < tolerance


def test_completion_in_float32_equals_the_cpus(device, room, completed_on_cpu, without_tf32):
    photo, _, sparse = room
    completed = Completer("compact", device=str(device), precision="float32")(photo, sparse)
    assert rel(completed.depth, completed_on_cpu.depth) < 1e-4
    assert rel(completed.uncertainty, completed_on_cpu.uncertainty) < 1e-2


def test_completion_in_bfloat16_is_as_accurate(device, room, completed_on_cpu):
    photo, truth, sparse = room
    depth = Completer("compact", device=str(device), precision="bfloat16")(photo, sparse).depth
    assert depth.dtype == np.float32
    assert rel(depth, completed_on_cpu.depth) < 2e-3
    known = truth > 0
    assert rel(depth[known], truth[known]) < 1.03 * rel(completed_on_cpu.depth[known], truth[known])


def test_layers_in_float32_equal_the_cpus(device, photo_of_glass, layers_on_cpu, without_tf32):
    layers = LayerEstimator("compact_layers", device=str(device), precision="float32")(photo_of_glass)
    assert_same_layers(layers, layers_on_cpu, tolerance=1e-3, other_counts=1e-3)


def test_layers_in_bfloat16_are_close(device, photo_of_glass, layers_on_cpu):
    layers = LayerEstimator("compact_layers", device=str(device), precision="bfloat16")(photo_of_glass)
    assert layers.depth.dtype == np.float32
    assert_same_layers(layers, layers_on_cpu, tolerance=2e-2, other_counts=2e-2)


def test_the_local_fit_is_exact_under_tf32(device, room):
    photo, truth, sparse = room
    image = torch.from_numpy(photo).permute(2, 0, 1)[None]
    prior = tensor(1 / (truth + 1))  # no affine fit in disparity undoes this
    inputs = [values.to(device) for values in (image, prior, tensor(sparse))]
    exact = LocalFit()(*inputs).depth
    torch.set_float32_matmul_precision("high")
    try:
        under_tf32 = LocalFit()(*inputs).depth
    finally:
        torch.set_float32_matmul_precision("highest")
    torch.testing.assert_close(under_tf32, exact, rtol=1e-5, atol=0)


def test_a_compiled_completer_equals_the_plain_one(device, room):
    """A CUDA graph is recorded in the second call and replayed from the third, each time into the same memory."""
    photo, truth, _ = room
    compiled = Completer("compact", device=str(device), compile=True)
    plain = Completer("compact", device=str(device))
    inputs = [(seed + 1) * trees.thinned(truth, seed=seed) for seed in range(4)]
    outputs = [compiled(photo, sparse) for sparse in inputs]
    for sparse, output in zip(inputs, outputs, strict=True):
        assert rel(output.depth, plain(photo, sparse).depth) < 2e-3


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 4e-2)])
def test_stage_1_in_batches_gives_the_cpus_single_maps(device, without_tf32, precision, tolerance):
    photos = {str(seed): trees.frame(seed, (96, 96 + 32 * (seed % 2)))[0] for seed in range(4)}
    stage = Stage1(make_prior("compact", device, precision), segmenter=None)
    entries = stage.entries(list(photos))
    stage.fill(photos, entries)
    on_cpu = make_prior("compact", "cpu", "float32")
    for name, photo in photos.items():
        assert abs(entries.load(photo, name)["prior"] - on_cpu.of_photo(photo)).mean() < tolerance
