"""Values as colours. Inputs are (H, W) NumPy maps; outputs are uint8 (H, W, 3)."""

import cv2
import numpy as np

Span = tuple[float, float]  # the nearest and the farthest depth of a colour scale

SPAN_PERCENTILES = (1, 99)
SPAN_SAMPLES = 10**5  # enough to estimate those from
LEAST_SPAN_RATIO = 1.001  # gives a flat map a scale too
EMPTY_SPAN = (1.0, 2.0)  # for a map without any depth

# The part of the turbo colour map that is used. Its ends are too near the black of missing depth.
TURBO_START = 0.05
TURBO_LENGTH = 0.9

PALETTE_SIZE = 256
DARKEST_LABEL_LEVEL = 50


def depth_span(depth: np.ndarray) -> Span:
    """The range to colour, without the extreme 1% at each end."""
    values = depth[depth > 0]
    if len(values) == 0:
        return EMPTY_SPAN
    step = len(values) // SPAN_SAMPLES + 1
    near, far = np.percentile(values[::step], SPAN_PERCENTILES)
    return float(near), float(max(far, near * LEAST_SPAN_RATIO))


def colourise(depth: np.ndarray, span: Span | None = None) -> np.ndarray:
    """Near is red and far is blue, on a log scale; missing is black."""
    near, far = span or depth_span(depth)
    nearness = np.log(far / depth.clip(near, far)) / np.log(far / near)
    colours = _apply_colour_map(TURBO_START + TURBO_LENGTH * nearness, cv2.COLORMAP_TURBO)
    return _black_unless(depth > 0, colours)


def heat(values: np.ndarray, top: float) -> np.ndarray:
    """0 is black and ``top`` is white."""
    return _apply_colour_map(values / top, cv2.COLORMAP_INFERNO)


def label_colours(labels: np.ndarray) -> np.ndarray:
    """A fixed, random colour for each integer label; label 0 is black."""
    palette = np.random.default_rng(0).integers(DARKEST_LABEL_LEVEL, 256, (PALETTE_SIZE, 3), np.uint8)
    return _black_unless(labels > 0, palette[labels % PALETTE_SIZE])


def _apply_colour_map(values: np.ndarray, colour_map: int) -> np.ndarray:
    """Values from 0 to 1 under one of OpenCV's colour maps, as RGB."""
    levels = (np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, colour_map), cv2.COLOR_BGR2RGB)


def _black_unless(shown: np.ndarray, colours: np.ndarray) -> np.ndarray:
    return np.where(shown[..., None], colours, 0)
