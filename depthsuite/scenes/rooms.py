"""Indoor layouts: furnished rooms with doorways, and close-ups of a table."""

from dataclasses import replace

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.textures import Pattern
from depthsuite.scenes.world import Camera, Material, Shape, Shot, World, look_at, rotation


def room(world: World) -> Shot:
    width, length = world.log_between(2.4, 7), world.log_between(3, 10)
    height = world.between(2.4, 3.2)
    _shell(world, width, length, height)
    eye = np.array([world.between(-0.38, 0.38) * width, world.between(0.9, 1.7), -0.42 * length])
    eye[2] += world.rng.random() ** 2 * 0.45 * length
    for _ in range(world.count(0, 1 + int(width * length / 5))):
        at = world.between(-0.35, 0.35) * width, 0, world.between(-0.3, 0.35) * length
        if np.hypot(at[0] - eye[0], at[2] - eye[2]) > 1.2:
            with world.place(at, world.count(0, 3) * np.pi / 2 + world.rng.normal(0, 0.2)):
                furniture.FREE_STANDING[world.rng.integers(len(furniture.FREE_STANDING))](world)
    yaw = world.rng.normal(-0.8 * eye[0] / width, 0.5)
    if world.glass_share and world.chance(0.6):
        ahead = world.between(1.0, 2.2)
        at = (eye[0] + ahead * np.sin(yaw) + world.rng.normal(0, 0.5), 0, eye[2] + ahead * np.cos(yaw))
        with world.place(at, world.rng.normal(yaw, 0.5)):
            furniture.screen(world)
    axes = rotation(yaw, world.rng.normal(0.2, 0.13), world.rng.normal(0, 0.035))
    camera = Camera(eye, axes, np.radians(world.rng.normal(63, 7)))
    return Shot(world.solids, camera, _ceiling_light(world, width, length, height))


def tabletop(world: World) -> Shot:
    _shell(world, 5, 5, 2.7)
    width, length = world.between(0.8, 2), world.between(0.7, 1.5)
    with world.place():
        world.box((0, 0.7, 0), (width, 0.05, length), world.material())
    for _ in range(world.count(4, 14)):
        x, z = world.rng.normal(0, 0.22, 2).clip(-0.45, 0.45)
        tipped = world.chance(0.15)
        at = x * width, 0.78 if tipped else 0.75, z * length
        with world.place(at, world.between(0, 6.3), tipped * np.pi / 2):
            furniture.trinket(world, world.log_between(0.07, 0.3))
    for _ in range(world.count(0, 3)):
        at = world.rng.normal(0, 0.25), 0.75, world.rng.normal(0, 0.2)
        with world.place(at, 0, *world.rng.normal(0, 0.4, 2)):
            thickness = world.log_between(0.004, 0.02)
            world.add(Shape.TUBE, (0, 0, 0), (thickness, 0.5, thickness), world.material())
    axes = rotation(world.between(0, 6.3), world.between(0.1, 1.15))
    target = np.array([0, 0.8, 0])
    eye = target - axes[:, 2] * world.log_between(0.5, 1.5)
    camera = look_at(eye, target, world.between(45, 75), world.rng.normal(0, 0.06))
    return Shot(world.solids, camera, _ceiling_light(world, 3, 3, 2.7))


def _ceiling_light(world: World, width: float, length: float, height: float) -> Camera:
    x, z = world.between(-0.35, 0.35) * width, world.between(-0.35, 0.35) * length
    return look_at((x, height - 0.35, z), (x * 0.8, 0, z * 0.8 + 0.3), 140)


def _shell(world: World, width: float, length: float, height: float) -> None:
    paint, trim = _paint(world), world.material(Pattern.WOOD, pale=world.chance(0.6))
    with world.place():
        floor = world.material(Pattern.WOOD, Pattern.TILES, Pattern.NOISE)
        world.box((0, -0.1, 0), (40, 0.1, 40), floor)
        if world.chance(0.35):
            rug = world.between(0.3, 0.7) * width, 0.01, world.between(0.2, 0.6) * length
            world.box((0, 0, 0), rug, world.material(soft=True))
    with world.place():
        ceiling = replace(world.material(Pattern.TILES, Pattern.NOISE, pale=True), glow=0.25)
        world.box((0, height, 0), (40, 0.1, 40), ceiling)
        panel = replace(ceiling, glow=4.0)
        for _ in range(world.count(0, 3)):
            x, z = world.between(-0.4, 0.4) * width, world.between(-0.4, 0.4) * length
            world.add(Shape(world.count(0, 2)), (x, height - 0.08, z), (0.5, 0.1, 0.7), panel)
    for side in range(4):
        span, distance = (length, width / 2) if side % 2 else (width, length / 2)
        yaw = side * np.pi / 2
        with world.place(rotation(yaw) @ (0, 0, -distance), yaw):
            _wall(world, span, height, paint if world.chance(0.85) else _paint(world), trim)


