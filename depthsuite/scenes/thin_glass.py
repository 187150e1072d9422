"""The look of a thin-walled vessel: it hardly bends light, and shows by its rims, ribs and glints."""

import cv2
import numpy as np

from depthsuite.scenes.glass import sample_picture
from depthsuite.scenes.raycast import Hit
from depthsuite.scenes.surfaces import dot, everywhere, surface_at, unit
from depthsuite.scenes.textures import TILE, fractal_noise
from depthsuite.scenes.world import Shot

# Each solid draws its own value from these ranges.
REFRACTION = (0.0, 0.35)  # the greatest shift of the background, in the solid's least half sizes
VEIL = (0.01, 0.09)  # the share of the room's light that one wall reflects head on
RIM_OPACITY = (0.15, 0.7)
GLINT_THRESHOLD = (0.9, 2.2)  # standard deviations of the noise that glints are cut from
RIBS = (3, 12)  # along the solid's height
RIB_SLOPE = (0.1, 0.5)

RIBBED_SHARE = 0.4
CREASE_GAIN = 1.2  # from the normal's change between pixels to the strength of a rim
TEXELS_PER_NORMAL = 25
TEXELS_PER_HEIGHT = 8  # so that a glint breaks up along a straight wall
GLINT_GAIN = 3  # relative to the room's light
LEAST_ROOM_LIGHT = 0.05


def draw_thin_glass(
    colour: np.ndarray, shot: Shot, hit: Hit, rays: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw one vessel's far wall and then its near wall. The arguments are those of ``draw_glass``."""
    visible = hit.enter < depth[hit.window]
    if not visible.any():
        return
    solid = shot.solids[hit.solid]
    rows, columns = hit.window
    rays = rays[:, rows, columns]
    row, column = np.mgrid[hit.window].astype(np.float32)
    room_light = float(np.minimum(colour[::8, ::8], 1).mean()) * 1.5 + LEAST_ROOM_LIGHT
    half_size_pixels = float(solid.half_size.min() * shot.camera.focal(depth.shape[1]) / hit.enter.min())
    refraction = half_size_pixels * rng.uniform(*REFRACTION)
    veil = rng.uniform(*VEIL)
    rim_opacity = rng.uniform(*RIM_OPACITY)
    glint_threshold = rng.uniform(*GLINT_THRESHOLD)
    ribs = rng.uniform(*RIBS)
    rib_slope = rng.uniform(*RIB_SLOPE) if rng.random() < RIBBED_SHARE else 0.0
    surroundings = fractal_noise(rng, slope=1.3)
    tint = np.sqrt(np.array(solid.material.colour, np.float32)) * 0.97  # of one wall

    for wall_depth in (hit.leave, hit.enter):
        seen = visible & (wall_depth < depth[hit.window])
        points = rays * np.where(seen, wall_depth, 1) + everywhere(shot.camera.position)
        upright = everywhere(solid.axes[:, 1])
        height = dot(points - everywhere(solid.centre), upright) / float(solid.half_size[1])  # from -1 to 1
        normal = surface_at([solid], np.zeros(seen.shape, int), points).normal
        normal = unit(normal + upright * (rib_slope * np.sin(np.pi * ribs * height))) * seen
        right = dot(normal, everywhere(shot.camera.axes[:, 0]))
        up = dot(normal, everywhere(shot.camera.axes[:, 1]))
        grazing = 1 - abs(dot(normal, unit(rays)))

        shift = refraction * grazing**2
        behind = sample_picture(colour, column - shift * right, row + shift * up) * tint
        texel_x = TILE // 2 + TEXELS_PER_NORMAL * right
        texel_y = TILE // 2 + TEXELS_PER_NORMAL * up + TEXELS_PER_HEIGHT * height
        mirrored = sample_picture(surroundings, texel_x, texel_y)
        opacity = (veil + rim_opacity * np.maximum(grazing**4, _creases(normal)))[..., None]
        reflected = room_light * np.exp(0.8 * mirrored)
        glints = GLINT_GAIN * room_light * (mirrored - glint_threshold).clip(0, 1) ** 2
        shaded = behind * (1 - opacity) + reflected[..., None] * opacity + glints[..., None]
        np.copyto(colour[hit.window], shaded, where=seen[..., None])


def _creases(normal: np.ndarray) -> np.ndarray:
    """(H, W), near 1 where the (3, H, W) normal turns sharply: there a ray passes through much glass."""
    turn = sum(abs(cv2.Laplacian(plane, cv2.CV_32F)) for plane in normal)
    return np.minimum(CREASE_GAIN * np.asarray(turn) / len(normal), 1)
