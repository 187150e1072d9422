"""Rendered glass drawn over real photos, so that a model can't learn that whatever is real is opaque."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np

from depthsuite.scenes.fronts import bare_front, lone_panes
from depthsuite.scenes.panes import draw_panes
from depthsuite.scenes.raycast import Hit, cast
from depthsuite.scenes.render import Recipe, compose, stack_layers
from depthsuite.scenes.rooms import ENDLESS
from depthsuite.scenes.sensor import develop
from depthsuite.scenes.shading import draw_glassware, shade, world_rays
from depthsuite.scenes.vessels import scatter_vessels
from depthsuite.scenes.world import Shot, World, look_at

# The photo as it is; behind a glazed wall; behind panes that cover a part of it; behind vessels and their twins;
# and without glass, in another camera's colours.
# A kind's position seeds its pictures, so a new one goes at the end.
OverlayKind = Literal["photo", "photo_front", "photo_panes", "photo_vessels", "photo_regraded"]

DISPLAY_GAMMA = 2.0  # the inverse of what ``develop`` applies, about
BLUR_PIXELS = (0.3, 0.6)  # less than for a rendering, as a photo has been through a lens already
EPSILON = 1e-6  # keeps a divisor above 0
LEAST_CROP = 0.65  # of the photo's sides
TEXTURE_CROP = (0.3, 0.6)
CLADDING_SHADE = (0.4, 1.3)
REAL_SURROUND_SHARE = 0.5  # of the glazed walls, those that take their look from a photo
LAMP_GAIN = 8  # restores some of the light that a photo's white has lost
CLEARANCE = (1.05, 1.6)  # the photo's depth over the overlay's, where the two are closest
CLOSEST_PERCENTILE = 3
LEAST_CLEARANCE = 1.02

# Each regraded photo draws its own value from these ranges.
REGRADED_CROP = (0.4, 1.2)  # of the photo's sides; above 1 it is whole
SATURATION = (0.3, 1.0)
CONTRAST = (0.55, 1.0)  # the exponent of linear light
MOST_FLARE = 0.3  # an even veil, relative to the mean light
BORDERED_SHARE = 0.45
BORDER = (0, 0.025)  # of the width


class Backdrop(NamedTuple):
    """A uint8 (H, W, 3) photo, and its positive (H, W) depth in any unit."""

    image: np.ndarray
    depth: np.ndarray


def _floating_vessels(world: World) -> Shot:
    scatter_vessels(world, level=0, spread=0.2)
    eye = 0, world.between(0.15, 0.7), -world.between(0.4, 0.9)
    camera = look_at(eye, (0, 0.1, 0), degrees=world.between(45, 65))
    light = look_at((world.between(-1, 1), 2, world.between(-1.5, 0.5)), (0, 0, 0), degrees=60)
    return Shot(world.solids, camera, light, outdoors=True)


_RECIPES: dict[OverlayKind, Recipe] = {
    "photo_front": Recipe(bare_front, least_median_depth=0.9, glass_share=1, least_glass_cover=0.25),
    "photo_panes": Recipe(lone_panes, least_median_depth=0.9, glass_share=1, least_glass_cover=0.15),
    "photo_vessels": Recipe(_floating_vessels, least_median_depth=0.3, glass_share=0.6, least_glass_cover=0.025),
}


def draw_overlay(
    seed: int, kind: OverlayKind, size: tuple[int, int], backdrop: Backdrop, others: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Draw over a random crop of ``backdrop``, at ``size`` (height, width).

    Args:
        others: Two more uint8 photos: one to reflect in panes, and one to clad the wall around them.

    Returns:
        The uint8 (H, W, 3) picture, and its (L, H, W) layers as in ``Scene``, in no fixed unit.
    """
    rng = np.random.default_rng([seed, get_args(OverlayKind).index(kind)])
    if kind == "photo_regraded":
        photo, photo_depth = _crop(backdrop, size, min(rng.uniform(*REGRADED_CROP), 1), rng)
        regraded = develop(_regrade(_linear(photo), rng), rng, BLUR_PIXELS)
        if rng.random() < BORDERED_SHARE:
            _draw_border(regraded, rng)
        return regraded, photo_depth[None]
    photo, photo_depth = _crop(backdrop, size, rng.uniform(LEAST_CROP, 1), rng)
    colour = _linear(photo)
    if kind == "photo":
        return develop(colour, rng, BLUR_PIXELS), photo_depth[None]

    shot = compose(_RECIPES[kind], rng)
    depth, nearest, glass = cast(shot.solids, shot.camera, size)
    rays = world_rays(shot.camera, size)
    is_drawn = np.isfinite(depth)
    drawn = shade(shot, rays, depth, nearest, rng)
    reflected_photo, cladding_photo = others
    if kind == "photo_front" and rng.random() < REAL_SURROUND_SHARE:
        (cladding,) = _crop([cladding_photo], size, rng.uniform(*TEXTURE_CROP), rng)
        is_wall_or_floor = np.array([solid.half_size.max() >= ENDLESS / 2 for solid in shot.solids])
        shades = rng.uniform(*CLADDING_SHADE, len(shot.solids)).astype(np.float32)  # so that corners still show
        np.copyto(drawn, _linear(cladding) * shades[nearest, None], where=is_wall_or_floor[nearest, None])
    np.copyto(colour, drawn, where=is_drawn[..., None])
    depth = np.where(is_drawn, depth, _behind(photo_depth, glass, depth, rng))

    draw_glassware(colour, shot, glass, rays, depth, rng)
    (reflected_photo,) = _crop([reflected_photo], size, rng.uniform(LEAST_CROP, 1), rng)
    reflection = _linear(reflected_photo)
    reflection *= 1 + LAMP_GAIN * reflection.min(2, keepdims=True) ** 8
    draw_panes(colour, shot, glass, rays, depth, reflection, rng)
    layers, _ = stack_layers(shot.solids, depth, nearest, glass)
    return develop(colour, rng, BLUR_PIXELS), layers


