"""The look of glass, faked from the picture behind it rather than traced."""

import cv2
import numpy as np

from depthsuite.scenes.raycast import Hit
from depthsuite.scenes.surfaces import dot, everywhere, surface_at, unit
from depthsuite.scenes.textures import TILE, fractal_noise
from depthsuite.scenes.world import Shot

# Each solid draws its own value from these ranges.
SOLID_REFRACTION = (0.1, 1.0)  # the greatest shift of the background, in the solid's least half sizes
HOLLOW_REFRACTION = (0.1, 0.4)
HEAD_ON_REFLECTANCE = (0.04, 0.2)
GLINT_THRESHOLD = (0.8, 2)  # standard deviations of the noise that glints are cut from
TRANSMITTANCE = (0.7, 1)
RIM_DARKNESS = (0.2, 1)

GRAZING_REFLECTANCE = 0.7  # added to the head-on reflectance at the outline
GLINT_TEXELS_PER_NORMAL = 50
GLINT_PIXELS_PER_TEXEL = 40  # so that a flat pane, whose normal is constant, varies too
GLINT_GAIN = 2  # relative to the brightness of the background
GLINT_FLOOR = 0.05  # added to that brightness, so that glints show against black


def draw_glass(
    colour: np.ndarray, shot: Shot, hit: Hit, rays: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> None:
    """Bend, tint and add reflections to what is already drawn behind one glass solid.

    Args:
        colour: Linear (H, W, 3) light, changed in place.
        rays: (3, H, W) directions in the world's frame, each one metre deep.
        depth: (H, W) metres to the opaque surfaces.
    """
    visible = hit.enter < depth[hit.window]
    if not visible.any():
        return
    solid = shot.solids[hit.solid]
    width = depth.shape[1]
    rows, columns = hit.window
    rays = rays[:, rows, columns]
    points = rays * np.where(visible, hit.enter, 1) + everywhere(shot.camera.position)
    normal = surface_at([solid], np.zeros(visible.shape, int), points).normal
    grazing = 1 - abs(dot(normal, unit(rays)))  # 0 head on, and 1 at the outline
    normal_right = dot(normal, everywhere(shot.camera.axes[:, 0]))
    normal_up = dot(normal, everywhere(shot.camera.axes[:, 1]))
    row, column = np.mgrid[hit.window].astype(np.float32)

    half_size_pixels = float(solid.half_size.min() * shot.camera.focal(width) / hit.enter.min())
    refraction = HOLLOW_REFRACTION if solid.material.hollow else SOLID_REFRACTION
    shift = half_size_pixels * rng.uniform(*refraction) * grazing
    behind = sample_picture(colour, column - shift * normal_right, row + shift * normal_up)

    # Any warped, mirrored part of the picture passes for a reflection.
    mirrored_column = width * (0.5 + 0.6 * normal_right) - column / 2
    mirrored_row = row * 0.7 - 150 * normal_up
    reflection = sample_picture(colour, mirrored_column, mirrored_row)
    reflectance = (rng.uniform(*HEAD_ON_REFLECTANCE) + GRAZING_REFLECTANCE * grazing**3)[..., None]

    glint_x = TILE // 2 + GLINT_TEXELS_PER_NORMAL * normal_right + column / GLINT_PIXELS_PER_TEXEL
    glint_y = TILE // 2 + GLINT_TEXELS_PER_NORMAL * normal_up + row / GLINT_PIXELS_PER_TEXEL
    noise = cv2.remap(fractal_noise(rng, slope=1.5), glint_x, glint_y, cv2.INTER_LINEAR)
    glints = (noise - rng.uniform(*GLINT_THRESHOLD)).clip(0, 1) ** 2
    frosting = 0.1 * solid.material.contrast**2

    tint = np.array(solid.material.colour, np.float32) * rng.uniform(*TRANSMITTANCE)
    rim_shade = 1 - rng.uniform(*RIM_DARKNESS) * grazing[..., None] ** 2
    shaded = (behind * tint * (1 - reflectance) + reflection * reflectance) * rim_shade
    shaded += ((glints + frosting) * GLINT_GAIN * float(behind.mean() + GLINT_FLOOR))[..., None]
    np.copyto(colour[hit.window], shaded, where=visible[..., None])


def sample_picture(colour: np.ndarray, column: np.ndarray, row: np.ndarray) -> np.ndarray:
    """``colour`` between its pixels, and mirrored beyond its borders."""
    return cv2.remap(colour, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
