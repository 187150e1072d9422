"""Glazed fronts: shop windows, glass doors, partitions and display cases.

The glass lies in the plane z = 0, and the camera stands before it, at z < 0. Lengths are in metres
and angles in radians, as in ``furniture``.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.rooms import ENDLESS, ceiling_light, wall, wall_paint
from depthsuite.scenes.textures import TextureKind
from depthsuite.scenes.world import Material, Shape, Shot, Viewpoint, World, look_at

PANE_THICKNESS = 0.01
CASE_SHARE = 0.2  # of the fronts, those with shelves right behind the glass
POLISHED_SHARE = 0.6
_ON_DISPLAY = {
    furniture.person: 3,
    furniture.table: 3,
    furniture.shelves: 2,
    furniture.plant: 2,
    furniture.pile: 2,
    furniture.chair: 1,
    furniture.lamp: 1,
    furniture.cabinet: 1,
}


@dataclass(frozen=True)
class Opening:
    """The glazed part of a front, centred on x = 0."""

    width: float
    sill: float
    top: float
    ceiling: float


def glazed_front(world: World) -> Shot:
    """A wall with panes in it, between a concourse and a furnished room."""
    opening = draw_opening(world)
    floor = _floor_material(world)
    _floor_and_ceiling(world, opening, floor, side=-1)
    _concourse(world, opening)
    before_panes = list(world.solids)
    _surround(world, opening)
    glazing(world, opening)
    _floor_and_ceiling(world, opening, floor if world.chance(0.25) else _floor_material(world), side=1)
    _interior(world, opening)
    polish = world.log_between(0.03, 0.3) if world.chance(POLISHED_SHARE) else 0.0
    light = ceiling_light(world, width=6, length=8, height=opening.ceiling)
    return Shot(world.solids, facing(world, opening), light, before_panes=before_panes, floor_polish=polish)


def bare_front(world: World) -> Shot:
    """A wall with panes in it, and nothing behind them but the sky."""
    opening = draw_opening(world)
    _floor_and_ceiling(world, opening, _floor_material(world), side=-1)
    _surround(world, opening)
    glazing(world, opening)
    return Shot(world.solids, facing(world, opening), _light_before(world, opening), outdoors=True)


def lone_panes(world: World) -> Shot:
    """Framed panes with nothing around them but the sky."""
    opening = replace(draw_opening(world), width=world.log_between(0.8, 3))
    glazing(world, opening)
    return Shot(world.solids, facing(world, opening), _light_before(world, opening), outdoors=True)


def draw_opening(world: World) -> Opening:
    ceiling = world.between(2.6, 4)
    sill = world.pick(0.01, world.between(0.03, 0.3), world.between(0.03, 0.3), world.between(0.4, 1.1))
    return Opening(world.log_between(1.1, 8), sill, world.between(2, ceiling - 0.1), ceiling)


def facing(world: World, opening: Opening) -> Viewpoint:
    """A passer-by's view, mostly from the side, of the opening's foot, middle or head."""
    low = opening.sill + world.between(0, 0.6)
    middle = world.between(opening.sill, opening.top)
    high = opening.top - world.between(0, 0.6)
    target = np.array([world.between(-0.5, 0.5) * opening.width, world.pick(low, low, middle, middle, high), 0])
    bearing = np.clip(world.rng.normal(0, 0.6), -1.1, 1.1)
    distance = world.log_between(1.0, 3.5)
    eye = target[0] - distance * np.sin(bearing), world.between(1.1, 1.7), -distance * np.cos(bearing)
    return look_at(eye, target, degrees=world.between(42, 70), roll=world.rng.normal(0, 0.07))


def glazing(world: World, opening: Opening) -> None:
    """A frame, and bays in it that are glass, or now and then a panel."""
    frame = _frame_material(world)
    border = world.log_between(0.02, 0.16)
    reveal = world.log_between(0.03, 0.2)
    height = opening.top - opening.sill
    bays = max(round(opening.width / world.log_between(0.7, 3)), 1)
    edges = np.linspace(-opening.width / 2, opening.width / 2, bays + 1)
    is_frameless = world.chance(0.5)  # the panes then meet at a thin seam
    with world.place():
        for y in (opening.sill - border / 2, opening.top - border / 2):
            world.box((0, y, 0), (opening.width + border, border, reveal), frame)
        for x in (edges[0], edges[-1]):
            world.box((x, opening.sill, 0), (border, height, reveal), frame)
        for x in edges[1:-1]:
            if is_frameless:
                world.box((x, opening.sill, 0), (0.006, height, 0.014), world.material(pale=world.chance(0.6)))
            else:
                world.box((x, opening.sill, 0), (border * 0.7, height, reveal), frame)
        if not is_frameless and world.chance(0.4):  # a transom
            world.box(
                (0, opening.sill + world.between(0.3, 0.8) * height, 0), (opening.width, border * 0.7, reveal), frame
            )
    for left, right in pairwise(edges):
        with world.place(((left + right) / 2, opening.sill, 0)):
            _bay(world, right - left, height, frame)


def _bay(world: World, width: float, height: float, frame: Material) -> None:
    is_glass = world.chance(0.9)
    filling = world.glass(form="pane") if is_glass else replace(world.material(), gloss=world.rng.random())
    world.box((0, 0, 0), (width, height, PANE_THICKNESS), filling)
    if world.chance(0.15):  # a door's handle
        x = world.pick(-1, 1) * (width / 2 - 0.12)
        world.add(Shape.TUBE, (x, 0.3 * height, -0.06), (0.03, world.between(0.3, 0.9), 0.03), frame)
    if world.chance(0.12):  # a notice stuck to the glass
        notice = replace(world.material(TextureKind.PRINT, TextureKind.PICTURE), contrast=1.0, tile_metres=0.5)
        at = world.between(-0.25, 0.25) * width, world.between(0.3, 0.6) * height, -PANE_THICKNESS
        world.box(at, (world.between(0.15, 0.4), world.between(0.1, 0.5), 0.002), notice)


def _surround(world: World, opening: Opening) -> None:
    """The wall on all four sides of the opening."""
    cladding = world.material() if world.chance(0.5) else wall_paint(world)
    thickness = world.log_between(0.03, 0.5)
    with world.place():
        for side in (-1, 1):
            x = side * (opening.width + ENDLESS) / 2
            world.box((x, 0, 0), (ENDLESS, opening.ceiling, thickness), cladding)
        fascia = cladding if world.chance(0.6) else world.material()
        world.box((0, opening.top, 0), (opening.width, opening.ceiling - opening.top, thickness), fascia)
        plinth = cladding if world.chance(0.5) else _frame_material(world)
        world.box((0, 0, 0), (opening.width, opening.sill, thickness), plinth)


def _floor_and_ceiling(world: World, opening: Opening, floor: Material, side: int) -> None:
    """With its lamps, before the glass for a ``side`` of -1 and behind it for 1."""
    size = ENDLESS, 0.1, ENDLESS
    with world.place():
        world.box((0, -0.1, side * ENDLESS / 2), size, floor)
    with world.place():
        ceiling = replace(world.material(pale=world.chance(0.75)), glow=0.25)
        world.box((0, opening.ceiling, side * ENDLESS / 2), size, ceiling)
        lamp = replace(world.material(pale=True), contrast=0.0, glow=world.log_between(5, 40))
        shape, lamp_size = world.pick((Shape.TUBE, (0.14, 0.04, 0.14)), (Shape.BOX, (1.2, 0.04, 0.08)))
        for _ in range(world.count(0, 12)):
            at = world.between(-4, 4), opening.ceiling - 0.04, side * world.between(0.3, 5)
            world.add(shape, at, lamp_size, lamp)


def _concourse(world: World, opening: Opening) -> None:
    """What lies behind the camera, and is seen only in the glass."""
    with world.place((0, 0, -world.between(5.5, 8))):
        world.box((0, 0, -0.2), (ENDLESS, opening.ceiling, 0.1), world.material())
        for x in np.arange(-9, 9, 1.5):
            sign = replace(world.material(), glow=world.pick(0, 0, world.between(1, 6)), contrast=1.0)
            size = world.between(0.3, 1.4), world.between(0.3, 2), world.between(0.05, 1)
            world.box((x, world.pick(0, world.between(0, 2)), 0), size, sign)


def _interior(world: World, opening: Opening) -> None:
    is_case = world.chance(CASE_SHARE)
    length = world.between(0.55, 0.9) if is_case else world.log_between(1.3, 7)
    width = opening.width + world.log_between(0.2, 3)
    paint = wall_paint(world)
    with world.place():
        for side in (-1, 1):
            world.box((side * width / 2, 0, length / 2 + 0.05), (0.1, opening.ceiling, length), paint)
    with world.place((0, 0, length), yaw=np.pi):
        world.box((0, 0, -0.2), (ENDLESS, opening.ceiling, 0.1), paint)
        if is_case:
            for x in np.arange(-opening.width / 2 + 0.5, opening.width / 2, 1.4):
                with world.place((x, opening.sill, 0)):
                    furniture.shelves(world)
            return
        if length > 2.5:  # or else what stands against the wall would reach through the glass
            wall(world, max(width, 2), opening.ceiling, paint, world.material(TextureKind.WOOD))
    for _ in range(world.count(1, 2 + int(opening.width / 2))):
        at = world.between(-0.5, 0.5) * opening.width, 0, world.between(1, max(length - 0.5, 1))
        with world.place(at, yaw=world.rng.normal(np.pi, 0.5)):
            build = world.pick_weighted(_ON_DISPLAY)
            build(world)


def _floor_material(world: World) -> Material:
    kinds = TextureKind.TILES, TextureKind.TILES, TextureKind.NOISE, TextureKind.WOOD
    return replace(world.material(*kinds, pale=world.chance(0.4)), contrast=world.between(0.2, 1))


def _frame_material(world: World) -> Material:
    """Dark metal half of the time."""
    material = replace(world.material(TextureKind.NOISE, TextureKind.WOOD), gloss=world.rng.random())
    grey = world.between(0.05, 0.3)
    return replace(material, colour=(grey, grey, grey)) if world.chance(0.5) else material


def _light_before(world: World, opening: Opening) -> Viewpoint:
    x = world.between(-3, 3)
    return look_at((x, opening.ceiling - 0.3, -world.between(1, 3)), (x, 0, 0), degrees=140)
