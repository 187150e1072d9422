"""What a scene is made of. World axes are x right, y up and z forward, in metres."""

import colorsys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, TypeVar

import numpy as np

from depthsuite.scenes.textures import TextureKind, pick_texture

Vector = Sequence[float] | np.ndarray
Colour = tuple[float, float, float]  # red, green and blue, from 0 to 1
GlassForm = Literal["moulded", "thin", "pane"]
Option = TypeVar("Option")

LEAST_SIDE = 1e-3  # metres; a solid with a side of 0 could not be scaled to its own frame
WARM_HUES = (0.03, 0.14)  # orange to yellow
WARM_SHARE = 0.55


class Shape(IntEnum):
    """Convex solids that span -1..1 on each axis. A tube stands along y."""

    BOX = 0
    BALL = 1
    TUBE = 2


@dataclass(frozen=True)
class Material:
    """A solid's surface.

    Attributes:
        texture: An index into the atlas, from ``pick_texture``.
        contrast: How strongly the texture shows, from 0 to 1.
        tile_metres: The distance after which the texture repeats.
        gloss: The strength of highlights, from 0 to 1.
        glow: Light that the surface gives off.
        bevel_metres: The width over which edges are shaded as if rounded. Depth ignores it.
        holes: The share of the surface that is cut away, for foliage.
        hollow: A glass vessel, which a ray enters twice: at its near wall and its far wall.
        form: How glass is drawn: as a block that bends light, a thin-walled vessel, or a pane of a glazed front.
    """

    colour: Colour
    texture: int
    contrast: float
    tile_metres: float
    gloss: float = 0.0
    glow: float = 0.0
    bevel_metres: float = 0.005
    holes: float = 0.0
    glass: bool = False
    hollow: bool = False
    form: GlassForm = "moulded"


@dataclass(frozen=True)
class Solid:
    shape: Shape
    centre: np.ndarray
    half_size: np.ndarray
    axes: np.ndarray  # (3, 3), local to world
    material: Material
    object_id: int


@dataclass(frozen=True)
class Viewpoint:
    """The pose and field of view of a pinhole camera, or of a light."""

    position: np.ndarray
    axes: np.ndarray  # (3, 3), camera to world; the camera's y points up
    field_of_view: float  # horizontal, in radians

    def focal(self, width: int) -> float:
        """The focal length in pixels, for a picture ``width`` pixels wide."""
        return float(width / 2 / np.tan(self.field_of_view / 2))


@dataclass(frozen=True)
class Shot:
    """A world ready to render. The key light is a viewpoint because it draws the shadow map.

    Attributes:
        before_panes: The solids that the panes reflect. Every pane lies in the plane z = 0.
        floor_polish: The share of light that the floor reflects on the near side of that plane.
    """

    solids: list[Solid]
    camera: Viewpoint
    key_light: Viewpoint
    outdoors: bool = False
    before_panes: Sequence[Solid] = ()
    floor_polish: float = 0.0


def rotation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """A (3, 3) rotation from radians. Positive yaw turns z to the right, positive pitch down."""
    cos_yaw, cos_pitch, cos_roll = np.cos([yaw, pitch, roll])
    sin_yaw, sin_pitch, sin_roll = np.sin([yaw, pitch, roll])
    about_y = np.array([[cos_yaw, 0, sin_yaw], [0, 1, 0], [-sin_yaw, 0, cos_yaw]])
    about_x = np.array([[1, 0, 0], [0, cos_pitch, -sin_pitch], [0, sin_pitch, cos_pitch]])
    about_z = np.array([[cos_roll, -sin_roll, 0], [sin_roll, cos_roll, 0], [0, 0, 1]])
    return about_y @ about_x @ about_z


def look_at(position: Vector, target: Vector, degrees: float, roll: float = 0.0) -> Viewpoint:
    """A view from ``position`` towards ``target``, ``degrees`` wide. ``roll`` is in radians."""
    x, y, z = np.subtract(target, position)
    axes = rotation(yaw=np.arctan2(x, z), pitch=np.arctan2(-y, np.hypot(x, z)), roll=roll)
    return Viewpoint(np.asarray(position, float), axes, np.radians(degrees))


class World:
    """Collects solids, each placed in the frame of the object being built.

    Every random choice comes from ``rng``, so reordering two draws changes every scene.
    """

    def __init__(self, rng: np.random.Generator, glass_share: float = 0.0) -> None:
        self.rng = rng
        self.glass_share = glass_share
        self.solids: list[Solid] = []
        self._origin = np.zeros(3)
        self._axes = np.eye(3)
        self._object_id = 0
        self._objects = 0

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_between(self, low: float, high: float) -> float:
        """A draw whose logarithm is uniform."""
        return low * (high / low) ** self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, low: int, high: int) -> int:
        """A whole number from ``low`` to ``high``, both included."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, *options: Option) -> Option:
        return options[self.rng.integers(len(options))]

    def pick_weighted(self, weights: Mapping[Option, int]) -> Option:
        """One of the keys, with a chance in proportion to its weight."""
        return self.pick(*Counter(weights).elements())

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
        half = np.maximum(np.abs(size), LEAST_SIDE) / 2
        axes = self._axes @ rotation(0, pitch, roll) if pitch or roll else self._axes
        centre = self._origin + self._axes @ base + axes[:, 1] * half[1]
        self.solids.append(Solid(shape, centre, half, axes, material, self._object_id))

    def box(self, base: Vector, size: Vector, material: Material) -> None:
        """Add an upright box. ``base`` is (x, y, z) and ``size`` is (width, height, length)."""
        self.add(Shape.BOX, base, size, material)

    def colour(self, pale: bool = False) -> Colour:
        """Mostly the muted, warm colours of built places."""
        hue = self.between(*WARM_HUES) if self.chance(WARM_SHARE) else self.rng.random()
        most_saturation = 0.35 if pale else 0.85
        least_brightness = 0.6 if pale else 0.08
        saturation = most_saturation * self.rng.random() ** 2
        brightness = self.between(least_brightness, 1)
        return colorsys.hsv_to_rgb(hue, saturation, brightness)

    def material(self, *kinds: TextureKind, pale: bool = False, soft: bool = False) -> Material:
        """A random surface with a texture of one of ``kinds``, or of any kind if none is named."""
        # The higher the power of a uniform draw, the more often it is near 0.
        return Material(
            colour=self.colour(pale),
            texture=pick_texture(self.rng, kinds),
            contrast=self.rng.random() ** (5 if pale else 1.6),
            tile_metres=self.log_between(0.3, 2.0),
            gloss=0.0 if soft else self.rng.random() ** 3,
            bevel_metres=self.between(0.04, 0.15) if soft else self.log_between(0.003, 0.02),
        )

    def glass(self, hollow: bool = False, form: GlassForm = "moulded") -> Material:
        hue = self.rng.random()
        saturation = 0.5 * self.rng.random() ** 4  # nearly clear, most of the time
        tint = colorsys.hsv_to_rgb(hue, saturation, 1.0)
        return Material(
            tint, texture=0, contrast=self.rng.random(), tile_metres=1.0, glass=True, hollow=hollow, form=form
        )
