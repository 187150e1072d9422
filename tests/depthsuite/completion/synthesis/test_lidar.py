"""A lidar beside the camera."""

import torch

from depthsuite.completion.synthesis.lidar import hidden_background, scan


def car_before_a_wall():
    depth = torch.full((1, 1, 64, 80), 20.0)
    depth[..., 10:50, 20:60] = 8
    return depth


def test_background_shows_through_the_rim_of_an_object_alone():
    depth = car_before_a_wall()
    for _ in range(10):
        hidden = hidden_background(depth, parallax=6)
        assert hidden.any() and (hidden[hidden > 0] == 20).all()
        assert not hidden[depth == 20].any() and not hidden[..., 17:50, 27:53].any()


def test_level_ground_hides_nothing():
    ground = (300 / torch.arange(4.0, 68)).view(1, 1, 64, 1).repeat(1, 1, 1, 80)
    for _ in range(10):
        assert not hidden_background(ground, parallax=12)[..., 16:, :].any()


def test_points_pass_an_edge_but_the_target_keeps_the_object():
    depth = car_before_a_wall()
    inside = (..., slice(13, 47), slice(23, 57))
    scans = [scan(depth, {}) for _ in range(20)]
    points, targets = (torch.cat(maps) for maps in zip(*scans, strict=True))
    assert (points[inside] > 15).any()
    torch.testing.assert_close(targets[inside], depth[inside].expand_as(targets[inside]), rtol=0.06, atol=0)
    on_a_surface = ((points / 8 - 1).abs() < 0.02) | ((points / 20 - 1).abs() < 0.02)
    assert on_a_surface[points > 0].all()
