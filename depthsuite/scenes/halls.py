"""Large and cluttered indoor layouts: shops, classrooms, offices and storerooms.

Lengths are in metres and angles in radians, as in ``furniture``.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from depthsuite.scenes import furniture
from depthsuite.scenes.rooms import FULL_TURN, ceiling_light, shell
from depthsuite.scenes.textures import TextureKind
from depthsuite.scenes.world import Shape, Shot, Viewpoint, World, rotation

CAMERA_CLEARANCE = 1.5  # nothing stands nearer to the camera
VIEW_HALF_ANGLE = 0.75  # nothing is built farther than this from the line of sight, where it would not be seen
MOST_PIECES = 26  # of furniture, which bounds the time that a scene takes


def hall(world: World) -> Shot:
    """Rows of furniture in a space up to 20 m long, seen from one end."""
    width = world.log_between(4, 12)
    length = world.log_between(7, 20)
    height = world.between(2.6, 4.2)
    shell(world, width, length, height)
    eye = np.array([world.between(-0.35, 0.35) * width, world.between(1.1, 1.7), -0.42 * length])
    yaw = world.rng.normal(-eye[0] / width, 0.3)

    builders = world.pick(*_FURNISHINGS)
    row_yaw = world.pick(0, np.pi / 2, np.pi)
    disorder = world.log_between(0.02, 0.5)
    columns = np.arange(-width / 2 + 1, width / 2 - 0.5, world.between(1.6, 2.8))
    rows = np.arange(eye[2], length / 2 - 1, world.between(1.5, 2.6))
    places = [(x, z) for z in rows for x in columns if _is_in_view(x - eye[0], z - eye[2], yaw)]
    occupied_share = min(world.between(0.55, 1), MOST_PIECES / max(len(places), 1))
    for x, z in places:
        if world.chance(occupied_share):
            shift_x, shift_z = world.rng.normal(0, disorder, 2)
            with world.place((x + shift_x, 0, z + shift_z), yaw=world.rng.normal(row_yaw, disorder)):
                build = world.pick_weighted(builders)
                build(world)
    for x, z in places:
        if world.chance(0.15):
            with world.place((x + 0.8, 0, z + 0.8)):
                _fixture(world, height)

    axes = rotation(yaw, pitch=world.rng.normal(0.14, 0.1), roll=world.rng.normal(0, 0.035))
    camera = Viewpoint(eye, axes, field_of_view=np.radians(world.rng.normal(61, 6)))
    return Shot(world.solids, camera, ceiling_light(world, width, length, height))


def storeroom(world: World) -> Shot:
    """Thin, open and leaning things in front of one another, seen from close by through a long lens."""
    width = world.between(3, 6)
    length = world.between(4.5, 8)
    height = world.between(2.4, 3.2)
    shell(world, width, length, height)
    eye = np.array([world.between(-0.2, 0.2) * width, world.between(0.7, 1.5), -0.35 * length])
    yaw = world.rng.normal(0, 0.3)
    for _ in range(world.count(4, 11)):
        ahead = world.log_between(1.3, 0.7 * length)
        bearing = world.rng.normal(yaw, 0.25)
        at = eye[0] + ahead * np.sin(bearing), 0, eye[2] + ahead * np.cos(bearing)
        with world.place(at, yaw=world.between(0, FULL_TURN)):
            build = world.pick_weighted(_STORED)
            build(world)
    axes = rotation(yaw, pitch=world.rng.normal(0.15, 0.12), roll=world.rng.normal(0, 0.04))
    camera = Viewpoint(eye, axes, field_of_view=np.radians(world.between(25, 60)))
    return Shot(world.solids, camera, ceiling_light(world, width, length, height))


def _is_in_view(right: float, ahead: float, yaw: float) -> bool:
    """Whether a place, given by its offset from the camera, is clear of the camera and in front of it."""
    return bool(np.hypot(right, ahead) > CAMERA_CLEARANCE and abs(np.arctan2(right, ahead) - yaw) < VIEW_HALF_ANGLE)


def _fixture(world: World, ceiling: float) -> None:
    """A pillar, or a sign or lamp that hangs from the ceiling."""
    if world.chance(0.4):
        girth = world.log_between(0.06, 0.6)
        world.add(world.pick(Shape.BOX, Shape.TUBE), (0, 0, 0), (girth, ceiling, girth), world.material(pale=True))
        return
    base = world.between(1.7, ceiling - 0.4)
    world.add(Shape.TUBE, (0, base, 0), (0.02, ceiling - base, 0.02), world.material())
    size = world.between(0.3, 1.2), world.between(0.15, 0.5), world.log_between(0.03, 0.5)
    world.add(world.pick(*Shape), (0, base - 0.1, 0), size, world.material())


def _gondola(world: World) -> float:
    """A shop's shelving, stocked on both sides and on top."""
    width = world.between(1.2, 2.4)
    height = world.between(1.0, 2.2)
    length = world.between(0.5, 0.9)
    frame = world.material(TextureKind.WOOD, TextureKind.NOISE)
    world.box((0, 0, 0), (width, height, 0.04), frame)
    for y in np.arange(0.1, height, world.between(0.35, 0.55)):
        world.box((0, y, 0), (width, 0.03, length), frame)
        for x in np.arange(-width / 2 + 0.25, width / 2, 0.5):
            goods = world.material(TextureKind.STRIPES, TextureKind.PRINT, TextureKind.PICTURE)
            size = world.between(0.2, 0.48), world.between(0.1, 0.33), length * world.between(0.4, 1)
            world.box((x, y + 0.03, 0), size, replace(goods, contrast=1.0, tile_metres=0.7))
    furniture.clutter(world, width, height, 0.1, most=4)
    return width


