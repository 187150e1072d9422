"""From hits to a photograph: surfaces, light, glass and the camera's flaws."""

import cv2
import numpy as np

from depthsuite.scenes.raycast import Hit, cast, pixel_slopes
from depthsuite.scenes.textures import fractal_noise, sample_textures
from depthsuite.scenes.world import Shape, Shot, Solid

SHADOW_MAP = 160


def photograph(
    shot: Shot, depth: np.ndarray, nearest: np.ndarray, glass: list[Hit], rng: np.random.Generator
) -> np.ndarray:
    """Shade the result of ``cast`` into a uint8 (H, W, 3) picture."""
    across, up = pixel_slopes(shot.camera, depth.shape)
    rays = np.stack([a * across + (b * up + c) for a, b, c in shot.camera.axes.tolist()])
    sky = np.isinf(depth)
    colour = _opaque(shot, rays, np.where(sky, np.float32(500), depth), nearest, rng)
    colour[sky] = _sky(rays, rng)[sky]
    for hit in sorted(glass, key=lambda hit: -hit.enter.min()):
        _draw_glass(colour, shot, hit, rays, depth, rng)
    return _develop(colour, rng)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)


def _column(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector, np.float32).reshape(3, 1, 1)


def _lookup(rows: list, index: np.ndarray) -> np.ndarray:
    """Per-solid values as (..., H, W) planes."""
    return np.take(np.moveaxis(np.array(rows, np.float32), 0, -1), index, axis=-1)


