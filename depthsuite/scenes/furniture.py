"""Indoor objects. Each is built around the origin, its back at z = 0, and returns its width."""

from dataclasses import replace

import numpy as np

from depthsuite.scenes.textures import Pattern
from depthsuite.scenes.world import Material, Shape, World


def _wood(world: World) -> Material:
    return world.material(Pattern.WOOD, Pattern.NOISE, pale=world.chance(0.3))


def _fabric(world: World) -> Material:
    return world.material(Pattern.NOISE, Pattern.STRIPES, Pattern.PICTURE, soft=True)


def _legs(world: World, width: float, height: float, length: float, material: Material) -> None:
    thickness = world.between(0.02, 0.07)
    for x in (-1, 1):
        for z in (thickness, length - thickness):
            world.box((x * (width / 2 - thickness), 0, z), (thickness, height, thickness), material)


def trinket(world: World, size: float) -> None:
    """A bottle, box, bowl, screen or heap about ``size`` metres tall."""
    material = world.material(soft=world.chance(0.3))
    material = replace(material, tile_metres=size * world.between(1, 4))
    if world.chance(world.glass_share):
        material = world.glass(hollow=world.chance(0.5))
    width, kind = size * world.log_between(0.3, 1.3), world.count(0, 6)
    if kind <= 1:
        world.add(Shape.TUBE, (0, 0, 0), (width * 0.7, size, width * 0.7), material)
        if kind:
            world.add(Shape.TUBE, (0, size, 0), (width / 4, size / 3, width / 4), material)
    elif kind == 2:
        world.add(Shape.BALL, (0, 0, 0), (width * 1.3, size * 0.8, width), material)
    elif kind == 3:
        world.box((0, 0, 0), (size / 8, size / 3, size / 8), material)
        world.box((0, size / 3, 0), (size * 1.4, size, size / 12), material)
    elif kind == 4:
        for _ in range(world.count(2, 4)):
            shift, tilt = world.rng.normal(0, size / 4, 2), world.rng.normal(0, 0.7, 2)
            sides = world.rng.uniform(0.2, 1, 3) * size
            world.add(Shape(world.count(0, 2)), (shift[0], 0, shift[1]), sides, material, *tilt)
    else:
        height = size * world.log_between(0.1, 1.2)
        world.box((0, 0, 0), (width * 1.3, height, size * world.between(0.3, 1)), material)


def clutter(world: World, width: float, height: float, length: float, most: int = 7) -> None:
    """Scatter small things over a surface."""
    for _ in range(world.count(0, most)):
        at = world.between(-0.45, 0.45) * width, height, world.between(0.15, 0.85) * length
        with world.place(at, world.rng.normal(0, 0.6)):
            trinket(world, world.log_between(0.08, 0.42))


def chair(world: World, material: Material | None = None) -> float:
    material, top = material or world.material(), world.between(0.8, 1.1)
    _legs(world, 0.45, 0.44, 0.45, material)
    world.box((0, 0.42, 0.22), (0.46, 0.06, 0.46), material)
    slats = world.count(2, 5)
    for x in np.linspace(-0.2, 0.2, slats):
        world.box((x, 0.45, 0.02), (0.035, top - 0.45, 0.03), material)
    rest = world.between(0.06, 0.45)
    world.box((0, top - rest, 0.02), (0.45, rest, 0.05), material)
    return 0.55


def table(world: World) -> float:
    width, length = world.between(0.6, 2.0), world.between(0.5, 1.1)
    height, wood = world.between(0.7, 0.8) if world.chance(0.75) else 0.42, _wood(world)
    top = world.glass() if world.chance(world.glass_share) else wood
    if world.chance(0.2):
        length = width = min(width, 1.2)
        world.add(Shape.TUBE, (0, 0, length / 2), (0.12, height, 0.12), wood)
        world.add(Shape.TUBE, (0, height - 0.04, length / 2), (width, 0.04, length), top)
    else:
        _legs(world, width, height - 0.02, length, wood)
        thickness = world.log_between(0.02, 0.12)
        world.box((0, height - thickness, length / 2), (width, thickness, length), top)
    clutter(world, width * 0.9, height, length)
    seat = world.material()
    for _ in range(world.count(0, 4) if height > 0.6 else 0):
        z, yaw = (length + 0.35, np.pi) if world.chance(0.6) else (-0.35, 0)
        with world.place((world.between(-0.4, 0.4) * width, 0, z), world.rng.normal(yaw, 0.35)):
            chair(world, seat)
    return width