def _stack(world: World) -> float:
    """Boxes piled askew."""
    top = 0.0
    for _ in range(world.count(2, 5)):
        size = world.rng.uniform(0.15, 0.6, 3)
        x, z = world.rng.normal(0, 0.08, 2)
        with world.place((x, top, z), yaw=world.rng.normal(0, 0.5)):
            world.box((0, 0, 0), size, world.material())
        top += size[1]
    return 0.6


def _rods(world: World) -> float:
    """Brooms, pipes or a stand's legs, some with a thing at the end."""
    material = world.material()
    for _ in range(world.count(1, 6)):
        x, z = world.rng.normal(0, 0.2, 2)
        pitch, roll = world.rng.normal(0, 0.3, 2)
        thickness = world.log_between(0.008, 0.07)
        height = world.between(0.7, 2.2)
        with world.place((x, 0, z), pitch=pitch, roll=roll):
            world.add(Shape.TUBE, (0, 0, 0), (thickness, height, thickness), material)
            if world.chance(0.4):
                with world.place((0, height, 0)):
                    furniture.trinket(world, world.log_between(0.1, 0.4))
    return 0.6


def _wheel(world: World) -> float:
    """An upright rim on spokes."""
    radius = world.between(0.2, 0.45)
    hub = world.between(radius, 1.2)
    thickness = world.log_between(0.02, 0.07)
    material = world.material()
    spokes = 12
    for angle in np.linspace(0, 2 * np.pi, spokes, endpoint=False):
        with world.place((0, hub, 0), roll=angle):
            world.box((0, radius, 0), (2.2 * np.pi * radius / spokes, thickness, thickness), material)
            world.box((0, 0, 0), (thickness / 5, radius, thickness / 5), material)
    return 2 * radius


# How often each is chosen, relative to the others.
_Mix = dict[Callable[[World], object], int]
_SHOP: _Mix = {_gondola: 6, furniture.table: 2, _stack: 2, furniture.person: 1, _rods: 1}
_CLASSROOM: _Mix = {furniture.table: 6, furniture.chair: 3, furniture.person: 1}
_OFFICE: _Mix = {furniture.table: 4, furniture.screen: 2, furniture.shelves: 1, furniture.cabinet: 1, _stack: 1}
_SHOWROOM: _Mix = {
    furniture.sofa: 3,
    furniture.table: 2,
    furniture.lamp: 2,
    furniture.bed: 1,
    furniture.cabinet: 1,
    furniture.plant: 1,
    furniture.railing: 1,
}
_FURNISHINGS = _SHOP, _SHOP, _CLASSROOM, _OFFICE, _SHOWROOM
_STORED: _Mix = {
    _rods: 3,
    _stack: 2,
    _wheel: 2,
    furniture.chair: 2,
    furniture.plant: 2,
    furniture.table: 2,
    furniture.lamp: 1,
    furniture.railing: 1,
    furniture.shelves: 1,
    furniture.person: 1,
}
