"""Indoor layouts: furnished rooms with doorways, and close-ups of a table.

Lengths are in metres and angles in radians, as in ``furniture``.
"""

from dataclasses import replace

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.textures import TextureKind
from depthsuite.scenes.world import Material, Shape, Shot, Viewpoint, World, look_at, rotation

ENDLESS = 40  # the side of a floor, ceiling or far wall whose ends must never be seen
WALL_THICKNESS = 0.12
DOORWAY_HEIGHT = 2.05
CAMERA_CLEARANCE = 1.2  # no free-standing furniture is placed nearer to the camera
FULL_TURN = 6.3  # not exactly 2 pi, which would change every seed's scene


def room(world: World) -> Shot:
    width = world.log_between(2.4, 7)
    length = world.log_between(3, 10)
    height = world.between(2.4, 3.2)
    shell(world, width, length, height)

    # The camera stands near one end of the room, most often right at it.
    eye_x = world.between(-0.38, 0.38) * width
    eye_height = world.between(0.9, 1.7)
    eye_z = -0.42 * length + world.rng.random() ** 2 * 0.45 * length

    most_furniture = 1 + int(width * length / 5)  # a piece for every 5 square metres
    for _ in range(world.count(0, most_furniture)):
        x = world.between(-0.35, 0.35) * width
        z = world.between(-0.3, 0.35) * length
        if np.hypot(x - eye_x, z - eye_z) > CAMERA_CLEARANCE:
            quarter_turns = world.count(0, 3)
            with world.place((x, 0, z), yaw=quarter_turns * np.pi / 2 + world.rng.normal(0, 0.2)):
                build = world.pick_weighted(furniture.FREE_STANDING)
                build(world)

    yaw = world.rng.normal(-0.8 * eye_x / width, 0.5)  # turned away from the nearer side wall
    if world.glass_share > 0 and world.chance(0.6):  # a screen, probably of glass, in front of the camera
        ahead = world.between(1.0, 2.2)
        x = eye_x + ahead * np.sin(yaw) + world.rng.normal(0, 0.5)
        z = eye_z + ahead * np.cos(yaw)
        with world.place((x, 0, z), yaw=world.rng.normal(yaw, 0.5)):
            furniture.screen(world)
    axes = rotation(yaw, pitch=world.rng.normal(0.2, 0.13), roll=world.rng.normal(0, 0.035))
    eye = np.array([eye_x, eye_height, eye_z])
    camera = Viewpoint(eye, axes, field_of_view=np.radians(world.rng.normal(63, 7)))
    return Shot(world.solids, camera, ceiling_light(world, width, length, height))


def tabletop(world: World) -> Shot:
    shell(world, width=5, length=5, height=2.7)
    width = world.between(0.8, 2)
    length = world.between(0.7, 1.5)
    with world.place():
        world.box((0, 0.7, 0), (width, 0.05, length), world.material())  # the table, with its top at 0.75
    for _ in range(world.count(4, 14)):
        x, z = world.rng.normal(0, 0.22, 2).clip(-0.45, 0.45)
        tipped = world.chance(0.15)
        y = 0.78 if tipped else 0.75
        pitch = np.pi / 2 if tipped else 0.0
        with world.place((x * width, y, z * length), yaw=world.between(0, FULL_TURN), pitch=pitch):
            furniture.trinket(world, world.log_between(0.07, 0.3))
    for _ in range(world.count(0, 3)):  # thin rods
        at = world.rng.normal(0, 0.25), 0.75, world.rng.normal(0, 0.2)
        pitch, roll = world.rng.normal(0, 0.4, 2)
        with world.place(at, pitch=pitch, roll=roll):
            thickness = world.log_between(0.004, 0.02)
            world.add(Shape.TUBE, (0, 0, 0), (thickness, 0.5, thickness), world.material())
    axes = rotation(yaw=world.between(0, FULL_TURN), pitch=world.between(0.1, 1.15))
    target = np.array([0, 0.8, 0])
    eye = target - axes[:, 2] * world.log_between(0.5, 1.5)
    camera = look_at(eye, target, degrees=world.between(45, 75), roll=world.rng.normal(0, 0.06))
    return Shot(world.solids, camera, ceiling_light(world, width=3, length=3, height=2.7))


def ceiling_light(world: World, width: float, length: float, height: float) -> Viewpoint:
    x = world.between(-0.35, 0.35) * width
    z = world.between(-0.35, 0.35) * length
    return look_at((x, height - 0.35, z), (x * 0.8, 0, z * 0.8 + 0.3), degrees=140)


def shell(world: World, width: float, length: float, height: float) -> None:
    """The floor, the ceiling and four furnished walls, centred on the origin."""
    paint = wall_paint(world)
    trim = world.material(TextureKind.WOOD, pale=world.chance(0.6))
    with world.place():
        floor = world.material(TextureKind.WOOD, TextureKind.TILES, TextureKind.NOISE)
        world.box((0, -0.1, 0), (ENDLESS, 0.1, ENDLESS), floor)
        if world.chance(0.35):
            rug = world.between(0.3, 0.7) * width, 0.01, world.between(0.2, 0.6) * length
            world.box((0, 0, 0), rug, world.material(soft=True))
    with world.place():
        ceiling = replace(world.material(TextureKind.TILES, TextureKind.NOISE, pale=True), glow=0.25)
        world.box((0, height, 0), (ENDLESS, 0.1, ENDLESS), ceiling)
        lamp = replace(ceiling, glow=4.0)
        for _ in range(world.count(0, 3)):
            x = world.between(-0.4, 0.4) * width
            z = world.between(-0.4, 0.4) * length
            world.add(world.pick(*Shape), (x, height - 0.08, z), (0.5, 0.1, 0.7), lamp)
    # Each wall's span, and its distance from the middle of the room.
    end_wall = width, length / 2
    side_wall = length, width / 2
    for quarter_turns, (span, distance) in enumerate([end_wall, side_wall, end_wall, side_wall]):
        yaw = quarter_turns * np.pi / 2
        with world.place(rotation(yaw) @ (0, 0, -distance), yaw):
            wall(world, span, height, paint if world.chance(0.85) else wall_paint(world), trim)


