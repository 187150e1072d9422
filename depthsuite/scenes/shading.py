"""From hits to a photograph: textures, light, shadows and the sky.

Maps of vectors are (3, H, W). Colours are (H, W, 3), and linear until ``develop``.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from depthsuite.scenes.glass import draw_glass
from depthsuite.scenes.panes import draw_panes
from depthsuite.scenes.raycast import Hit, cast, pixel_slopes, ray_directions
from depthsuite.scenes.sensor import develop
from depthsuite.scenes.surfaces import Surface, dot, everywhere, per_pixel, surface_at, unit
from depthsuite.scenes.textures import fractal_noise, sample_textures
from depthsuite.scenes.thin_glass import draw_thin_glass
from depthsuite.scenes.world import Shot, Solid, Viewpoint

SKY_DEPTH = np.float32(500)  # metres; stands in for infinity until the sky is painted over
SKY_BLUE = (0.25, 0.45, 0.95)
HAZE_GREY = 0.5
LEAST_FACING = 0.02  # the cosine below which a slanted texture is blurred no further
INDOOR_LIGHT_GAIN = 1.6  # makes up for a lamp's falling off with distance
SHININESS = 40  # Blinn-Phong's exponent
LEAST_HIGHLIGHT_COSINE = 0.5  # any lower gives no visible highlight, and its power would underflow

SHADOW_MAP = 160  # texels along a side
SHADOW_OFFSET = 0.04  # metres along the normal, so that a surface does not shadow itself
NO_BLOCKER = 1e4  # metres; finite, so that it can be interpolated
LEAST_LIGHT_DEPTH = 1e-3  # metres; keeps the projection of points behind the light finite
SHADOW_COORDINATES = (-9, 999)  # limits that lie outside the shadow map on both sides
PENUMBRA_TEXELS = 3  # a shadow starts this far behind its blocker, and is full at twice as far

OCCLUSION_WINDOW = (21, 21)  # pixels
OCCLUSION_SMOOTHING = (5, 5)
OCCLUSION_GAIN = 40
OCCLUSION_FADE = 25

REFLECTION_SHRINK = 3  # a mirror image is rendered this many times smaller, as it is faint and soft
FLOOR_LEVEL = 0.005  # metres; points below it lie on the floor
FLOOR_BLUR_PIXELS = (0.7, 6)


def photograph(
    shot: Shot, depth: np.ndarray, nearest: np.ndarray, glass: list[Hit], rng: np.random.Generator
) -> np.ndarray:
    """Shade the result of ``cast`` into a uint8 (H, W, 3) picture."""
    rays = world_rays(shot.camera, depth.shape)
    colour = shade(shot, rays, depth, nearest, rng)
    if shot.floor_polish > 0:
        _polish_floor(colour, shot, rays, depth, rng)
    draw_glassware(colour, shot, glass, rays, depth, rng)
    if shot.before_panes:
        reflection = _mirror_image(shot, shot.before_panes, axis=2, size=depth.shape, rng=rng)
        draw_panes(colour, shot, glass, rays, depth, reflection, rng)
    return develop(colour, rng)


def world_rays(camera: Viewpoint, size: tuple[int, int]) -> np.ndarray:
    """(3, H, W) directions in the world's frame, each one metre deep."""
    across, up = pixel_slopes(camera, size)
    return np.stack(ray_directions(camera.axes, across, up))


