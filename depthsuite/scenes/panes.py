"""The look of window glass: it bends nothing, and adds a mirror image to a tinted view."""

import cv2
import numpy as np

from depthsuite.scenes.raycast import Hit
from depthsuite.scenes.surfaces import unit
from depthsuite.scenes.textures import fractal_noise
from depthsuite.scenes.world import Shot

# Each picture draws its own value from these ranges; from the first two, evenly in the logarithm.
LIGHT_BEHIND = (0.4, 2.2)  # relative to the light in front: a lit shop, or a dark office
HEAD_ON_REFLECTION = (0.04, 0.6)  # the mirror image's mean brightness, relative to that of the view through
GREEN_TINT = (0, 0.14)
MOST_HAZE = 0.3  # from dust, relative to the brightness of the view through

GRAZING_GAIN = 3  # how much more is reflected along the pane than head on
FLOAT_GLASS_ABSORPTION = (1, 0.1, 0.4)  # of red, green and blue
LEAST_BRIGHTNESS = 0.02


def draw_panes(
    colour: np.ndarray,
    shot: Shot,
    glass: list[Hit],
    rays: np.ndarray,
    depth: np.ndarray,
    reflection: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw all panes of a glazed front at once, since they share a plane and so a mirror image.

    Args:
        colour: Linear (H, W, 3) light, changed in place.
        rays: (3, H, W) directions in the world's frame.
        depth: (H, W) metres to the opaque surfaces.
        reflection: The linear (H, W, 3) light that a mirror in the panes' place would show.
    """
    covered = np.zeros(depth.shape, bool)
    for hit in glass:
        if shot.solids[hit.solid].material.form == "pane":
            covered[hit.window] |= hit.enter < depth[hit.window]
    if not covered.any():
        return
    tint = 1 - rng.uniform(*GREEN_TINT) * np.array(FLOAT_GLASS_ABSORPTION) + rng.normal(0, 0.04, 3)
    through = colour * (tint * _log_uniform(LIGHT_BEHIND, rng)).astype(np.float32)
    brightness = _brightness(through[covered])

    grazing = 1 - abs(unit(rays)[2])
    strength = _log_uniform(HEAD_ON_REFLECTION, rng) * brightness / _brightness(reflection[covered])
    reflected = reflection * (strength * (1 + GRAZING_GAIN * grazing**3))[..., None]

    height, width = depth.shape
    smudges = np.exp(0.4 * cv2.resize(fractal_noise(rng, slope=2), (width, height)))
    haze = MOST_HAZE * rng.random() ** 3 * brightness * smudges
    np.copyto(colour, through + reflected + haze[..., None], where=covered[..., None])


def _brightness(light: np.ndarray) -> float:
    """The mean, in which a lamp counts for no more than white."""
    return float(np.minimum(light, 1).mean()) + LEAST_BRIGHTNESS


def _log_uniform(limits: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(limits))))
