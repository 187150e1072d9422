"""Alignment, baselines and the shipped refiner, on scenes whose answer is known."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from depthsuite import Completer, InputError
from depthsuite.completion.fitting.alignment import align_globally, align_segments
from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.fitting.neighbours import find_neighbours
from depthsuite.completion.networks.baselines import BASELINES
from depthsuite.completion.networks.guided import GuidedRefiner
from depthsuite.completion.networks.plain import PlainRefiner
from depthsuite.priors import Prior
from depthsuite.scenes import render_scene
from lightning_modules.starrygazer import StarryGazer

SIZE = 120, 160
ROWS, COLUMNS = np.indices(SIZE)
GREY = np.full((*SIZE, 3), 128, np.uint8)
SLOPE = (1 / (0.2 + 0.003 * ROWS + 0.001 * COLUMNS)).astype(np.float32)


class Given(Prior):
    def __init__(self, disparity):
        super().__init__("given", "", "cpu", "float32")
        self.disparity = tensor(disparity)

    def predict(self, images, name):
        return self.disparity


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)[None, None]


def points(depth, count, where=True, seed=0):
    allowed = np.flatnonzero((depth > 0) & where)
    sparse = np.zeros(depth.shape, np.float32)
    chosen = np.random.default_rng(seed).choice(allowed, count, replace=False)
    sparse.flat[chosen] = depth.flat[chosen]
    return sparse


def complete(sparse, disparity, image=GREY, **options):
    depth = Completer(Given(disparity))(image, sparse, **options).depth
    assert np.isfinite(depth).all() and depth.min() > 0
    return depth


def rel(depth, truth):
    return np.mean(abs(depth - truth) / truth)


@pytest.fixture(scope="module")
def room():
    """A photo, its depth, and a prior that is blurred and bent."""
    scene = render_scene(10**9, "room", SIZE)
    bend = 1 + 0.15 * np.sin(COLUMNS / 40) * np.cos(ROWS / 50)
    return scene.image, scene.layers[0], gaussian_filter(bend / scene.layers[0], 1.5)


@given(st.integers(0, 999))
def test_global_alignment_recovers_a_ramp(seed):
    ramp = np.linspace(1, 10, 160)[None].repeat(120, 0)
    aligned = align_globally(tensor(3 / ramp + 0.7), tensor(points(ramp, 20, seed=seed)))
    assert aligned[0, 0].numpy() == pytest.approx(ramp, rel=1e-4)


def test_segment_alignment_fits_each_segment():
    truth = SLOPE * np.where(COLUMNS < 80, 1, 1.4)
    inputs = tensor(1 / SLOPE), tensor(points(truth, 200))
    assert rel(align_segments(*inputs, tensor(1 + (COLUMNS >= 80)))[0, 0].numpy(), truth) < 0.002
    assert rel(align_globally(*inputs)[0, 0].numpy(), truth) > 0.05


@given(st.integers(0, 999), st.sampled_from([1, 3, 40, 900]))
def test_neighbours_are_real_distinct_and_near(seed, count):
    valid = points(SLOPE[:48, :68], count, seed=seed) > 0
    near = find_neighbours(tensor(valid) > 0)
    assert valid[near.rows.numpy(), near.columns.numpy()].all()
    for pixels, found in zip((near.rows * 68 + near.columns).view(-1, 16), near.found.view(-1, 16), strict=True):
        assert len(set(pixels[found].tolist())) == found.sum() > 0
    centres = np.stack(np.mgrid[:12, :17], -1) * 4 + 1.5
    closest = np.linalg.norm(centres[:, :, None] - np.argwhere(valid), axis=-1).min(-1)
    assert (near.down.hypot(near.right)[0, ..., 0, 0].numpy() <= 2.5 * closest + 1.5).all()


def test_the_local_fit_is_weighted_ridge_regression(room):
    image, truth, prior = room
    problem = LocalProblem(torch.from_numpy(image).permute(2, 0, 1)[None], tensor(prior), tensor(points(truth, 200)))
    logits = torch.randn(1, 30, 40, 4, 16)
    ridges = torch.tensor([-2.0, -4.0, 0.6]).view(1, 3, 1, 1).expand(1, 3, 60, 80)
    fitted = problem.fit(logits, ridges, in_disparity=False)[0]
    block = 0, 11, 17, 0
    x, y, p, z = (
        values[block].double().numpy()
        for values in (problem.right, problem.down, problem.near_prior, problem.near_depth)
    )
    root = logits[block].softmax(0).sqrt().numpy()
    penalty = np.diag(np.exp([-np.inf, -1, -1, -2]))
    design = np.vstack([np.c_[np.ones(16), x, y, p] * root[:, None], penalty])
    solution = np.linalg.lstsq(design, np.r_[z * root, penalty @ [0, 0, 0, 0.6]])[0]
    offset = -1 / float(problem.reach[block])
    assert float(fitted[0, 0, 22, 34]) == pytest.approx(
        solution @ [1, offset, offset, problem.half_prior[0, 0, 22, 34]], abs=1e-3
    )


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("where", [True, ROWS == 50])
def test_baselines_are_finite_and_near(name, where):
    image = torch.from_numpy(GREY).permute(2, 0, 1)[None]
    depth = BASELINES[name]()(image, tensor(1 / SLOPE), tensor(points(SLOPE, 150, where)), tensor(ROWS // 60 + 1)).depth
    assert rel(depth[0, 0].numpy(), SLOPE) < (0.03 if where is True else 0.3)


@pytest.mark.parametrize("factor", [10, 1000, 1e-3])
def test_the_output_follows_the_unit(room, factor):
    image, truth, prior = room
    sparse = points(truth, 150)
    assert complete(sparse * factor, prior, image) == pytest.approx(factor * complete(sparse, prior, image), rel=2e-4)


@pytest.mark.parametrize("missing", [np.nan, np.inf, -1])
def test_missing_points_may_be_spelled_any_way(missing):
    sparse = points(SLOPE, 50)
    assert np.array_equal(complete(np.where(sparse > 0, sparse, missing), 1 / SLOPE), complete(sparse, 1 / SLOPE))


def test_depth_goes_past_the_farthest_point_in_order():
    truth = np.geomspace(60, 2, 120)[:, None].repeat(160, 1)
    far = complete(points(truth, 150, truth < 20), 1 / truth).mean(1)[:36:5]
    assert far.min() > 20 and far[0] > 40
    assert (np.diff(far) < 0).all()


def test_sky_is_far_and_finite():
    sparse = points(SLOPE, 150, ROWS >= 40)
    assert complete(sparse, (ROWS >= 40) / SLOPE)[:36].min() > sparse.max()


def test_a_pole_without_a_point_survives():
    pole = abs(COLUMNS - 80) <= 1
    truth = np.where(pole, SLOPE / 2, SLOPE)
    depth = complete(points(truth, 150, ~pole), 1 / truth, GREY - 90 * pole[..., None].astype(np.uint8))
    assert np.median(depth[:, 80] / SLOPE[:, 80]) < 0.75


@pytest.mark.parametrize(
    ("where", "count"),
    [(ROWS > 90, 150), (COLUMNS < 80, 150), (ROWS == 70, 150), (np.hypot(ROWS - 60, COLUMNS % 80 - 40) > 17, 17000)],
    ids=["bottom", "half", "line", "holes"],
)
def test_uneven_points_do_no_worse_than_global_alignment(room, where, count):
    image, truth, prior = room
    sparse = points(truth, count, where)
    assert rel(complete(sparse, prior, image), truth) <= rel(
        align_globally(tensor(prior), tensor(sparse))[0, 0].numpy(), truth
    )


def test_few_points():
    with pytest.raises(InputError, match="no points"):
        complete(0 * SLOPE, 1 / SLOPE)
    for count in (1, 2):
        assert rel(complete(points(SLOPE, count), 1 / SLOPE), SLOPE) < 0.15
    for prior in (1 / SLOPE, np.ones(SIZE), np.zeros(SIZE)):
        assert rel(complete(points(np.full(SIZE, 3.0), 50), prior), 3) < 0.02


def test_wrong_readings_do_not_bend_the_map():
    sparse = points(SLOPE, 200)
    sparse.flat[np.flatnonzero(sparse)[10::40]] *= [2, 0.5, 3, 0.4, 1.8]
    assert np.percentile(abs(complete(sparse, 1 / SLOPE) / SLOPE - 1), 99) < 0.03


def test_a_smooth_surface_has_no_spikes():
    error = complete(points(SLOPE, 20), SLOPE**-1.3) / SLOPE - 1
    assert abs(error - gaussian_filter(error, 3))[8:-8, 8:-8].max() < 0.01


def test_a_large_hole_in_a_plane_is_filled_flat():
    hole = np.hypot(ROWS - 60, COLUMNS - 80) < 35
    prior = (1 + 0.03 * np.sin(COLUMNS / 30)) / SLOPE
    assert rel(complete(SLOPE * ~hole, prior)[hole], SLOPE[hole]) < 0.01


def test_a_better_prior_gives_a_better_result(room):
    image, truth, _ = room
    errors = [rel(complete(points(truth, 100), gaussian_filter(1 / truth, blur), image), truth) for blur in (0, 2, 8)]
    assert errors == sorted(errors)


def test_other_resolutions_and_measured_pixels():
    sparse = points(SLOPE, 100)
    assert np.array_equal(complete(sparse, 1 / SLOPE, keep_measured=True)[sparse > 0], sparse[sparse > 0])
    assert rel(complete(SLOPE[2::4, 2::4], 1 / SLOPE), SLOPE) < 0.01
    with pytest.raises(InputError, match=r"100x120.*160x120"):
        complete(SLOPE[:, :100], 1 / SLOPE)


@pytest.mark.parametrize("network", [GuidedRefiner, PlainRefiner])
@pytest.mark.parametrize("target", ["pairs", "truth", "held_out"])
def test_degenerate_batches_give_finite_gradients(network, target):
    depth = torch.rand(4, 1, 37, 53) + 1
    depth[0], depth[1] = 0, 300
    batch = {"image": torch.zeros(4, 3, 37, 53, dtype=torch.uint8), "prior": torch.rand_like(depth), "depth": depth}
    batch |= {"measured": depth * (torch.rand_like(depth) < 0.1), "segments": torch.ones_like(depth).short()}
    batch["prior"][2], batch["segments"][3] = 0.5, 0
    module = StarryGazer(network(), targets=(target,), points="uniform:50")
    with torch.autocast("cpu", torch.bfloat16):
        loss = module.loss(batch)
    loss.backward()
    assert loss.isfinite() and loss.dtype == torch.float32
    assert all(value.grad.isfinite().all() for value in module.parameters())
