"""A fixed atlas of procedural textures, in several degrees of blur against aliasing."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import cv2
import numpy as np

TILE = 128  # texels along a side of one texture
VARIANTS = 32  # textures of each kind
BLURS = (0.4, 1.2, 3.0, 8.0)  # the Gaussian's sigma at each level, in texels
UNIT_GAIN = 128  # the texel value that leaves a surface's colour as it is

# A pixel's level of blur, as a linear function of log2 of the texels that it covers.
LEVELS_PER_OCTAVE = 0.75
LEVEL_AT_ONE_TEXEL = 0.4
EPSILON = 1e-6  # keeps that logarithm finite


class TextureKind(IntEnum):
    NOISE = 0
    WOOD = 1
    TILES = 2
    STRIPES = 3
    PICTURE = 4
    PANELS = 5
    PRINT = 6


def pick_texture(rng: np.random.Generator, kinds: Sequence[TextureKind]) -> int:
    """The index of a random texture of one of ``kinds``, or of any kind if there are none."""
    kind = int(rng.choice(kinds or list(TextureKind)))
    variant = int(rng.integers(VARIANTS))
    return kind * VARIANTS + variant


def sample_textures(texture: np.ndarray, u: np.ndarray, v: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """Look up a texel for each pixel. All arguments are (H, W).

    Args:
        texture: Indices from ``pick_texture``.
        u: The position across the texture, in tiles.
        v: The position down the texture, in tiles.
        footprint: The width that the pixel covers, in tiles.

    Returns:
        (H, W, 3) gains around 1.
    """
    octaves = np.log2(footprint * TILE + EPSILON)
    level = np.clip(octaves * LEVELS_PER_OCTAVE + LEVEL_AT_ONE_TEXEL, 0, len(BLURS) - 1).astype(int)
    kind, variant = np.divmod(texture, VARIANTS)
    atlas_row = level * len(TextureKind) + kind
    x = variant * TILE + (u - np.floor(u)) * (TILE - 1)
    y = atlas_row * TILE + (v - np.floor(v)) * (TILE - 1)
    texels = cv2.remap(_atlas(), x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    return texels.astype(np.float32) / UNIT_GAIN


def fractal_noise(rng: np.random.Generator, slope: float, stretch: float = 1.0) -> np.ndarray:
    """(TILE, TILE) noise that tiles, with unit variance and a spectrum falling at ``slope``.

    A ``stretch`` above 1 draws it out into vertical streaks.
    """
    frequency = np.hypot(np.fft.fftfreq(TILE)[:, None] * stretch, np.fft.rfftfreq(TILE))
    frequency[0, 0] = np.inf  # removes the mean
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(TILE, TILE))) / frequency**slope)
    return (noise / noise.std()).astype(np.float32)


@cache
def foliage() -> np.ndarray:
    """(TILE, TILE) clumpy values, spread evenly over 0..1."""
    noise = fractal_noise(np.random.default_rng(0), slope=1.1)
    ranks = noise.ravel().argsort().argsort()
    return ranks.reshape(TILE, TILE) / TILE**2


@cache
def _atlas() -> np.ndarray:
    """Every texture in one uint8 picture: a column for each variant, and a row for each blur and kind."""
    rng = np.random.default_rng(0)
    textures = {}
    for kind in TextureKind:
        textures[kind] = [_draw(kind, rng) for _ in range(VARIANTS)]
    rows = []
    for blur in BLURS:
        for variants in textures.values():
            rows.append(np.hstack([cv2.GaussianBlur(tile, (0, 0), blur) for tile in variants]))
    return np.vstack(rows)


def _draw(kind: TextureKind, rng: np.random.Generator) -> np.ndarray:
    """One uint8 (TILE, TILE, 3) texture. The functions below give it as gains around 1."""
    grain = fractal_noise(rng, slope=rng.uniform(0.4, 1.6))[..., None]
    y, x = np.mgrid[:TILE, :TILE] / TILE
    if kind is TextureKind.NOISE:
        channel_strengths = rng.uniform(0.7, 1.3, 3)
        gain = 1 + 0.25 * grain * channel_strengths
    elif kind is TextureKind.WOOD:
        gain = _wood(rng, x)
    elif kind is TextureKind.TILES:
        gain = _tiles(rng, x, y) + 0.06 * grain
    elif kind is TextureKind.STRIPES:
        gain = _stripes(rng, x, y)
    elif kind is TextureKind.PANELS:
        gain = _panels(rng, x, y) + 0.04 * grain
    else:
        gain = _collage(rng, lettering=kind is TextureKind.PRINT) + 0.1 * grain
    return np.clip(np.broadcast_to(gain, (TILE, TILE, 3)) * UNIT_GAIN, 0, 255).astype(np.uint8)


def _wood(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    plank_shades = rng.normal(size=8)
    plank_count = rng.choice([1, 4, 8])
    shade = plank_shades[(x * plank_count).astype(int)]
    fibres = fractal_noise(rng, slope=1.1, stretch=12)
    return (1 + 0.17 * fibres + 0.12 * shade)[..., None]


def _tiles(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    row_count = rng.choice([2, 4, 8])
    column_count = rng.choice([2, 4])
    stagger = rng.choice([0, 0.5])  # half a tile from row to row makes brickwork
    row = y * row_count
    column = x * column_count + stagger * row.astype(int)
    variation = rng.uniform(0, 0.3)
    shades = 1 + variation * rng.normal(size=(8, 8))
    joint_width = rng.uniform(0.03, 0.1)
    joint_shade = rng.uniform(0.2, 1.6)
    in_joint = np.minimum(row % 1, column % 1) < joint_width
    return np.where(in_joint, joint_shade, shades[row.astype(int), column.astype(int)])[..., None]


def _stripes(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    stripe_counts = [8, 16, 32]
    brightness = 1 + 0.5 * rng.normal(size=(max(stripe_counts), 1))
    tint = 0.3 * rng.random() * rng.normal(size=(max(stripe_counts), 3))
    colours = brightness + tint
    vertical = colours[(x * rng.choice(stripe_counts)).astype(int)]
    horizontal = colours[(y * rng.choice(stripe_counts)).astype(int)]
    checked = (vertical + horizontal) / 2
    designs = [vertical, horizontal, checked]
    return designs[rng.integers(len(designs))]


def _panels(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Two columns of doors or drawers, with dark gaps between them and a fainter groove in each."""
    column = x * 2
    row = y * rng.choice([1, 2, 4])
    # 0 at a panel's centre, and 0.5 at its edge.
    from_centre = np.maximum(abs(column % 1 - 0.5), abs(row % 1 - 0.5))
    in_gap = from_centre > 0.48
    in_groove = abs(from_centre - rng.uniform(0.3, 0.42)) < 0.015
    darkness = np.select([in_gap, in_groove], [1.0, 0.4], default=0.0)
    return (1 - 0.7 * darkness)[..., None]


