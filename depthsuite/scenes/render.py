"""One seed in, one scene out."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from depthsuite.scenes.raycast import cast
from depthsuite.scenes.rooms import room, tabletop
from depthsuite.scenes.shading import photograph
from depthsuite.scenes.streets import street
from depthsuite.scenes.world import Shot, World

# Part of every cache key: raise it when a seed's pixels change.
RENDERER_VERSION = 1

SceneKind = Literal["room", "street", "tabletop", "glass_room", "glass_tabletop"]

# Each kind's layout, the share of its objects that are glass, and the least median depth.
_KINDS = {
    "room": (room, 0.0, 1.5),
    "street": (street, 0.0, 5.0),
    "tabletop": (tabletop, 0.0, 0.3),
    "glass_room": (room, 0.45, 1.5),
    "glass_tabletop": (tabletop, 0.6, 0.3),
}


@dataclass(frozen=True)
class Scene:
    """A rendered view.

    Attributes:
        image: uint8 (H, W, 3).
        layers: float32 (L, H, W) metres of every surface that a ray enters, nearest first, up to
            the first opaque one; 0 where there is none, as in the sky.
        object_ids: int16 (H, W) of the nearest surface; 0 in the sky.
        intrinsics: float32 (3, 3) in pixels.
    """

    image: np.ndarray
    layers: np.ndarray
    object_ids: np.ndarray
    intrinsics: np.ndarray

    def nearest_layers(self, count: int = 4) -> np.ndarray:
        """Exactly ``count`` layers, with 0 in those that the scene lacks."""
        return np.pad(self.layers[:count], ((0, max(count - len(self.layers), 0)), (0, 0), (0, 0)))


def render_scene(seed: int, kind: SceneKind = "room", size: tuple[int, int] = (294, 392)) -> Scene:
    """Render the scene of this seed and kind at ``size`` (height, width)."""
    rng = np.random.default_rng([seed, get_args(SceneKind).index(kind)])
    shot = _compose(kind, rng)
    depth, nearest, glass = cast(shot.solids, shot.camera, size)
    image = photograph(shot, depth, nearest, glass, rng)

    layers = [depth.copy()]
    for hit in glass:
        np.copyto(nearest[hit.window], hit.solid, where=hit.enter < layers[0][hit.window])
        far_wall = [np.where(np.isinf(hit.enter), np.inf, hit.leave)]
        for surface in [hit.enter] + far_wall * shot.solids[hit.solid].material.hollow:
            carried = np.where(surface < depth[hit.window], surface, np.inf)
            for layer in layers:
                held = layer[hit.window]
                held[:], carried = np.minimum(held, carried), np.maximum(held, carried)
            if np.isfinite(carried).any():
                layers.append(np.full(size, np.inf, np.float32))
                layers[-1][hit.window] = carried
    stack = np.nan_to_num(np.stack(layers), posinf=0)
    object_ids = np.array([solid.object_id for solid in shot.solids], np.int16)[nearest]
    focal, (height, width) = shot.camera.focal(size[1]), size
    intrinsics = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
    return Scene(image, stack, object_ids * (stack[0] > 0), np.array(intrinsics, np.float32))


def _compose(kind: SceneKind, rng: np.random.Generator) -> Shot:
    """Draw layouts until the view is not blocked, and shows glass if the kind has any."""
    layout, glass_share, least_median = _KINDS[kind]
    while True:
        shot = layout(World(rng, glass_share))
        depth, _, glass = cast(shot.solids, shot.camera, (18, 24))
        glass_pixels = sum((hit.enter < depth[hit.window]).sum() for hit in glass)
        open_view = np.median(depth) > least_median and depth.min() > least_median / 3
        enclosed = shot.outdoors or np.isfinite(depth).all()
        if open_view and enclosed and (not glass_share or glass_pixels > 0.08 * depth.size):
            return shot
