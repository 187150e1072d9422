"""From hits to a photograph: textures, light, shadows and the sky.

Maps of vectors are (3, H, W). Colours are (H, W, 3), and linear until ``develop``.
"""

import cv2
import numpy as np

from depthsuite.scenes.glass import draw_glass
from depthsuite.scenes.raycast import Hit, cast, pixel_slopes, ray_directions
from depthsuite.scenes.sensor import develop
from depthsuite.scenes.surfaces import Surface, dot, everywhere, per_pixel, surface_at, unit
from depthsuite.scenes.textures import fractal_noise, sample_textures
from depthsuite.scenes.world import Shot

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


def photograph(
    shot: Shot, depth: np.ndarray, nearest: np.ndarray, glass: list[Hit], rng: np.random.Generator
) -> np.ndarray:
    """Shade the result of ``cast`` into a uint8 (H, W, 3) picture."""
    across, up = pixel_slopes(shot.camera, depth.shape)
    rays = np.stack(ray_directions(shot.camera.axes, across, up))
    is_sky = np.isinf(depth)
    colour = _shade_opaque(shot, rays, np.where(is_sky, SKY_DEPTH, depth), nearest, rng)
    colour[is_sky] = _sky(rays, rng)[is_sky]
    far_to_near = sorted(glass, key=lambda hit: hit.enter.min(), reverse=True)
    for hit in far_to_near:
        draw_glass(colour, shot, hit, rays, depth, rng)
    return develop(colour, rng)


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