def _collage(rng: np.random.Generator, lettering: bool) -> np.ndarray:
    """Overlapping shapes: colour edges that are not depth edges."""
    background = rng.integers(60, 220)
    canvas = np.full((TILE, TILE, 3), background, np.uint8)
    shape_count = rng.integers(4, 14) if lettering else rng.integers(15, 90)
    for _ in range(shape_count):
        grey = rng.uniform(10, 230)
        colour = np.clip(grey + rng.normal(0, 35, 3), 0, 255).tolist()
        x, y = rng.integers(TILE, size=2).tolist()
        half_width, half_height = (2 + 40 * rng.random(2) ** 3).astype(int).tolist()  # mostly small
        if lettering and rng.random() < 0.7:
            word = "".join(chr(code) for code in rng.integers(ord("A"), ord("Z") + 1, size=7))
            font_scale = rng.uniform(0.25, 0.8)
            cv2.putText(canvas, word, (x - 30, y), cv2.FONT_HERSHEY_SIMPLEX, font_scale, colour)
        elif rng.random() < 0.5:
            top_left = x - half_width, y - half_height
            bottom_right = x + half_width, y + half_height
            cv2.rectangle(canvas, top_left, bottom_right, colour, cv2.FILLED)
        else:
            tilt_degrees = rng.uniform(0, 180)
            cv2.ellipse(canvas, (x, y), (half_width, half_height), tilt_degrees, 0, 360, colour, cv2.FILLED)
    # A picture's rows run down, and a wall's v runs up.
    return np.flipud(canvas) / UNIT_GAIN
