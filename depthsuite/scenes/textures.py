"""A fixed atlas of procedural textures, in several degrees of blur against aliasing."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import cv2
import numpy as np

TILE = 128
VARIANTS = 32
BLURS = (0.4, 1.2, 3.0, 8.0)


class Pattern(IntEnum):
    NOISE = 0
    WOOD = 1
    TILES = 2
    STRIPES = 3
    PICTURE = 4
    PANELS = 5
    PRINT = 6


def pick_texture(rng: np.random.Generator, patterns: Sequence[Pattern]) -> int:
    choices = patterns or list(Pattern)
    return int(rng.choice(choices)) * VARIANTS + int(rng.integers(VARIANTS))


def sample_textures(texture: np.ndarray, u: np.ndarray, v: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """Look up (H, W) textures at (u, v), given with the pixel's footprint in tiles.

    Returns:
        (H, W, 3) gains around 1.
    """
    level = np.clip(np.log2(footprint * TILE + 1e-6) * 0.75 + 0.4, 0, len(BLURS) - 1).astype(int)
    x = (texture % VARIANTS) * TILE + (u - np.floor(u)) * (TILE - 1)
    y = (texture // VARIANTS + level * len(Pattern)) * TILE + (v - np.floor(v)) * (TILE - 1)
    texels = cv2.remap(_atlas(), x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    return texels.astype(np.float32) / 128


def fractal_noise(rng: np.random.Generator, slope: float, stretch: float = 1.0) -> np.ndarray:
    """(TILE, TILE) noise that tiles, with unit variance and a spectrum falling at ``slope``."""
    frequency = np.hypot(np.fft.fftfreq(TILE)[:, None] * stretch, np.fft.rfftfreq(TILE))
    frequency[0, 0] = np.inf
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(TILE, TILE))) / frequency**slope)
    return (noise / noise.std()).astype(np.float32)


@cache
def foliage() -> np.ndarray:
    """(TILE, TILE) clumpy values, spread evenly over 0..1."""
    ranks = fractal_noise(np.random.default_rng(0), 1.1).ravel().argsort().argsort()
    return ranks.reshape(TILE, TILE) / TILE**2


@cache
def _atlas() -> np.ndarray:
    rng = np.random.default_rng(0)
    tiles = [[_draw(pattern, rng) for _ in range(VARIANTS)] for pattern in Pattern]
    rows = [np.hstack([cv2.GaussianBlur(tile, (0, 0), blur) for tile in row]) for blur in BLURS for row in tiles]
    return np.vstack(rows)


def _draw(pattern: Pattern, rng: np.random.Generator) -> np.ndarray:
    grain = fractal_noise(rng, rng.uniform(0.4, 1.6))[..., None]
    y, x = np.mgrid[:TILE, :TILE] / TILE
    if pattern is Pattern.NOISE:
        gain = 1 + 0.25 * grain * rng.uniform(0.7, 1.3, 3)
    elif pattern is Pattern.WOOD:
        planks = rng.normal(size=8)[(x * rng.choice([1, 4, 8])).astype(int)]
        gain = (1 + 0.17 * fractal_noise(rng, 1.1, 12) + 0.12 * planks)[..., None]
    elif pattern is Pattern.TILES:
        row = y * rng.choice([2, 4, 8])
        column = x * rng.choice([2, 4]) + rng.choice([0, 0.5]) * row.astype(int)
        shade = 1 + rng.uniform(0, 0.3) * rng.normal(size=(8, 8))
        joint = np.minimum(row % 1, column % 1) < rng.uniform(0.03, 0.1)
        tiles = np.where(joint, rng.uniform(0.2, 1.6), shade[row.astype(int), column.astype(int)])
        gain = tiles[..., None] + 0.06 * grain
    elif pattern is Pattern.STRIPES:
        bands = 1 + 0.5 * rng.normal(size=(32, 1)) + 0.3 * rng.random() * rng.normal(size=(32, 3))
        across, down = (bands[(axis * rng.choice([8, 16, 32])).astype(int)] for axis in (x, y))
        gain = [across, down, (across + down) / 2][rng.integers(3)]
    elif pattern is Pattern.PANELS:
        inset = np.minimum(abs(x * 2 % 1 - 0.5), 1), abs(y * rng.choice([1, 2, 4]) % 1 - 0.5)
        border = np.maximum(*inset)
        groove = (border > 0.48) + 0.4 * (abs(border - rng.uniform(0.3, 0.42)) < 0.015)
        gain = (1 - 0.7 * groove)[..., None] + 0.04 * grain
    else:
        gain = _collage(rng, lettering=pattern is Pattern.PRINT) + 0.1 * grain
    return np.clip(np.broadcast_to(gain, (TILE, TILE, 3)) * 128, 0, 255).astype(np.uint8)


def _collage(rng: np.random.Generator, lettering: bool) -> np.ndarray:
    """Overlapping shapes: colour edges that are not depth edges."""
    canvas = np.full((TILE, TILE, 3), rng.integers(60, 220), np.uint8)
    for _ in range(rng.integers(4, 14) if lettering else rng.integers(15, 90)):
        colour = np.clip(rng.uniform(10, 230) + rng.normal(0, 35, 3), 0, 255).tolist()
        x, y = rng.integers(TILE, size=2).tolist()
        a, b = (2 + 40 * rng.random(2) ** 3).astype(int).tolist()
        if lettering and rng.random() < 0.7:
            word = "".join(map(chr, rng.integers(65, 91, 7)))
            cv2.putText(canvas, word, (x - 30, y), 0, rng.uniform(0.25, 0.8), colour)
        elif rng.random() < 0.5:
            cv2.rectangle(canvas, (x - a, y - b), (x + a, y + b), colour, -1)
        else:
            cv2.ellipse(canvas, (x, y), (a, b), rng.uniform(0, 180), 0, 360, colour, -1)
    return canvas[::-1] / 128
