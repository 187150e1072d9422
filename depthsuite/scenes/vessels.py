"""Bottles, cups and boxes, each shape both in glass and in paint, so that shape alone says nothing.

Lengths are in metres and angles in radians, as in ``furniture``.
"""

from dataclasses import replace

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.rooms import FULL_TURN, ceiling_light, shell
from depthsuite.scenes.textures import TextureKind
from depthsuite.scenes.world import Material, Shape, Shot, World, look_at, rotation

TABLE_TOP = 0.75
THIN_SHARE = 0.8  # of the glass vessels; the others are moulded, and bend light as if they were full
TIPPED_SHARE = 0.25

Part = tuple[Shape, float, tuple[float, float, float]]  # a shape, the height of its underside, and its size


def vessel_table(world: World) -> Shot:
    """A close-up of a table with vessels, their twins and some opaque clutter."""
    shell(world, width=4, length=4, height=2.7)
    with world.place():
        size = world.between(1, 2), 0.05, world.between(0.9, 1.6)
        world.box((0, TABLE_TOP - 0.05, 0), size, world.material())
    scatter_vessels(world, TABLE_TOP, spread=0.16)
    for _ in range(world.count(0, 5)):
        x, z = world.rng.normal(0, 0.25, 2).clip(-0.45, 0.45)
        with world.place((x, TABLE_TOP, z), yaw=world.between(0, FULL_TURN)):
            furniture.trinket(world, world.log_between(0.05, 0.18), may_be_glass=False)
    axes = rotation(yaw=world.between(0, FULL_TURN), pitch=world.between(0.15, 1.2))
    target = np.array([0, TABLE_TOP + 0.05, 0])
    eye = target - axes[:, 2] * world.log_between(0.45, 1.2)
    camera = look_at(eye, target, degrees=world.between(45, 70), roll=world.rng.normal(0, 0.06))
    return Shot(world.solids, camera, ceiling_light(world, width=3, length=3, height=2.7))


def scatter_vessels(world: World, level: float, spread: float) -> None:
    """A few shapes, each several times over, on the plane y = ``level`` and about ``spread`` from its middle."""
    for _ in range(world.count(2, 5)):
        parts = _parts(world)
        widest = max(size[0] for _, _, size in parts)
        for _ in range(world.count(1, 3)):
            x, z = world.rng.normal(0, spread, 2).clip(-2 * spread, 2 * spread)
            tipped = world.chance(TIPPED_SHARE)
            y = level + widest / 2 if tipped else level + 0.001
            material = _material(world)
            with world.place((x, y, z), yaw=world.between(0, FULL_TURN), pitch=np.pi / 2 if tipped else 0.0):
                for shape, base, size in parts:
                    world.add(shape, (0, base, 0), size, material)


def _material(world: World) -> Material:
    if world.chance(world.glass_share):
        glass = world.glass(hollow=True, form="thin") if world.chance(THIN_SHARE) else world.glass()
        return replace(glass, bevel_metres=world.log_between(0.003, 0.02))
    paint = world.material(TextureKind.NOISE, pale=True) if world.chance(0.5) else world.material()
    return replace(paint, tile_metres=world.log_between(0.05, 0.6), gloss=world.rng.random() ** 2)


def _parts(world: World) -> list[Part]:
    height = world.log_between(0.07, 0.22)
    width = world.log_between(0.045, 0.1)
    kind = world.pick_weighted({"bottle": 3, "cup": 3, "goblet": 1, "flask": 1, "tub": 2})
    neck = width * world.between(0.3, 0.6)
    if kind == "bottle":
        body = world.pick(Shape.TUBE, Shape.TUBE, Shape.BOX)
        return [(body, 0, (width, height, width)), (Shape.TUBE, height, (neck, height * world.between(0.1, 0.4), neck))]
    if kind == "cup":
        return [(Shape.TUBE, 0, (width, height * 0.75, width))]
    if kind == "goblet":
        foot: Part = Shape.TUBE, 0, (width * 0.8, 0.005, width * 0.8)
        stem: Part = Shape.TUBE, 0.005, (0.01, height / 2, 0.01)
        return [foot, stem, (Shape.BALL, height / 2, (width, width * 1.3, width))]
    if kind == "flask":
        return [
            (Shape.BALL, 0, (width * 1.3, width * 1.2, width * 1.3)),
            (Shape.TUBE, width * 1.15, (neck, width / 2, neck)),
        ]
    size = width * world.between(1, 2), height * world.between(0.25, 0.7), width * world.between(1, 1.6)
    return [(world.pick(*Shape), 0, size)]