def _behind(photo_depth: np.ndarray, glass: list[Hit], drawn_depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The photo's (H, W) depth, scaled to lie behind the glass. What would still poke through is pushed back."""
    farthest_glass = np.zeros_like(photo_depth)
    for hit in glass:
        leave = np.where(hit.enter < drawn_depth[hit.window], hit.leave, 0)
        np.maximum(farthest_glass[hit.window], leave, out=farthest_glass[hit.window])
    covered = farthest_glass > 0
    if not covered.any():
        return photo_depth
    closest = np.percentile(photo_depth[covered] / farthest_glass[covered], CLOSEST_PERCENTILE)
    scale = float(rng.uniform(*CLEARANCE) / closest)
    return np.maximum(photo_depth * scale, farthest_glass * LEAST_CLEARANCE)


def _crop(
    maps: Sequence[np.ndarray], size: tuple[int, int], share: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """One random window of all ``maps``, ``share`` of their sides, at ``size`` and mirrored half of the time."""
    height, width = maps[0].shape[:2]
    rows = max(round(height * share), 1)
    columns = max(round(width * share), 1)
    top = rng.integers(height - rows + 1)
    left = rng.integers(width - columns + 1)
    step = rng.choice([-1, 1])
    windows = [values[top : top + rows, left : left + columns][:, ::step] for values in maps]
    return [cv2.resize(np.ascontiguousarray(window), size[::-1]) for window in windows]


def _regrade(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Linear (H, W, 3) light, made neutral, paler and flatter. A pane does that too, but only within its frame."""
    balanced = colour * (colour.mean() / (colour.mean((0, 1)) + EPSILON))
    grey = balanced.mean(2, keepdims=True)
    pale = grey + rng.uniform(*SATURATION) * (balanced - grey)
    flat = pale ** rng.uniform(*CONTRAST)
    return flat + MOST_FLARE * rng.random() ** 2 * flat.mean()


def _draw_border(image: np.ndarray, rng: np.random.Generator) -> None:
    """The black or white margin that rectification leaves, which would otherwise pass for a window's frame."""
    height, width = image.shape[:2]
    top, bottom, left, right = (rng.uniform(*BORDER, 4) * width).round().astype(int)
    is_margin = np.ones((height, width), bool)
    is_margin[top : height - bottom, left : width - right] = False
    image[is_margin] = rng.choice([0, 255])


def _linear(photo: np.ndarray) -> np.ndarray:
    return (photo / np.float32(255)) ** DISPLAY_GAMMA
