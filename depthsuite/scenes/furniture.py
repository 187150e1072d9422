"""Indoor objects. Each is built around the origin, its back at z = 0, and returns its width.

Lengths are in metres and angles in radians. A solid is given by the centre of its underside,
(x, y, z), and then by its size, (width, height, length).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from depthsuite.scenes.textures import TextureKind
from depthsuite.scenes.world import Material, Shape, World

Builder = Callable[[World], float]


def _wood(world: World) -> Material:
    return world.material(TextureKind.WOOD, TextureKind.NOISE, pale=world.chance(0.3))


def _fabric(world: World) -> Material:
    return world.material(TextureKind.NOISE, TextureKind.STRIPES, TextureKind.PICTURE, soft=True)


def _legs(world: World, width: float, height: float, length: float, material: Material) -> None:
    thickness = world.between(0.02, 0.07)
    for side in (-1, 1):
        for z in (thickness, length - thickness):
            world.box((side * (width / 2 - thickness), 0, z), (thickness, height, thickness), material)


def trinket(world: World, size: float, may_be_glass: bool = True) -> None:
    """A can, bottle, ball, monitor, heap or box about ``size`` metres tall."""
    material = world.material(soft=world.chance(0.3))
    material = replace(material, tile_metres=size * world.between(1, 4))
    if may_be_glass and world.chance(world.glass_share):
        material = world.glass(hollow=world.chance(0.5))
    width = size * world.log_between(0.3, 1.3)
    kind = world.pick_weighted({"can": 1, "bottle": 1, "ball": 1, "monitor": 1, "heap": 1, "box": 2})
    if kind in ("can", "bottle"):
        world.add(Shape.TUBE, (0, 0, 0), (width * 0.7, size, width * 0.7), material)
        if kind == "bottle":
            world.add(Shape.TUBE, (0, size, 0), (width / 4, size / 3, width / 4), material)  # neck
    elif kind == "ball":
        world.add(Shape.BALL, (0, 0, 0), (width * 1.3, size * 0.8, width), material)
    elif kind == "monitor":
        world.box((0, 0, 0), (size / 8, size / 3, size / 8), material)  # stand
        world.box((0, size / 3, 0), (size * 1.4, size, size / 12), material)
    elif kind == "heap":
        for _ in range(world.count(2, 4)):
            x, z = world.rng.normal(0, size / 4, 2)
            pitch, roll = world.rng.normal(0, 0.7, 2)
            sides = world.rng.uniform(0.2, 1, 3) * size
            world.add(world.pick(*Shape), (x, 0, z), sides, material, pitch, roll)
    else:
        height = size * world.log_between(0.1, 1.2)
        world.box((0, 0, 0), (width * 1.3, height, size * world.between(0.3, 1)), material)


def clutter(world: World, width: float, height: float, length: float, most: int = 7) -> None:
    """Scatter up to ``most`` small things over a surface at that height."""
    for _ in range(world.count(0, most)):
        at = world.between(-0.45, 0.45) * width, height, world.between(0.15, 0.85) * length
        with world.place(at, yaw=world.rng.normal(0, 0.6)):
            trinket(world, world.log_between(0.08, 0.42))


def chair(world: World, material: Material | None = None) -> float:
    material = material or world.material()
    top = world.between(0.8, 1.1)
    _legs(world, 0.45, 0.44, 0.45, material)
    world.box((0, 0.42, 0.22), (0.46, 0.06, 0.46), material)  # seat
    slats = world.count(2, 5)
    for x in np.linspace(-0.2, 0.2, slats):
        world.box((x, 0.45, 0.02), (0.035, top - 0.45, 0.03), material)
    backrest = world.between(0.06, 0.45)
    world.box((0, top - backrest, 0.02), (0.45, backrest, 0.05), material)
    return 0.55


def table(world: World) -> float:
    width = world.between(0.6, 2.0)
    length = world.between(0.5, 1.1)
    is_dining_table = world.chance(0.75)  # or else a coffee table
    height = world.between(0.7, 0.8) if is_dining_table else 0.42
    wood = _wood(world)
    top = world.glass() if world.chance(world.glass_share) else wood
    if world.chance(0.2):  # round, on one leg
        length = width = min(width, 1.2)
        world.add(Shape.TUBE, (0, 0, length / 2), (0.12, height, 0.12), wood)
        world.add(Shape.TUBE, (0, height - 0.04, length / 2), (width, 0.04, length), top)
    else:
        _legs(world, width, height - 0.02, length, wood)
        thickness = world.log_between(0.02, 0.12)
        world.box((0, height - thickness, length / 2), (width, thickness, length), top)
    clutter(world, width * 0.9, height, length)
    seat = world.material()
    chairs = world.count(0, 4) if is_dining_table else 0
    for _ in range(chairs):
        in_front = world.chance(0.6)
        z = length + 0.35 if in_front else -0.35
        facing = np.pi if in_front else 0
        with world.place((world.between(-0.4, 0.4) * width, 0, z), yaw=world.rng.normal(facing, 0.35)):
            chair(world, seat)
    return width


def sofa(world: World) -> float:
    seats = world.count(1, 3)
    fabric = _fabric(world)
    height = world.between(0.75, 1.0)
    seat_width = 0.65
    width = seat_width * seats
    for x in (np.arange(seats) - (seats - 1) / 2) * seat_width:
        world.box((x, 0.05, 0.5), (seat_width, 0.4, 0.85), fabric)  # seat
        world.add(Shape.BOX, (x, 0.3, 0.25), (seat_width, height - 0.3, 0.25), fabric, pitch=-0.2)  # backrest
        if world.chance(0.4):  # a cushion
            with world.place((x, 0.42, 0.5), yaw=world.rng.normal(0, 0.4), pitch=-0.45):
                world.add(world.pick(Shape.BOX, Shape.BALL), (0, 0, 0), (0.45, 0.42, 0.16), _fabric(world))
    for side in (-1, 1):
        world.box((side * (width / 2 + 0.09), 0.03, 0.47), (0.2, 0.6, 0.9), fabric)  # armrest
    return width + 0.4


def bed(world: World) -> float:
    width = world.between(1, 1.9)
    height = world.between(0.45, 0.7)
    wood = _wood(world)
    cover = _fabric(world)
    pillow = _fabric(world)
    world.box((0, 0, 0.04), (width + 0.08, world.between(0.8, 1.4), 0.07), wood)  # headboard
    world.box((0, 0.08, 1.05), (width, height - 0.08, 2), cover)  # mattress
    if world.chance(0.3):
        world.box((0, 0, 2.08), (width + 0.08, height + 0.15, 0.06), wood)  # footboard
    for x in np.linspace(-0.25, 0.25, world.count(1, 3)) * width:
        tilt = world.between(-1.4, -0.3)
        world.add(Shape.BALL, (x, height - 0.03, 0.55), (0.7, 0.55, 0.22), pillow, pitch=tilt)
    for _ in range(world.count(0, 4)):  # folds in the cover
        at = world.between(-0.2, 0.2) * width, height - 0.1, world.between(0.8, 1.7)
        world.add(Shape.BALL, at, (width * 0.6, world.between(0.14, 0.25), 0.6), cover)
    return width + 0.1


def cabinet(world: World) -> float:
    """A chest, a wardrobe, or a kitchen counter with cupboards above it."""
    kitchen = world.chance(0.4)
    width = world.between(1.2, 3.2) if kitchen else world.between(0.45, 1.5)
    height = 0.88 if kitchen else world.between(0.5, 2.1)
    length = world.between(0.4, 0.65)
    wood = _wood(world)
    doors = replace(world.material(TextureKind.PANELS), colour=wood.colour, tile_metres=0.9)
    world.box((0, 0, length / 2), (width, height, length), doors)
    top = world.material(TextureKind.NOISE) if kitchen else wood
    world.box((0, height, length / 2), (width + 0.04, 0.04, length + 0.05), top)
    handle = world.material()
    for x in np.arange(-width / 2 + 0.22, width / 2, 0.45):
        world.box((x, height * 0.75, length + 0.02), (0.1, 0.02, 0.03), handle)
    clutter(world, width, height + 0.04, length, most=int(5 * width))
    if kitchen and world.chance(0.75):
        world.box((0, 1.4, 0.17), (width, world.between(0.6, 0.9), 0.34), doors)  # wall cupboards
    return width


def shelves(world: World) -> float:
    width = world.between(0.6, 1.8)
    height = world.between(0.9, 2.2)
    length = world.between(0.25, 0.45)
    wood = _wood(world)
    for x in (-width / 2, width / 2):
        world.box((x, 0, length / 2), (0.03, height, length), wood)  # side
    if world.chance(0.6):
        world.box((0, 0, 0.02), (width, height, 0.02), wood)  # back
    for y in np.linspace(0.06, height, int(height / 0.36) + 1):
        world.box((0, y - 0.03, length / 2), (width, 0.03, length), wood)  # shelf
        if world.chance(0.4):
            clutter(world, width, y, length, most=3)
            continue
        for x in np.arange(-width / 2 + 0.17, width / 2 - 0.1, 0.3):
            if world.chance(0.7):
                books = replace(world.material(TextureKind.STRIPES), contrast=1.0, tile_metres=0.7)
                size = 0.28, world.between(0.12, 0.3), length * world.between(0.5, 0.9)
                world.box((x, y, length / 2), size, books)
    if world.chance(world.glass_share):
        with world.place():
            world.box((0, 0, length + 0.02), (width, height, 0.01), world.glass())  # door
    return width


def lamp(world: World) -> float:
    height = world.between(1.0, 1.6)
    metal = world.material()
    shade = replace(world.material(pale=True), glow=world.pick(0.0, 2.0))  # off or on
    world.add(Shape.TUBE, (0, 0, 0.25), (0.3, 0.03, 0.3), metal)  # foot
    world.add(Shape.TUBE, (0, 0, 0.25), (0.03, height, 0.03), metal)  # pole
    world.add(world.pick(Shape.BALL, Shape.TUBE), (0, height, 0.25), (0.36, 0.27, 0.36), shade)
    return 0.45


def crown(world: World, base: float, size: float) -> None:
    """Ragged foliage, ``size`` metres across, above the height ``base``."""
    green = world.between(0.15, 0.45), world.between(0.3, 0.6), world.between(0.1, 0.3)
    leaves = replace(world.material(TextureKind.NOISE), colour=green, contrast=1.0, holes=world.between(0.2, 0.6))
    for _ in range(world.count(3, 6)):
        x, y, z = world.rng.normal(0, size / 5, 3)
        world.add(Shape.BALL, (x, base + abs(y), z), world.rng.uniform(0.4, 0.9, 3) * size, leaves)


def plant(world: World) -> float:
    with world.place((0, 0, 0.35)):
        stem = world.between(0.3, 1.0)
        world.add(Shape.TUBE, (0, 0, 0), (0.3, 0.3, 0.3), world.material())  # pot
        world.add(Shape.TUBE, (0, 0, 0), (0.03, stem + 0.2, 0.03), _wood(world))
        crown(world, stem, world.between(0.4, 0.9))
    return 0.6


def person(world: World) -> float:
    top = _fabric(world)
    trousers = _fabric(world)
    tone = world.between(0.35, 0.95)
    skin = replace(world.material(pale=True), colour=(tone, tone * 0.78, tone * 0.65))
    world.add(Shape.BALL, (0, 0.72, 0.3), (0.44, 0.82, 0.27), top)  # torso
    world.add(Shape.BALL, (0, 1.5, 0.3), (0.18, 0.24, 0.2), skin)  # head
    for side in (-1, 1):
        # A limb starts at its joint, so half a turn makes it hang down.
        leg_pitch, arm_pitch = np.pi + world.rng.normal(0, (0.15, 0.7))
        world.add(Shape.TUBE, (side * 0.1, 0.92, 0.3), (0.15, 0.92, 0.16), trousers, pitch=leg_pitch)
        world.add(Shape.BALL, (side * 0.2, 1.45, 0.3), (0.11, 0.75, 0.11), top, pitch=arm_pitch, roll=-side * 0.2)
    return 0.6


def railing(world: World) -> float:
    width = world.between(0.8, 3)
    height = world.between(0.7, 1.8)
    bar = world.material()
    thickness = world.log_between(0.015, 0.06)
    for x in np.linspace(-width / 2, width / 2, world.count(3, 12)):
        world.box((x, 0, 0.2), (thickness, height, thickness), bar)  # post
    for y in np.linspace(height, 0.2, world.count(1, 4)):
        world.box((0, y, 0.2), (width, thickness, thickness), bar)  # rail
    return width


def pile(world: World) -> float:
    """One large trinket on the floor."""
    with world.place((0, 0, 0.35), yaw=world.rng.normal(0, 0.5)):
        trinket(world, world.between(0.3, 0.9))
    return 0.6


def screen(world: World) -> float:
    """An office partition or a framed pane of glass."""
    width = world.between(0.8, 2.2)
    height = world.between(1.1, 2.3)
    frame = world.material()
    for x in (-width / 2, width / 2):
        world.box((x, 0, 0.3), (0.04, height, 0.06), frame)
    world.box((0, height, 0.3), (width, 0.04, 0.06), frame)
    with world.place():
        panel = world.glass() if world.chance(world.glass_share * 2) else world.material()
        world.box((0, 0, 0.3), (width, height, 0.02), panel)
    return width


# How often each is chosen, relative to the others.
AGAINST_WALLS: dict[Builder, int] = {
    cabinet: 5,
    shelves: 2,
    table: 2,
    sofa: 2,
    bed: 2,
    chair: 1,
    lamp: 1,
    plant: 1,
    pile: 1,
}
FREE_STANDING: dict[Builder, int] = {table: 5, chair: 2, sofa: 1, pile: 2, plant: 1, person: 1, railing: 1, screen: 1}
BEYOND_DOORWAYS: tuple[Builder, ...] = (cabinet, table, chair)