def _paint(world: World) -> Material:
    if world.chance(0.85):
        return world.material(Pattern.NOISE, Pattern.NOISE, Pattern.TILES, pale=True)
    return world.material()


def _wall(world: World, span: float, height: float, paint: Material, trim: Material) -> None:
    """A wall along x that faces +z, with what hangs on it and stands against it."""
    stretches = [(-span / 2, span / 2)]
    if world.chance(0.45):
        gap = min(world.log_between(0.75, 2.2), span - 0.6)
        left = world.between(-span / 2 + 0.1, span / 2 - gap - 0.1)
        stretches = [(-span / 2, left), (left + gap, span / 2)]
        world.box((left + gap / 2, 2.05, -0.06), (gap, height, 0.12), paint)
        with world.place((left + gap / 2, 0, 0)):
            _doorway(world, gap, height, trim)
    for start, end in stretches:
        middle = (start + end) / 2
        world.box((middle, 0, -0.06), (end - start, height, 0.12), paint)
        world.box((middle, 0, 0), (end - start, 0.1, 0.03), trim)
        if world.chance(0.2):
            size = world.between(0.3, 1.2), height, world.between(0.3, 1.6)
            world.box((start if world.chance(0.5) else end, 0, 0), size, paint)
        for _ in range(world.count(0, int(end - start + 0.5))):
            with world.place((world.between(start + 0.3, end - 0.3), 0, 0)):
                _hanging(world, trim)
        x = start + world.between(0.3, 1.0)
        while x < end - 0.3:
            with world.place((x, 0, 0.02)):
                build = furniture.AGAINST_WALLS[world.rng.integers(len(furniture.AGAINST_WALLS))]
                x += build(world) / 2 + world.between(0.5, 1.5)


def _doorway(world: World, gap: float, height: float, trim: Material) -> None:
    for x in (-gap / 2, gap / 2):
        world.box((x, 0, -0.06), (0.09, 2.05, 0.16), trim)
    world.box((0, 2.02, -0.06), (gap + 0.09, 0.09, 0.16), trim)
    if gap < 1.2 and world.chance(0.6):
        with world.place((-gap / 2, 0, -0.05), world.rng.choice([0, 1]) * world.between(-2, 2)):
            door = replace(world.material(Pattern.PANELS, Pattern.WOOD), colour=trim.colour)
            world.box((gap / 2, 0, 0), (gap, 2.03, 0.04), door)
    with world.place((0, 0, -world.log_between(1.1, 5))):
        world.box((0, 0, -0.06), (40, height, 0.12), _paint(world))
        for x in (-1.2, 0.8):
            with world.place((x + world.rng.normal(0, 0.4), 0, 0)):
                world.rng.choice([furniture.cabinet, furniture.table, furniture.chair])(world)  # type: ignore[arg-type]


def _hanging(world: World, trim: Material) -> None:
    """A picture, a wall shelf, or a window with or without curtains."""
    if world.chance(0.55):
        width, height = world.log_between(0.2, 1.3), world.log_between(0.25, 0.9)
        base, art = world.between(1.1, 1.6), world.material(Pattern.PICTURE, Pattern.PRINT)
        world.box((0, base, 0), (width, height, world.between(0.01, 0.08)), world.material())
        art = replace(art, contrast=world.between(0.5, 1), tile_metres=width * 1.5)
        world.box((0, base + 0.03, 0.04), (width - 0.06, height - 0.06, 0.004), art)
    elif world.chance(0.3):
        width, base = world.between(0.5, 1.4), world.between(1.1, 1.8)
        world.box((0, base, 0.12), (width, 0.03, 0.24), trim)
        furniture.clutter(world, width, base + 0.03, 0.24, most=4)
    else:
        width, height = world.between(0.7, 2), world.between(0.9, 1.4)
        daylight = replace(world.material(pale=True), glow=world.between(0.5, 5), contrast=0.6)
        world.box((0, 0.9, 0), (width, height, 0.01), daylight)
        for x in np.linspace(-width / 2, width / 2, world.count(2, 4)):
            world.box((x, 0.9, 0), (0.06, height, 0.08), trim)
        for y in np.linspace(0.87, 0.87 + height, world.count(2, 3)):
            world.box((0, y, 0), (width, 0.06, 0.08), trim)
        cloth, hem = world.material(soft=True), world.between(0.05, 0.8)
        for fold in range(world.count(3, 7) if world.chance(0.5) else 0):
            for side in (-1, 1):
                x = side * (width / 2 + 0.15 - 0.09 * fold)
                world.add(Shape.TUBE, (x, hem, 0.1), (0.11, height + 1.05 - hem, 0.09), cloth)