def shade(shot: Shot, rays: np.ndarray, depth: np.ndarray, nearest: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The linear (H, W, 3) light of the opaque solids and the sky."""
    is_sky = np.isinf(depth)
    colour = _shade_opaque(shot, rays, np.where(is_sky, SKY_DEPTH, depth), nearest, rng)
    colour[is_sky] = _sky(rays, rng)[is_sky]
    return colour


def draw_glassware(
    colour: np.ndarray, shot: Shot, glass: list[Hit], rays: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw all glass but the panes of a glazed front into ``colour``."""
    far_to_near = sorted(glass, key=lambda hit: hit.enter.min(), reverse=True)
    for hit in far_to_near:
        form = shot.solids[hit.solid].material.form
        if form == "moulded":
            draw_glass(colour, shot, hit, rays, depth, rng)
        elif form == "thin":
            draw_thin_glass(colour, shot, hit, rays, depth, rng)


def _mirror_image(
    shot: Shot, solids: Sequence[Solid], axis: int, size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """The linear (H, W, 3) light of ``solids`` in a mirror through the origin, at right angles to ``axis``."""
    flip = np.ones(3)
    flip[axis] = -1
    camera = replace(shot.camera, position=shot.camera.position * flip, axes=shot.camera.axes * flip[:, None])
    mirrored = replace(shot, solids=list(solids), camera=camera)
    height, width = size
    small = max(height // REFLECTION_SHRINK, 1), max(width // REFLECTION_SHRINK, 1)
    depth, nearest, _ = cast(mirrored.solids, camera, small)
    return cv2.resize(shade(mirrored, world_rays(camera, small), depth, nearest, rng), (width, height))


def _polish_floor(
    colour: np.ndarray, shot: Shot, rays: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> None:
    """Add reflections to the floor, so that a reflection alone does not give glass away."""
    _, y, z = rays * np.minimum(depth, SKY_DEPTH) + everywhere(shot.camera.position)
    is_floor = (y < FLOOR_LEVEL) & (z < 0)
    if not is_floor.any():
        return
    above_floor = [solid for solid in shot.solids if solid.centre[1] > 0]
    reflection = _mirror_image(shot, above_floor, axis=1, size=depth.shape, rng=rng)
    blurred = cv2.GaussianBlur(reflection, (0, 0), rng.uniform(*FLOOR_BLUR_PIXELS))
    colour += blurred * (is_floor * np.float32(shot.floor_polish))[..., None]


def _shade_opaque(
    shot: Shot, rays: np.ndarray, depth: np.ndarray, nearest: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The opaque solids under a key light, which casts shadows, and a fill light, which does not."""
    points = rays * depth + everywhere(shot.camera.position)
    surface = surface_at(shot.solids, nearest, points)
    to_camera = -unit(rays)
    albedo = _albedo(shot, surface, to_camera, depth, nearest)
    gloss = per_pixel([solid.material.gloss for solid in shot.solids], nearest)
    glow = per_pixel([solid.material.glow for solid in shot.solids], nearest)

    to_light, key_strength = _key_light(shot, points, surface.normal, rng)
    key = np.maximum(dot(surface.normal, to_light), 0) * key_strength
    halfway = unit(to_light + to_camera)
    highlight = np.maximum(dot(surface.normal, halfway), LEAST_HIGHLIGHT_COSINE) ** SHININESS * gloss * key_strength
    fill = _fill_light(surface.normal, depth, rng)
    key_tint, fill_tint = rng.normal(1, 0.06, (2, 3)).astype(np.float32)
    light = key[..., None] * key_tint + fill[..., None] * fill_tint + glow[..., None]

    # Materials give colours as they are displayed; their square is about linear.
    colour = albedo * albedo * light + highlight[..., None]
    if shot.outdoors:
        visibility_metres = rng.uniform(250, 3000)
        haze = 1 - np.exp(-depth / visibility_metres)
        colour += (HAZE_GREY - colour) * haze[..., None]
    return colour


def _albedo(shot: Shot, surface: Surface, to_camera: np.ndarray, depth: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Each pixel's textured colour, before any light."""
    materials = [solid.material for solid in shot.solids]
    texture = per_pixel([material.texture for material in materials], nearest).astype(int)
    contrast = per_pixel([material.contrast for material in materials], nearest)
    tile_metres = per_pixel([material.tile_metres for material in materials], nearest)
    facing = np.maximum(dot(surface.normal, to_camera), LEAST_FACING)
    footprint = depth / (shot.camera.focal(depth.shape[1]) * np.sqrt(facing) * tile_metres)
    gain = sample_textures(texture, surface.u / tile_metres, surface.v / tile_metres, footprint)
    albedo = np.array([material.colour for material in materials], np.float32)[nearest]
    albedo *= 1 + contrast[..., None] * (gain - 1)
    return albedo


def _key_light(
    shot: Shot, points: np.ndarray, normal: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The unit direction from each point to the key light, and the (H, W) strength that arrives."""
    to_light = everywhere(shot.key_light.position) - points
    distance = np.sqrt(dot(to_light, to_light))
    to_light /= distance
    lit = _lit_share(shot, points + SHADOW_OFFSET * normal, rng)
    brightness = rng.uniform(0.2, 1.1)
    strength = lit * brightness
    if not shot.outdoors:
        half_strength_metres = rng.uniform(2, 7)
        strength *= INDOOR_LIGHT_GAIN / (1 + np.square(distance / half_strength_metres))
    return to_light, strength


def _lit_share(shot: Shot, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(H, W), from 0 in the key light's shadow to 1 outside it."""
    light = shot.key_light
    shadow_map, _, _ = cast(shot.solids, light, (SHADOW_MAP, SHADOW_MAP))
    offset = points - everywhere(light.position)
    x, y, z = (dot(everywhere(axis), offset) for axis in light.axes.T)
    texels_per_metre = light.focal(SHADOW_MAP) / np.maximum(z, LEAST_LIGHT_DEPTH)
    middle = (SHADOW_MAP - 1) / 2
    column = (middle + x * texels_per_metre).clip(*SHADOW_COORDINATES)
    row = (middle - y * texels_per_metre).clip(*SHADOW_COORDINATES)
    blocker = cv2.remap(shadow_map.clip(max=NO_BLOCKER), column, row, cv2.INTER_LINEAR, borderValue=NO_BLOCKER)
    texels_behind = (z - blocker) * texels_per_metre
    lit = (2 - texels_behind / PENUMBRA_TEXELS).clip(0, 1)
    softness_pixels = rng.uniform(1, 2.5 if shot.outdoors else 6)
    return cv2.GaussianBlur(lit, (0, 0), softness_pixels)


def _fill_light(normal: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(H, W) ambient light: stronger from one side, mostly above; patchy; and weaker in corners."""
    direction = everywhere(rng.normal((0, 0.4, 0), 0.6))
    fill = 0.5 + 0.2 * dot(normal, direction).clip(-1.5, 2)
    patchiness = rng.uniform(0, 0.2)
    fill *= np.exp(patchiness * _clouds(depth.shape, slope=2.5, rng=rng))
    occlusion_strength = rng.uniform(0, 0.9)
    fill *= np.exp(-occlusion_strength * _ambient_occlusion(depth))
    return fill


def _ambient_occlusion(depth: np.ndarray) -> np.ndarray:
    """(H, W), above 0 where a pixel lies a little behind its surroundings.

    It fades at large steps, or a halo would give depth edges away.
    """
    recess = cv2.blur(1 / depth, OCCLUSION_WINDOW) * depth - 1
    occlusion = np.maximum(recess, 0) * OCCLUSION_GAIN * np.exp(-abs(recess) * OCCLUSION_FADE)
    return cv2.blur(occlusion, OCCLUSION_SMOOTHING)


def _sky(rays: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blue with white clouds, and whiter towards the horizon."""
    elevation = rays[1]
    clouds = _clouds(elevation.shape, slope=1.8, rng=rng) * 0.3
    overcast = rng.uniform(0, 1.2)
    whiteness = (clouds + overcast - elevation).clip(0, 1)
    blue = np.array(SKY_BLUE, np.float32)
    brightness = rng.uniform(0.6, 1.8)
    return (blue + (1 - blue) * whiteness[..., None]) * brightness


def _clouds(size: tuple[int, ...], slope: float, rng: np.random.Generator) -> np.ndarray:
    height, width = size
    return cv2.resize(fractal_noise(rng, slope), (width, height))