def wall_paint(world: World) -> Material:
    if world.chance(0.85):
        return world.material(TextureKind.NOISE, TextureKind.NOISE, TextureKind.TILES, pale=True)
    return world.material()


def wall(world: World, span: float, height: float, paint: Material, trim: Material) -> None:
    """A wall along x that faces +z, with what hangs on it and stands against it."""
    stretches = [(-span / 2, span / 2)]
    if world.chance(0.45):  # a doorway, with a stretch of wall on each side
        gap = min(world.log_between(0.75, 2.2), span - 0.6)
        left = world.between(-span / 2 + 0.1, span / 2 - gap - 0.1)
        stretches = [(-span / 2, left), (left + gap, span / 2)]
        world.box((left + gap / 2, DOORWAY_HEIGHT, -WALL_THICKNESS / 2), (gap, height, WALL_THICKNESS), paint)
        with world.place((left + gap / 2, 0, 0)):
            _doorway(world, gap, height, trim)
    for start, end in stretches:
        middle = (start + end) / 2
        world.box((middle, 0, -WALL_THICKNESS / 2), (end - start, height, WALL_THICKNESS), paint)
        world.box((middle, 0, 0), (end - start, 0.1, 0.03), trim)  # skirting board
        if world.chance(0.2):  # a pillar at one end
            size = world.between(0.3, 1.2), height, world.between(0.3, 1.6)
            world.box((start if world.chance(0.5) else end, 0, 0), size, paint)
        for _ in range(world.count(0, int(end - start + 0.5))):
            with world.place((world.between(start + 0.3, end - 0.3), 0, 0)):
                _hanging(world, trim)
        x = start + world.between(0.3, 1.0)
        while x < end - 0.3:
            with world.place((x, 0, 0.02)):
                build = world.pick_weighted(furniture.AGAINST_WALLS)
                x += build(world) / 2 + world.between(0.5, 1.5)


def _doorway(world: World, gap: float, height: float, trim: Material) -> None:
    """A door frame ``gap`` wide, perhaps with a door, and the room that is seen through it."""
    for x in (-gap / 2, gap / 2):
        world.box((x, 0, -WALL_THICKNESS / 2), (0.09, DOORWAY_HEIGHT, 0.16), trim)
    world.box((0, 2.02, -WALL_THICKNESS / 2), (gap + 0.09, 0.09, 0.16), trim)
    if gap < 1.2 and world.chance(0.6):
        is_open = world.pick(False, True)
        angle = world.between(-2, 2)
        with world.place((-gap / 2, 0, -0.05), yaw=angle if is_open else 0.0):
            door = replace(world.material(TextureKind.PANELS, TextureKind.WOOD), colour=trim.colour)
            world.box((gap / 2, 0, 0), (gap, 2.03, 0.04), door)
    with world.place((0, 0, -world.log_between(1.1, 5))):
        world.box((0, 0, -WALL_THICKNESS / 2), (ENDLESS, height, WALL_THICKNESS), wall_paint(world))
        for x in (-1.2, 0.8):
            with world.place((x + world.rng.normal(0, 0.4), 0, 0)):
                build = world.pick(*furniture.BEYOND_DOORWAYS)
                build(world)


def _hanging(world: World, trim: Material) -> None:
    if world.chance(0.55):
        _picture(world)
    elif world.chance(0.3):
        _wall_shelf(world, trim)
    else:
        _window(world, trim)


def _picture(world: World) -> None:
    width = world.log_between(0.2, 1.3)
    height = world.log_between(0.25, 0.9)
    base = world.between(1.1, 1.6)
    art = world.material(TextureKind.PICTURE, TextureKind.PRINT)
    world.box((0, base, 0), (width, height, world.between(0.01, 0.08)), world.material())  # frame
    art = replace(art, contrast=world.between(0.5, 1), tile_metres=width * 1.5)
    world.box((0, base + 0.03, 0.04), (width - 0.06, height - 0.06, 0.004), art)


def _wall_shelf(world: World, trim: Material) -> None:
    width = world.between(0.5, 1.4)
    base = world.between(1.1, 1.8)
    world.box((0, base, 0.12), (width, 0.03, 0.24), trim)
    furniture.clutter(world, width, base + 0.03, 0.24, most=4)


def _window(world: World, trim: Material) -> None:
    """A glowing, opaque pane behind bars, with curtains half of the time."""
    width = world.between(0.7, 2)
    height = world.between(0.9, 1.4)
    daylight = replace(world.material(pale=True), glow=world.between(0.5, 5), contrast=0.6)
    world.box((0, 0.9, 0), (width, height, 0.01), daylight)
    for x in np.linspace(-width / 2, width / 2, world.count(2, 4)):
        world.box((x, 0.9, 0), (0.06, height, 0.08), trim)
    for y in np.linspace(0.87, 0.87 + height, world.count(2, 3)):
        world.box((0, y, 0), (width, 0.06, 0.08), trim)
    cloth = world.material(soft=True)
    hem = world.between(0.05, 0.8)
    folds = world.count(3, 7) if world.chance(0.5) else 0
    for fold in range(folds):
        for side in (-1, 1):
            x = side * (width / 2 + 0.15 - 0.09 * fold)
            world.add(Shape.TUBE, (x, hem, 0.1), (0.11, height + 1.05 - hem, 0.09), cloth)