def sofa(world: World) -> float:
    seats, fabric, back = world.count(1, 3), _fabric(world), world.between(0.75, 1.0)
    width = 0.65 * seats
    for x in (np.arange(seats) - (seats - 1) / 2) * 0.65:
        world.box((x, 0.05, 0.5), (0.65, 0.4, 0.85), fabric)
        world.add(Shape.BOX, (x, 0.3, 0.25), (0.65, back - 0.3, 0.25), fabric, pitch=-0.2)
        if world.chance(0.4):
            with world.place((x, 0.42, 0.5), world.rng.normal(0, 0.4), -0.45):
                world.add(Shape(world.count(0, 1)), (0, 0, 0), (0.45, 0.42, 0.16), _fabric(world))
    for side in (-1, 1):
        world.box((side * (width / 2 + 0.09), 0.03, 0.47), (0.2, 0.6, 0.9), fabric)
    return width + 0.4


def bed(world: World) -> float:
    width, height, wood = world.between(1, 1.9), world.between(0.45, 0.7), _wood(world)
    cover, pillow = _fabric(world), _fabric(world)
    world.box((0, 0, 0.04), (width + 0.08, world.between(0.8, 1.4), 0.07), wood)
    world.box((0, 0.08, 1.05), (width, height - 0.08, 2), cover)
    if world.chance(0.3):
        world.box((0, 0, 2.08), (width + 0.08, height + 0.15, 0.06), wood)
    for x in np.linspace(-0.25, 0.25, world.count(1, 3)) * width:
        tilt = world.between(-1.4, -0.3)
        world.add(Shape.BALL, (x, height - 0.03, 0.55), (0.7, 0.55, 0.22), pillow, pitch=tilt)
    for _ in range(world.count(0, 4)):
        at = world.between(-0.2, 0.2) * width, height - 0.1, world.between(0.8, 1.7)
        world.add(Shape.BALL, at, (width * 0.6, world.between(0.14, 0.25), 0.6), cover)
    return width + 0.1


def cabinet(world: World) -> float:
    """A chest, a wardrobe, or a kitchen counter with cupboards above it."""
    kitchen = world.chance(0.4)
    width = world.between(1.2, 3.2) if kitchen else world.between(0.45, 1.5)
    height, length = 0.88 if kitchen else world.between(0.5, 2.1), world.between(0.4, 0.65)
    wood = _wood(world)
    doors = replace(world.material(Pattern.PANELS), colour=wood.colour, tile_metres=0.9)
    world.box((0, 0, length / 2), (width, height, length), doors)
    top = world.material(Pattern.NOISE) if kitchen else wood
    world.box((0, height, length / 2), (width + 0.04, 0.04, length + 0.05), top)
    handle = world.material()
    for x in np.arange(-width / 2 + 0.22, width / 2, 0.45):
        world.box((x, height * 0.75, length + 0.02), (0.1, 0.02, 0.03), handle)
    clutter(world, width, height + 0.04, length, most=int(5 * width))
    if kitchen and world.chance(0.75):
        world.box((0, 1.4, 0.17), (width, world.between(0.6, 0.9), 0.34), doors)
    return width


def shelves(world: World) -> float:
    width, height = world.between(0.6, 1.8), world.between(0.9, 2.2)
    length, wood = world.between(0.25, 0.45), _wood(world)
    for x in (-width / 2, width / 2):
        world.box((x, 0, length / 2), (0.03, height, length), wood)
    if world.chance(0.6):
        world.box((0, 0, 0.02), (width, height, 0.02), wood)
    for y in np.linspace(0.06, height, int(height / 0.36) + 1):
        world.box((0, y - 0.03, length / 2), (width, 0.03, length), wood)
        if world.chance(0.4):
            clutter(world, width, y, length, most=3)
            continue
        for x in np.arange(-width / 2 + 0.17, width / 2 - 0.1, 0.3):
            if world.chance(0.7):
                books = replace(world.material(Pattern.STRIPES), contrast=1.0, tile_metres=0.7)
                size = 0.28, world.between(0.12, 0.3), length * world.between(0.5, 0.9)
                world.box((x, y, length / 2), size, books)
    if world.chance(world.glass_share):
        with world.place():
            world.box((0, 0, length + 0.02), (width, height, 0.01), world.glass())
    return width


