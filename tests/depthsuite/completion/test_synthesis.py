"""Sparse patterns, segments and synthetic pairs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite import InputError
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.segmenters import GraphSegmenter
from depthsuite.completion.segmenters.sam import SamSegmenter
from depthsuite.completion.synthesis.pairs import PairSynthesizer, fill_gaps, hold_out_points


@pytest.fixture
def batch():
    torch.manual_seed(0)
    image = torch.zeros(2, 3, 64, 80, dtype=torch.uint8)
    image[..., 20:40, 30:60] = 255
    return {
        "image": image,
        "depth": torch.rand(2, 1, 64, 80) + 1,
        "prior": torch.linspace(0.2, 1, 64)[:, None].expand(2, 1, 64, 80),
        "segments": (1 + (torch.arange(80) >= 40)).short().expand(2, 1, 64, 80).clone(),
        "intrinsics": torch.tensor([[70.0, 0, 40], [0, 70, 20], [0, 0, 1]]).expand(2, 3, 3),
    }


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        ("uniform:500", 500, 500),
        ("uniform:99999", 5120, 5120),
        ("uniform:0.1", 420, 610),
        ("uniform:10..20 | corners:15", 10, 20),
        ("grid:8", 80, 80),
        ("lines:8", 100, 450),
        ("dense+holes:0.25", 3838, 3842),
        ("dense + range:0.5", 2559, 2561),
        ("bottom:0.25", 1280, 1280),
    ],
)
def test_patterns_keep_true_values(batch, text, least, most):
    sparse = Pattern(text)(batch["depth"], batch)
    assert all(least <= count <= most for count in (sparse > 0).sum((1, 2, 3)))
    assert torch.equal(sparse[sparse > 0], batch["depth"][sparse > 0])


def test_corners_are_at_corners(batch):
    found = Pattern("corners:4")(batch["depth"], batch)[0, 0].nonzero()
    corners = torch.tensor([[20, 30], [20, 59], [39, 30], [39, 59]])
    assert (corners[:, None] - found).abs().amax(2).amin(1).max() <= 2


def test_noise_and_outliers(batch):
    noisy, wrong = (Pattern(text)(batch["depth"], batch) / batch["depth"] for text in ("noise:0.02", "outliers:0.1"))
    assert noisy.log().std() == pytest.approx(0.02, rel=0.1)
    assert (wrong.log().abs() > 0.25).float().mean() == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("lines", [64, 32, 16, 8, 4])
def test_beams_follow_the_published_rule(batch, lines):
    depth = batch["depth"][0, 0].double().numpy()
    rows, columns = np.indices(depth.shape)
    x, y = (columns - 40) * depth / 70, (rows - 20) * depth / 70
    elevation = np.arcsin(y / np.sqrt(x**2 + y**2 + depth**2))
    expected = np.round((elevation - elevation.min()) / (np.ptp(elevation) / 64)) % (64 // lines) == 0
    assert np.mean((Pattern(f"beams:{lines}")(batch["depth"], batch)[0, 0] > 0).numpy() == expected) > 0.999
    assert not Pattern(f"beams:{lines}")(0 * batch["depth"], batch).any()


@pytest.mark.parametrize("text", ["sparse:5", "uniform", "uniform:0", "holes:2", "uniform:9..3", "beams:5", "sensor"])
def test_bad_patterns_are_explained(batch, text):
    with pytest.raises(InputError, match=text.partition(":")[0]):
        Pattern(text)(batch["depth"], batch)


@given(st.integers(0, 999))
def test_gap_fill_is_the_mean_of_the_known_neighbours(seed):
    rng = np.random.default_rng(seed)
    depth = rng.uniform(1, 5, (9, 9)) * (rng.random((9, 9)) < 0.15)
    expected = depth.copy()
    for y, x in np.argwhere(depth == 0):
        window = depth[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        expected[y, x] = window[window > 0].mean() if window.any() else 0
    assert fill_gaps(torch.from_numpy(depth)[None, None])[0, 0].numpy() == pytest.approx(expected)


def test_each_segment_gets_its_own_affine_map_afresh(batch):
    synthesise = PairSynthesizer(distortion=0, stretch=0.1)
    depth = synthesise(batch)
    left, right = depth[0, 0, :, 0].numpy(), depth[0, 0, :, -1].numpy()
    assert np.polyval(np.polyfit(left, right, 1), left) == pytest.approx(right, rel=1e-4)
    assert not np.allclose(left, right)
    assert not torch.allclose(depth, synthesise(batch))


@pytest.mark.parametrize(("gaps", "passes", "left"), [("mask", 1, 10), ("fill", 1, 6), ("fill", 3, 0)])
def test_gap_options(batch, gaps, passes, left):
    batch["segments"][..., 30:40] = 0
    assert (PairSynthesizer(gaps=gaps, fill_passes=passes)(batch)[0, 0, 5] == 0).sum() == left


def test_the_image_source_ignores_the_prior(batch):
    batch["image_segments"] = batch.pop("segments")
    batch["prior"] = torch.full_like(batch["prior"], torch.nan)
    assert PairSynthesizer()(batch).min() > 0


def test_held_out_points_are_hidden_from_the_input(batch):
    given_points, hidden = hold_out_points(batch["depth"])
    assert torch.equal(given_points + hidden, batch["depth"])
    assert hidden.any() and not (given_points * hidden).any()


@pytest.mark.parametrize("kind", ["graph", "sam"])
def test_segmenters_find_a_shape(downloaded, kind):
    if kind == "sam":
        downloaded("facebook/sam-vit-base")
    picture = np.full((60, 80), 40, np.uint8)
    picture[15:45, 20:50] = 220
    labels = (SamSegmenter(max_prompts=16) if kind == "sam" else GraphSegmenter())(picture)
    found, shape = labels == labels[30, 35], picture > 100
    assert labels[30, 35] > 0
    assert (found & shape).sum() / (found | shape).sum() > 0.8
