"""Layers as 16-bit levels that keep the order of their depths, which is all that LayeredDepth scores."""

import numpy as np

TOP_LEVEL = 65_535
QUANTILES = 4096
MOST_SAMPLES = 1_000_000


def ordinal_levels(layers: np.ndarray) -> np.ndarray:
    """(L, H, W) depth, nearest first and 0 where absent, as uint16 that is 0 in the same places.

    Each level holds about as many of the depths as any other, so two of them tie about once in 65,000 times,
    however they are spread. The layers of one pixel never tie.
    """
    present = layers > 0
    levels = np.zeros(layers.shape, np.uint16)
    depths = layers[present]
    if not len(depths):
        return levels
    sample = np.append(depths[:: len(depths) // MOST_SAMPLES + 1], (depths.min(), depths.max()))
    knots = np.unique(np.quantile(sample, np.linspace(0, 1, QUANTILES)))
    # The levels left over at the top make room to push a pixel's later layers apart.
    knot_levels = np.linspace(1, TOP_LEVEL - len(layers), len(knots))
    for index, layer in enumerate(layers):
        here = present[index]
        levels[index][here] = np.interp(layer[here], knots, knot_levels).round()
        if index:
            np.maximum(levels[index], levels[index - 1] + 1, out=levels[index], where=here)
    return levels
