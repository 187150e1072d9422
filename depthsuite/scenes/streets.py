"""Outdoor layout: a road seen from a vehicle, under an open sky."""

from dataclasses import replace

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.textures import Pattern
from depthsuite.scenes.world import Camera, Shape, Shot, World, look_at, rotation


def street(world: World) -> Shot:
    half_road, grey = world.between(3, 8), world.between(0.3, 0.6)
    asphalt = replace(world.material(Pattern.NOISE), colour=(grey, grey, grey), gloss=0.0)
    with world.place():
        world.box((0, -1, 60), (400, 1, 200), world.material(Pattern.NOISE))
        world.box((0, 0, 60), (2 * half_road, 0.005, 200), asphalt)
        marking = replace(asphalt, colour=(0.95, 0.95, 0.9))
        for z in range(2, 70, world.count(5, 12)):
            world.box((0, 0, z), (0.15, 0.01, 3), marking)
    for side in (-1, 1):
        _roadside(world, side, half_road)
    for _ in range(world.count(1, 12)):
        at = world.between(-1, 1) * half_road, 0, world.log_between(6, 70)
        with world.place(at, world.rng.normal(0, 0.1 if world.chance(0.85) else 1.5)):
            _car(world)
    for x in range(-90, 91, 18):
        with world.place((x, 0, world.between(75, 130))):
            if world.chance(0.6):
                furniture.crown(world, -3, world.between(12, 24))
            else:
                _building(world, 16)
    eye = np.array([world.between(-0.6, 0.6) * half_road, world.between(1.3, 2), 0])
    axes = rotation(*world.rng.normal((0, 0.03, 0), (0.25, 0.05, 0.015)))
    sun = look_at((world.between(-90, 90), 100, world.between(-70, 90)), (0, 0, 20), 26)
    camera = Camera(eye, axes, np.radians(world.between(35, 85)))
    return Shot(world.solids, camera, sun, outdoors=True)


def _roadside(world: World, side: int, half_road: float) -> None:
    pavement, built_up = world.between(1.5, 7), world.rng.random()
    with world.place((side * (half_road + pavement / 2), 0, 60)):
        world.box((0, 0, 0), (pavement, 0.12, 200), world.material(Pattern.TILES, Pattern.NOISE))
    z = world.between(-5, 10)
    while z < 90:
        length = world.between(7, 20)
        with world.place((side * (half_road + pavement + world.between(4, 8)), 0, z)):
            if world.chance(built_up):
                _building(world, length)
            else:
                furniture.crown(world, -1, world.between(3, 10))
        z += length + world.between(0, 6)
    for _ in range(world.count(4, 14)):
        at = side * (half_road + world.between(0.1, 1) * pavement), 0.1, world.log_between(5, 70)
        with world.place(at, world.rng.choice([0, np.pi / 2])):
            (_tree, _tree, _post, _post, furniture.person, furniture.railing)[world.count(0, 5)](world)


def _building(world: World, length: float) -> None:
    facade = world.material(Pattern.PANELS, Pattern.TILES, pale=world.chance(0.5))
    height, pane = world.between(3, 15), replace(world.material(), colour=(0.2, 0.22, 0.25))
    world.box((0, 0, 0), (8, height, length), replace(facade, tile_metres=world.between(2, 8)))
    for y in np.arange(1, height - 1.5, 3)[:3]:
        for z in np.arange(1.5 - length / 2, length / 2 - 1, 3):
            world.box((0, y, z), (8.06, 1.4, 1.2), pane)
        world.box((0, y, 0), (1.5, 1.4, length + 0.06), pane)


def _car(world: World) -> None:
    paint = replace(world.material(Pattern.NOISE, soft=True), contrast=0.1, gloss=0.8)
    dark = replace(paint, colour=(0.12, 0.13, 0.15))
    length, roof = world.between(3.6, 5), world.between(1.35, 1.6) if world.chance(0.8) else 2.3
    world.box((0, 0.25, 0), (1.75, 0.7, length), paint)
    world.box((0, 0.9, -0.2), (1.55, roof - 0.9, length * 0.55), dark)
    world.box((0, roof - 0.05, -0.2), (1.5, 0.08, length * 0.52), paint)
    for x in (-1, 1):
        world.box((x * 0.65, 0.68, 0), (0.3, 0.14, length + 0.02), replace(paint, colour=(0.8, 0.2, 0.15)))
        for z in (-0.3 * length, 0.3 * length):
            world.add(Shape.TUBE, (x * 0.8 + 0.11, 0.32, z), (0.64, 0.22, 0.64), dark, roll=np.pi / 2)


def _tree(world: World) -> None:
    trunk, girth = world.between(1.5, 4), world.between(0.15, 0.5)
    world.add(Shape.TUBE, (0, 0, 0), (girth, trunk + 1, girth), world.material(Pattern.WOOD))
    furniture.crown(world, trunk, world.between(2, 6))


def _post(world: World) -> None:
    height, girth = world.log_between(1, 8), world.between(0.06, 0.2)
    world.add(Shape.TUBE, (0, 0, 0), (girth, height, girth), world.material())
    if height > 2 and world.chance(0.6):
        sign = world.material(Pattern.PRINT)
        world.add(Shape(world.count(0, 1)), (0, height - 0.6, -0.1), (0.7, 0.7, 0.05), sign)
