"""Sparse patterns."""

import numpy as np
import pytest
import torch

from depthsuite import InputError
from depthsuite.completion.patterns import Pattern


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


def test_strays_lie_several_times_too_far(batch):
    factor = Pattern("strays:0.1")(batch["depth"], batch) / batch["depth"]
    assert (factor != 1).float().mean() == pytest.approx(0.1, abs=0.02)
    assert factor[factor != 1].min() >= 2 and factor.max() <= 8


def test_rounding_gives_even_steps_and_keeps_holes(batch):
    depth = batch["depth"][:1].clone()
    depth[..., 0, :] = 0
    rounded = Pattern("rounding:0.1")(depth, batch)
    assert torch.equal(rounded > 0, depth > 0)
    steps = rounded[rounded > 0].unique().diff()
    assert steps.tolist() == pytest.approx([0.147] * len(steps), abs=0.002)
