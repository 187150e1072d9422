"""The faults of a depth camera."""

import torch

from depthsuite.completion.synthesis.depth_camera import add_range_noise, lose_and_inpaint


def box_before_a_wall():
    """Lies where the photos of ``batch`` are white."""
    depth = torch.full((2, 1, 64, 80), 4.0)
    depth[..., 20:40, 30:60] = 2
    return depth


def test_inpainting_stays_between_the_surfaces_and_keeps_holes(batch):
    depth = box_before_a_wall()
    depth[..., :5, :] = 0
    depth[..., 5:, 10] = 2  # a pole
    results = torch.cat([lose_and_inpaint(depth, batch) for _ in range(5)])
    assert not results[..., :5, :].any()
    assert results[..., 5:, :].min() > 1.999 and results.max() < 4.001
    assert results[..., 5:, 10].mean() > 2.5  # it is often missed
    assert results[..., 22:38, 32:58].mean() < 2.1


def test_noise_grows_with_range(batch):
    depth = box_before_a_wall()
    log_noise = (add_range_noise(depth) / depth).log()
    assert 1.5 < log_noise[depth == 4].std() / log_noise[depth == 2].std() < 2.5
