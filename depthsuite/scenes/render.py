"""One seed in, one scene out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from depthsuite.scenes.fronts import glazed_front
from depthsuite.scenes.halls import hall, storeroom
from depthsuite.scenes.raycast import Hit, Window, cast
from depthsuite.scenes.rooms import room, tabletop
from depthsuite.scenes.shading import photograph
from depthsuite.scenes.streets import avenue, street
from depthsuite.scenes.vessels import vessel_table
from depthsuite.scenes.world import Shot, Solid, Viewpoint, World

# Part of every cache key: raise it when a seed's pixels change.
RENDERER_VERSION = 1

# A kind's position seeds its scenes, so a new one goes at the end.
SceneKind = Literal[
    "room",
    "street",
    "tabletop",
    "glass_room",
    "glass_tabletop",
    "hall",
    "storeroom",
    "avenue",
    "glass_front",
    "glass_vessels",
]

# A layout is judged on a small picture, and drawn again if it fails.
PREVIEW_SIZE = (18, 24)


@dataclass(frozen=True)
class Recipe:
    layout: Callable[[World], Shot]
    least_median_depth: float  # metres; nothing at all may be nearer than a third of it
    glass_share: float = 0.0  # of the objects that can be glass
    least_glass_cover: float = 0.08  # the share of the view that is glass, if there is any


_RECIPES: dict[SceneKind, Recipe] = {
    "room": Recipe(room, least_median_depth=1.5),
    "street": Recipe(street, least_median_depth=5.0),
    "tabletop": Recipe(tabletop, least_median_depth=0.3),
    "glass_room": Recipe(room, least_median_depth=1.5, glass_share=0.45),
    "glass_tabletop": Recipe(tabletop, least_median_depth=0.3, glass_share=0.6),
    "hall": Recipe(hall, least_median_depth=2.2),
    "storeroom": Recipe(storeroom, least_median_depth=1.5),
    "avenue": Recipe(avenue, least_median_depth=8.0),
    "glass_front": Recipe(glazed_front, least_median_depth=0.9, glass_share=0.05, least_glass_cover=0.25),
    "glass_vessels": Recipe(vessel_table, least_median_depth=0.3, glass_share=0.55, least_glass_cover=0.025),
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
        return nearest_layers(self.layers, count)


def nearest_layers(layers: np.ndarray, count: int) -> np.ndarray:
    """The first ``count`` of (L, H, W) layers, with 0 in any that are lacking."""
    missing = max(count - len(layers), 0)
    return np.pad(layers[:count], ((0, missing), (0, 0), (0, 0)))


def render_scene(seed: int, kind: SceneKind = "room", size: tuple[int, int] = (294, 392)) -> Scene:
    """Render the scene of this seed and kind at ``size`` (height, width)."""
    rng = np.random.default_rng([seed, get_args(SceneKind).index(kind)])
    shot = compose(_RECIPES[kind], rng)
    depth, nearest, glass = cast(shot.solids, shot.camera, size)
    image = photograph(shot, depth, nearest, glass, rng)
    layers, first_solid = stack_layers(shot.solids, depth, nearest, glass)
    object_ids = np.array([solid.object_id for solid in shot.solids], np.int16)[first_solid]
    object_ids[layers[0] == 0] = 0
    return Scene(image, layers, object_ids, _intrinsics(shot.camera, size))


def compose(recipe: Recipe, rng: np.random.Generator) -> Shot:
    """Draw layouts until the view is not blocked, and shows glass if the recipe has any."""
    while True:
        shot = recipe.layout(World(rng, recipe.glass_share))
        depth, _, glass = cast(shot.solids, shot.camera, PREVIEW_SIZE)
        open_view = np.median(depth) > recipe.least_median_depth and depth.min() > recipe.least_median_depth / 3
        sky_only_outdoors = shot.outdoors or np.isfinite(depth).all()
        glass_pixels = sum((hit.enter < depth[hit.window]).sum() for hit in glass)
        enough_glass = recipe.glass_share == 0 or glass_pixels > recipe.least_glass_cover * depth.size
        if open_view and sky_only_outdoors and enough_glass:
            return shot


def stack_layers(
    solids: list[Solid], opaque_depth: np.ndarray, opaque_solid: np.ndarray, glass: list[Hit]
) -> tuple[np.ndarray, np.ndarray]:
    """From the result of ``cast``, the (L, H, W) ``Scene.layers`` and the (H, W) index of the nearest solid."""
    layers = [opaque_depth.copy()]
    first_solid = opaque_solid.copy()
    for hit in glass:
        np.copyto(first_solid[hit.window], hit.solid, where=hit.enter < layers[0][hit.window])
        surfaces = [hit.enter]
        if solids[hit.solid].material.hollow:
            far_wall = np.where(np.isinf(hit.enter), np.inf, hit.leave)
            surfaces.append(far_wall)
        for surface in surfaces:
            visible = np.where(surface < opaque_depth[hit.window], surface, np.inf)
            _insert(layers, visible, hit.window)
    return np.nan_to_num(np.stack(layers), posinf=0), first_solid


def _insert(layers: list[np.ndarray], surface: np.ndarray, window: Window) -> None:
    """Insert a surface into ``layers``, which stay sorted at each pixel. Both are inf where there is none."""
    for layer in layers:
        farther = np.maximum(layer[window], surface)
        layer[window] = np.minimum(layer[window], surface)
        surface = farther
    if np.isfinite(surface).any():
        last = np.full(layers[0].shape, np.inf, np.float32)
        last[window] = surface
        layers.append(last)


def _intrinsics(camera: Viewpoint, size: tuple[int, int]) -> np.ndarray:
    height, width = size
    focal = camera.focal(width)
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]], np.float32)
