"""Outdoor layout: a road seen from a vehicle, under an open sky.

The road runs along z. Lengths are in metres and angles in radians, as in ``furniture``.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.textures import TextureKind
from depthsuite.scenes.world import Shape, Shot, Viewpoint, World, look_at, rotation


def street(world: World) -> Shot:
    half_road = world.between(3, 8)
    _road(world, half_road)
    for side in (-1, 1):
        _roadside(world, side, half_road)
    _traffic(world, half_road)
    _skyline(world)
    eye = np.array([world.between(-0.6, 0.6) * half_road, world.between(1.3, 2), 0])
    axes = rotation(yaw=world.rng.normal(0, 0.25), pitch=world.rng.normal(0.03, 0.05), roll=world.rng.normal(0, 0.015))
    sun_position = world.between(-90, 90), 100, world.between(-70, 90)
    sun = look_at(sun_position, target=(0, 0, 20), degrees=26)
    camera = Viewpoint(eye, axes, field_of_view=np.radians(world.between(35, 85)))
    return Shot(world.solids, camera, sun, outdoors=True)


def avenue(world: World) -> Shot:
    """A street through a long lens, as a crop of a driving camera shows it, with more that is thin or leafy."""
    shot = street(world)
    yaw = world.rng.normal(0, 0.35)
    for _ in range(world.count(3, 12)):
        ahead = world.log_between(6, 60)
        bearing = world.rng.normal(yaw, 0.2)
        at = shot.camera.position[0] + ahead * np.sin(bearing), 0, ahead * np.cos(bearing)
        with world.place(at, yaw=world.rng.normal(0, 0.8)):
            build = world.pick_weighted(_IN_VIEW)
            build(world)
    axes = rotation(yaw, pitch=world.rng.normal(0.05, 0.04), roll=world.rng.normal(0, 0.015))
    camera = Viewpoint(shot.camera.position, axes, field_of_view=np.radians(world.between(24, 45)))
    return replace(shot, solids=world.solids, camera=camera)


def _road(world: World, half_road: float) -> None:
    grey = world.between(0.3, 0.6)
    asphalt = replace(world.material(TextureKind.NOISE), colour=(grey, grey, grey), gloss=0.0)
    with world.place():
        world.box((0, -1, 60), (400, 1, 200), world.material(TextureKind.NOISE))  # the ground
        world.box((0, 0, 60), (2 * half_road, 0.005, 200), asphalt)
        marking = replace(asphalt, colour=(0.95, 0.95, 0.9))
        dash_spacing = world.count(5, 12)
        for z in range(2, 70, dash_spacing):
            world.box((0, 0, z), (0.15, 0.01, 3), marking)


def _traffic(world: World, half_road: float) -> None:
    for _ in range(world.count(1, 12)):
        at = world.between(-1, 1) * half_road, 0, world.log_between(6, 70)
        follows_road = world.chance(0.85)
        with world.place(at, yaw=world.rng.normal(0, 0.1 if follows_road else 1.5)):
            _car(world)


def _skyline(world: World) -> None:
    """A row of trees and buildings across the far end of the view."""
    for x in range(-90, 91, 18):
        with world.place((x, 0, world.between(75, 130))):
            if world.chance(0.6):
                furniture.crown(world, base=-3, size=world.between(12, 24))
            else:
                _building(world, length=16)


def _roadside(world: World, side: int, half_road: float) -> None:
    """A pavement, what stands on it, and buildings or bushes behind. ``side`` is -1 (left) or 1 (right)."""
    pavement = world.between(1.5, 7)  # its width
    building_share = world.rng.random()
    with world.place((side * (half_road + pavement / 2), 0, 60)):
        world.box((0, 0, 0), (pavement, 0.12, 200), world.material(TextureKind.TILES, TextureKind.NOISE))
    z = world.between(-5, 10)
    while z < 90:
        length = world.between(7, 20)
        with world.place((side * (half_road + pavement + world.between(4, 8)), 0, z)):
            if world.chance(building_share):
                _building(world, length)
            else:
                furniture.crown(world, base=-1, size=world.between(3, 10))
        z += length + world.between(0, 6)
    for _ in range(world.count(4, 14)):
        at = side * (half_road + world.between(0.1, 1) * pavement), 0.1, world.log_between(5, 70)
        with world.place(at, yaw=world.pick(0, np.pi / 2)):
            build = world.pick_weighted(_ON_PAVEMENTS)
            build(world)


def _building(world: World, length: float) -> None:
    facade = world.material(TextureKind.PANELS, TextureKind.TILES, pale=world.chance(0.5))
    height = world.between(3, 15)
    pane = replace(world.material(), colour=(0.2, 0.22, 0.25))
    world.box((0, 0, 0), (8, height, length), replace(facade, tile_metres=world.between(2, 8)))
    # Windows on the lowest three storeys. Each is a box that sticks out of two opposite walls.
    for y in np.arange(1, height - 1.5, 3)[:3]:
        for z in np.arange(1.5 - length / 2, length / 2 - 1, 3):
            world.box((0, y, z), (8.06, 1.4, 1.2), pane)
        world.box((0, y, 0), (1.5, 1.4, length + 0.06), pane)


def _car(world: World) -> None:
    paint = replace(world.material(TextureKind.NOISE, soft=True), contrast=0.1, gloss=0.8)
    dark = replace(paint, colour=(0.12, 0.13, 0.15))
    length = world.between(3.6, 5)
    roof = world.between(1.35, 1.6) if world.chance(0.8) else 2.3  # a car's height, or a van's
    world.box((0, 0.25, 0), (1.75, 0.7, length), paint)  # body
    world.box((0, 0.9, -0.2), (1.55, roof - 0.9, length * 0.55), dark)  # windows
    world.box((0, roof - 0.05, -0.2), (1.5, 0.08, length * 0.52), paint)  # roof
    lights = replace(paint, colour=(0.8, 0.2, 0.15))
    for side in (-1, 1):
        world.box((side * 0.65, 0.68, 0), (0.3, 0.14, length + 0.02), lights)
        for z in (-0.3 * length, 0.3 * length):
            world.add(Shape.TUBE, (side * 0.8 + 0.11, 0.32, z), (0.64, 0.22, 0.64), dark, roll=np.pi / 2)  # wheel


def _tree(world: World) -> None:
    trunk = world.between(1.5, 4)
    girth = world.between(0.15, 0.5)
    world.add(Shape.TUBE, (0, 0, 0), (girth, trunk + 1, girth), world.material(TextureKind.WOOD))
    furniture.crown(world, trunk, world.between(2, 6))


def _post(world: World) -> None:
    height = world.log_between(1, 8)
    girth = world.between(0.06, 0.2)
    world.add(Shape.TUBE, (0, 0, 0), (girth, height, girth), world.material())
    if height > 2 and world.chance(0.6):
        sign = world.material(TextureKind.PRINT)
        world.add(world.pick(Shape.BOX, Shape.BALL), (0, height - 0.6, -0.1), (0.7, 0.7, 0.05), sign)


def _bush(world: World) -> None:
    furniture.crown(world, base=-0.3, size=world.between(0.8, 2.5))


# How often each is chosen, relative to the others.
_ON_PAVEMENTS: dict[Callable[[World], object], int] = {_tree: 2, _post: 2, furniture.person: 1, furniture.railing: 1}
_IN_VIEW: dict[Callable[[World], object], int] = {**_ON_PAVEMENTS, _post: 4, _car: 2, _bush: 1}