def lamp(world: World) -> float:
    height, metal = world.between(1.0, 1.6), world.material()
    shade = replace(world.material(pale=True), glow=world.rng.choice([0, 2.0]))
    world.add(Shape.TUBE, (0, 0, 0.25), (0.3, 0.03, 0.3), metal)
    world.add(Shape.TUBE, (0, 0, 0.25), (0.03, height, 0.03), metal)
    world.add(Shape(world.count(1, 2)), (0, height, 0.25), (0.36, 0.27, 0.36), shade)
    return 0.45


def crown(world: World, base: float, size: float) -> None:
    """Ragged foliage, ``size`` metres across, above the height ``base``."""
    green = world.between(0.15, 0.45), world.between(0.3, 0.6), world.between(0.1, 0.3)
    leaves = replace(world.material(Pattern.NOISE), colour=green, contrast=1.0, holes=world.between(0.2, 0.6))
    for _ in range(world.count(3, 6)):
        x, y, z = world.rng.normal(0, size / 5, 3)
        world.add(Shape.BALL, (x, base + abs(y), z), world.rng.uniform(0.4, 0.9, 3) * size, leaves)


def plant(world: World) -> float:
    with world.place((0, 0, 0.35)):
        stem = world.between(0.3, 1.0)
        world.add(Shape.TUBE, (0, 0, 0), (0.3, 0.3, 0.3), world.material())
        world.add(Shape.TUBE, (0, 0, 0), (0.03, stem + 0.2, 0.03), _wood(world))
        crown(world, stem, world.between(0.4, 0.9))
    return 0.6


def person(world: World) -> float:
    top, trousers = _fabric(world), _fabric(world)
    tone = world.between(0.35, 0.95)
    skin = replace(world.material(pale=True), colour=(tone, tone * 0.78, tone * 0.65))
    world.add(Shape.BALL, (0, 0.72, 0.3), (0.44, 0.82, 0.27), top)
    world.add(Shape.BALL, (0, 1.5, 0.3), (0.18, 0.24, 0.2), skin)
    for side in (-1, 1):
        stride, swing = np.pi + world.rng.normal(0, (0.15, 0.7))
        world.add(Shape.TUBE, (side * 0.1, 0.92, 0.3), (0.15, 0.92, 0.16), trousers, stride)
        world.add(Shape.BALL, (side * 0.2, 1.45, 0.3), (0.11, 0.75, 0.11), top, swing, -side * 0.2)
    return 0.6


def railing(world: World) -> float:
    width, height, bar = world.between(0.8, 3), world.between(0.7, 1.8), world.material()
    thickness = world.log_between(0.015, 0.06)
    for x in np.linspace(-width / 2, width / 2, world.count(3, 12)):
        world.box((x, 0, 0.2), (thickness, height, thickness), bar)
    for y in np.linspace(height, 0.2, world.count(1, 4)):
        world.box((0, y, 0.2), (width, thickness, thickness), bar)
    return width


def pile(world: World) -> float:
    with world.place((0, 0, 0.35), world.rng.normal(0, 0.5)):
        trinket(world, world.between(0.3, 0.9))
    return 0.6


def screen(world: World) -> float:
    """An office partition or a framed pane of glass."""
    width, height, frame = world.between(0.8, 2.2), world.between(1.1, 2.3), world.material()
    for x in (-width / 2, width / 2):
        world.box((x, 0, 0.3), (0.04, height, 0.06), frame)
    world.box((0, height, 0.3), (width, 0.04, 0.06), frame)
    with world.place():
        panel = world.glass() if world.chance(world.glass_share * 2) else world.material()
        world.box((0, 0, 0.3), (width, height, 0.02), panel)
    return width


AGAINST_WALLS = (
    *(cabinet,) * 5, *(shelves,) * 2, *(table,) * 2, sofa, sofa, bed, bed, chair, lamp, plant, pile,
)  # fmt: skip
FREE_STANDING = (*(table,) * 5, chair, chair, sofa, pile, pile, plant, person, railing, screen)
