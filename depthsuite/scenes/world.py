"""What a scene is made of. World axes are x right, y up and z forward, in metres."""

import colorsys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from depthsuite.scenes.textures import Pattern, pick_texture

Vector = Sequence[float] | np.ndarray


class Shape(IntEnum):
    """Convex solids that span -1..1 on each axis. A tube stands along y."""

    BOX = 0
    BALL = 1
    TUBE = 2


@dataclass(frozen=True)
class Material:
    colour: tuple[float, float, float]
    texture: int
    contrast: float
    tile_metres: float
    gloss: float = 0.0
    glow: float = 0.0
    bevel_metres: float = 0.005
    holes: float = 0.0  # share of the surface cut away, for foliage
    glass: bool = False
    hollow: bool = False  # a ray enters a glass vessel twice: at its near wall and its far wall


@dataclass(frozen=True)
class Solid:
    shape: Shape
    centre: np.ndarray
    half_size: np.ndarray
    axes: np.ndarray  # (3, 3), local to world
    material: Material
    object_id: int


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    axes: np.ndarray  # (3, 3), camera to world; the camera's y points up
    field_of_view: float  # horizontal, in radians

    def focal(self, width: int) -> float:
        return float(width / 2 / np.tan(self.field_of_view / 2))


@dataclass(frozen=True)
class Shot:
    """A world ready to render. The key light is a camera because it draws the shadow map."""

    solids: list[Solid]
    camera: Camera
    key_light: Camera
    outdoors: bool = False


def rotation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """A (3, 3) rotation from radians. Positive yaw turns z to the right, positive pitch down."""
    (cy, cp, cr), (sy, sp, sr) = np.cos([yaw, pitch, roll]), np.sin([yaw, pitch, roll])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_x = np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    about_z = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return about_y @ about_x @ about_z


def look_at(position: Vector, target: Vector, degrees: float, roll: float = 0.0) -> Camera:
    x, y, z = np.subtract(target, position)
    axes = rotation(np.arctan2(x, z), np.arctan2(-y, np.hypot(x, z)), roll)
    return Camera(np.asarray(position, float), axes, np.radians(degrees))


class World:
    """Collects solids, each placed in the frame of the object being built."""

    def __init__(self, rng: np.random.Generator, glass_share: float = 0.0) -> None:
        self.rng = rng
        self.glass_share = glass_share
        self.solids: list[Solid] = []
        self._origin, self._axes = np.zeros(3), np.eye(3)
        self._object_id = self._objects = 0

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_between(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    @contextmanager
    def place(self, at: Vector = (0, 0, 0), yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> Iterator[None]:
        """Start a new object, posed relative to the current one."""
        outer = self._origin, self._axes, self._object_id
        self._objects += 1
        self._origin = self._origin + self._axes @ at
        self._axes = self._axes @ rotation(yaw, pitch, roll)
        self._object_id = self._objects
        yield
        self._origin, self._axes, self._object_id = outer

    def add(
        self, shape: Shape, base: Vector, size: Vector, material: Material, pitch: float = 0.0, roll: float = 0.0
    ) -> None:
        """Add a solid of full ``size`` whose underside is centred on ``base``, tilted about it."""
        half = np.maximum(np.abs(size), 1e-3) / 2
        axes = self._axes @ rotation(0, pitch, roll) if pitch or roll else self._axes
        centre = self._origin + self._axes @ base + axes[:, 1] * half[1]
        self.solids.append(Solid(shape, centre, half, axes, material, self._object_id))

    def box(self, base: Vector, size: Vector, material: Material) -> None:
        self.add(Shape.BOX, base, size, material)

    def colour(self, pale: bool = False) -> tuple[float, float, float]:
        """Mostly the muted, warm colours of built places."""
        hue = self.between(0.03, 0.14) if self.chance(0.55) else self.rng.random()
        if pale:
            return colorsys.hsv_to_rgb(hue, 0.35 * self.rng.random() ** 2, self.between(0.6, 1))
        return colorsys.hsv_to_rgb(hue, 0.85 * self.rng.random() ** 2, self.between(0.08, 1))

    def material(self, *patterns: Pattern, pale: bool = False, soft: bool = False) -> Material:
        """A random surface with one of ``patterns``, or with any pattern if none is named."""
        return Material(
            colour=self.colour(pale),
            texture=pick_texture(self.rng, patterns),
            contrast=self.rng.random() ** (5 if pale else 1.6),
            tile_metres=self.log_between(0.3, 2.0),
            gloss=0.0 if soft else self.rng.random() ** 3,
            bevel_metres=self.between(0.04, 0.15) if soft else self.log_between(0.003, 0.02),
        )

    def glass(self, hollow: bool = False) -> Material:
        tint = colorsys.hsv_to_rgb(self.rng.random(), 0.5 * self.rng.random() ** 4, 1.0)
        return Material(tint, 0, self.rng.random(), 1.0, glass=True, hollow=hollow)