def _clouds(shape: tuple[int, ...], slope: float, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(fractal_noise(rng, slope), (shape[1], shape[0]))


def _surface(solids: list[Solid], index: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """World normals (3, H, W) and surface coordinates u, v in metres."""
    axes = _lookup([solid.axes for solid in solids], index)
    half = _lookup([solid.half_size for solid in solids], index)
    shape, bevel = _lookup([(s.shape, s.material.bevel_metres) for s in solids], index)
    offset = points - _lookup([solid.centre for solid in solids], index)
    local = np.stack([_dot(axes[:, i], offset) for i in range(3)])
    flat = np.copysign(np.maximum(1 - (half - abs(local)) / np.minimum(bevel, half), 0), local)
    curved = np.stack([shape != Shape.BOX, shape == Shape.BALL, shape != Shape.BOX])
    normal = np.where(curved, _unit(curved * local / (half * half)), flat)
    normal[::2] *= (shape != Shape.TUBE) | (abs(flat[1]) < 0.98)
    x, y, z = abs(normal)
    u = np.where(x > np.maximum(y, z), local[2], local[0])
    v = np.where(y > np.maximum(x, z), local[2], local[1])
    return _unit(np.stack([_dot(axes[i], normal) for i in range(3)])), u, v


def _opaque(
    shot: Shot, rays: np.ndarray, depth: np.ndarray, nearest: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    points = rays * depth + _column(shot.camera.position)
    normal, u, v = _surface(shot.solids, nearest, points)
    materials = [solid.material for solid in shot.solids]
    texture, contrast, tile, gloss, glow = _lookup(
        [(m.texture, m.contrast, m.tile_metres, m.gloss, m.glow) for m in materials], nearest
    )
    view = -_unit(rays)
    facing = np.maximum(_dot(normal, view), 0.02)
    footprint = depth / (shot.camera.focal(depth.shape[1]) * np.sqrt(facing) * tile)
    gain = sample_textures(texture.astype(int), u / tile, v / tile, footprint)
    albedo = np.array([m.colour for m in materials], np.float32)[nearest]
    albedo *= 1 + contrast[..., None] * (gain - 1)

    to_light = _column(shot.key_light.position) - points
    distance = np.sqrt(_dot(to_light, to_light))
    to_light /= distance
    reach = _lit_share(shot, points + 0.04 * normal, rng) * rng.uniform(0.2, 1.1)
    if not shot.outdoors:
        reach *= 1.6 / (1 + np.square(distance / rng.uniform(2, 7)))
    key = np.maximum(_dot(normal, to_light), 0) * reach
    highlight = np.maximum(_dot(normal, _unit(to_light + view)), 0.5) ** 40 * gloss * reach
    fill = 0.5 + 0.2 * _dot(normal, _column(rng.normal((0, 0.4, 0), 0.6))).clip(-1.5, 2)
    fill *= np.exp(rng.uniform(0, 0.2) * _clouds(depth.shape, 2.5, rng))
    fill *= np.exp(-rng.uniform(0, 0.9) * _crevices(depth))
    tints = rng.normal(1, 0.06, (2, 3)).astype(np.float32)
    light = key[..., None] * tints[0] + fill[..., None] * tints[1] + glow[..., None]
    colour = albedo * albedo * light + highlight[..., None]
    if shot.outdoors:
        colour += (0.5 - colour) * (1 - np.exp(-depth / rng.uniform(250, 3000)))[..., None]
    return colour


def _lit_share(shot: Shot, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    light = shot.key_light
    blockers = cast(shot.solids, light, (SHADOW_MAP, SHADOW_MAP))[0].clip(max=1e4)
    offset = points - _column(light.position)
    x, y, z = (_dot(_column(axis), offset) for axis in light.axes.T)
    scale = light.focal(SHADOW_MAP) / np.maximum(z, 1e-3)
    middle = (SHADOW_MAP - 1) / 2
    column, row = (middle + x * scale).clip(-9, 999), (middle - y * scale).clip(-9, 999)
    blocker = cv2.remap(blockers, column, row, cv2.INTER_LINEAR, borderValue=1e4)
    lit = ((blocker - z) * scale / 3 + 2).clip(0, 1)
    return cv2.GaussianBlur(lit, (0, 0), rng.uniform(1, 2.5 if shot.outdoors else 6))


def _crevices(depth: np.ndarray) -> np.ndarray:
    """Cheap ambient occlusion. It fades at large steps, or a halo would give depth edges away."""
    excess = cv2.blur(1 / depth, (21, 21)) * depth - 1
    return cv2.blur(np.maximum(excess, 0) * 40 * np.exp(-abs(excess) * 25), (5, 5))


def _sky(rays: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    cloud = _clouds(rays.shape[1:], 1.8, rng) * 0.3 + rng.uniform(0, 1.2) - rays[1]
    blue = np.array([0.25, 0.45, 0.95], np.float32)
    return (blue + (1 - blue) * cloud.clip(0, 1)[..., None]) * rng.uniform(0.6, 1.8)


def _draw_glass(
    colour: np.ndarray, shot: Shot, hit: Hit, rays: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> None:
    """Bend, tint and add reflections to what is already drawn behind one glass solid."""
    seen = hit.enter < depth[hit.window]
    if not seen.any():
        return
    solid, rays = shot.solids[hit.solid], rays[:, hit.window[0], hit.window[1]]
    points = rays * np.where(seen, hit.enter, 1) + _column(shot.camera.position)
    normal = _surface([solid], np.zeros(seen.shape, int), points)[0]
    grazing = 1 - abs(_dot(normal, _unit(rays)))
    right, up = (_dot(normal, _column(axis)) for axis in shot.camera.axes.T[:2])
    row, column = np.mgrid[hit.window].astype(np.float32)
    bend = solid.half_size.min() * shot.camera.focal(depth.shape[1]) / hit.enter.min()
    bend = float(bend) * rng.uniform(0.1, 0.4 if solid.material.hollow else 1.0) * grazing

    def look(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return cv2.remap(colour, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    behind = look(column - bend * right, row + bend * up)
    mirrored = look(depth.shape[1] * (0.5 + 0.6 * right) - column / 2, row * 0.7 - 150 * up)
    fresnel = (rng.uniform(0.04, 0.2) + 0.7 * grazing**3)[..., None]
    glints = cv2.remap(fractal_noise(rng, 1.5), 64 + 50 * right + column / 40, 64 + 50 * up + row / 40, 1)
    shine = (glints - rng.uniform(0.8, 2)).clip(0, 1) ** 2 + 0.1 * solid.material.contrast**2
    clear = np.array(solid.material.colour, np.float32) * rng.uniform(0.7, 1)
    rim = 1 - rng.uniform(0.2, 1) * grazing[..., None] ** 2
    shaded = (behind * clear * (1 - fresnel) + mirrored * fresnel) * rim
    shaded += (shine * 2 * float(behind.mean() + 0.05))[..., None]
    np.copyto(colour[hit.window], shaded, where=seen[..., None])


def _develop(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    exposure = rng.uniform(0.15, 0.42) / (float(np.minimum(colour[::4, ::4], 1).mean()) + 0.02)
    balance = np.exp(rng.normal(0.04, 0.09) * np.array([1, 0, -1.3]) + rng.normal(0, 0.03, 3))
    exposed = cv2.GaussianBlur(colour, (0, 0), rng.uniform(0.45, 0.9))
    exposed *= (exposure * balance).astype(np.float32)
    picture = exposed.clip(1e-5, 1) ** rng.uniform(0.42, 0.62) * 255
    picture += rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(0, 4)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 99))]
    encoded = cv2.imencode(".jpg", picture.clip(0, 255).astype(np.uint8), quality)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
