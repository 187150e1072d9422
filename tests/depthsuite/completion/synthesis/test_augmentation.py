"""Which frames get which faults."""

import torch

from depthsuite.completion.synthesis.augmentation import Augmentation


def street_and_room():
    depth = torch.full((2, 1, 64, 80), 4.0)
    depth[..., 20:40, 30:60] = 2
    depth[0] *= 10
    return depth


def augment(batch, depth, **shares):
    return Augmentation(**{"sensor": 0, "distorted_prior": 0, **shares})(batch, depth, lambda target: target)


def test_a_depth_camera_stays_indoors(batch):
    depth = street_and_room()
    _, target = augment(batch, depth, depth_camera=1)
    assert torch.equal(target[0], depth[0]) and not torch.equal(target[1], depth[1])


def test_a_lidar_stays_outdoors_and_changes_no_input(batch):
    depth = street_and_room()
    example, target = augment(batch, depth, lidar=1)
    assert torch.equal(depth, street_and_room())
    assert 0 < (example["sparse"][0] > 0).float().mean() < 0.3
    assert torch.equal(example["sparse"][1], depth[1]) and torch.equal(target[1], depth[1])


def test_sharp_edges_are_learned_from_the_clean_target(batch):
    depth = street_and_room()
    example, target = augment(batch, depth, sensor=1, lidar=1, sharp_edges=1)
    assert example["sharp"].tolist() == [True, True]
    assert torch.equal(target, depth)


def test_shade_only_darkens(batch):
    batch["image"] = torch.full_like(batch["image"], 200)
    shaded = torch.cat([augment(batch, street_and_room(), shade=1)[0]["image"] for _ in range(5)])
    assert shaded.dtype == torch.uint8 and shaded.max() <= 200 and shaded.min() < 130


def test_a_flattened_scene_is_often_a_plane_and_never_has_its_full_relief(batch):
    depth = street_and_room()
    flat = torch.cat([augment(batch, depth, flattened=1)[1] for _ in range(10)])
    curvature = (1 / flat).diff(n=2).abs().amax((1, 2, 3)) * flat.amin((1, 2, 3))
    assert (curvature < 1e-5).sum() >= 5
    assert (flat[..., 30, 29] / flat[..., 30, 30]).max() < 1.4
