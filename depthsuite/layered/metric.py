"""Relative layers in a sensor's unit. Maps are (H, W), and layers (4, H, W).

The first layer is the glass, and the last is what the sensor saw through it. Those between keep their relative
places, which no scale or shift of the relative depth changes.
"""

import numpy as np

from depthsuite.completion.completer import CompletedDepth
from depthsuite.completion.glass.surface import GlassSurface
from depthsuite.layered.relative import EstimatedLayers

LEAST_GAP = 0.005  # between the first and the last layer, as a share of the depth
LEAST_STEP = 0.01  # from one layer to the next, as a share of that gap
# A reading is of what lies behind the glass if it is past the glass by this share of the gap that the photo
# suggests, or by this many expected errors.
SEEN_THROUGH_SHARE = 0.25
SEEN_THROUGH_ERRORS = 2
UNMEASURED_ERROR = 0.25  # the least, as a share of the depth, of a last layer that no reading reached
GUESSED_ERROR = 0.5  # of a layer between the first and the last, as a share of its distance from the nearer of them
SCALE_STEP = 8  # pixels between those that set the relative depth's scale


def metric_layers(relative: EstimatedLayers, completed: CompletedDepth, glass: GlassSurface | None) -> EstimatedLayers:
    """``completed`` is the sensor's depth filled in as usual, and ``glass`` covers the pixels with several layers."""
    depth = np.zeros_like(relative.depth)
    uncertainty = np.zeros_like(depth)
    sensed_error = np.zeros_like(completed.depth) if completed.uncertainty is None else completed.uncertainty
    depth[0] = completed.depth
    uncertainty[0] = sensed_error
    if glass is None:
        return EstimatedLayers(depth, uncertainty, completed.agreement)
    glass.paste_depth(depth[0])
    glass.paste_uncertainty(uncertainty[0])

    # From here on, maps are lists of the pixels on glass.
    layers = relative.depth[:, glass.mask]
    first, first_error = depth[0, glass.mask], uncertainty[0, glass.mask]
    sensed = completed.depth[glass.mask]
    relative_gap = layers.max(0) - layers[0]
    guessed_gap = np.maximum(_scale(relative.depth, completed.depth) * relative_gap, LEAST_GAP * first)
    margin = np.minimum(SEEN_THROUGH_SHARE * guessed_gap, SEEN_THROUGH_ERRORS * first_error)
    seen_through = sensed - first > np.maximum(margin, LEAST_GAP * first)
    gap = np.where(seen_through, sensed - first, guessed_gap)
    unmeasured_error = np.maximum(gap, UNMEASURED_ERROR * first)
    last_error = np.where(seen_through, sensed_error[glass.mask], first_error + unmeasured_error)

    place = _places(layers)
    exists = layers > 0
    error = first_error + place * (last_error - first_error) + GUESSED_ERROR * gap * np.minimum(place, 1 - place)
    depth[:, glass.mask] = np.where(exists, first + place * gap, 0)
    uncertainty[:, glass.mask] = np.where(exists, error, 0)
    return EstimatedLayers(depth, uncertainty, completed.agreement)


def _places(layers: np.ndarray) -> np.ndarray:
    """For (4, N) layers, at least two a pixel: how far each is from the first, 0, to the last, 1. No two tie."""
    steps = np.diff(layers, axis=0, prepend=layers[:1])
    least = LEAST_STEP * (layers.max(0) - layers[0]) + np.finfo(np.float32).eps
    steps[1:] = np.maximum(steps[1:], least)
    distances = np.cumsum(np.where(layers > 0, steps, 0), axis=0)
    return distances / distances[-1]


def _scale(relative: np.ndarray, sensed: np.ndarray) -> float:
    """The sensor's units in one of the (4, H, W) relative layers', from how much each varies over the scene."""
    farthest = relative[:, ::SCALE_STEP, ::SCALE_STEP].max(0)
    sensed = sensed[::SCALE_STEP, ::SCALE_STEP]
    relative_spread, sensed_spread = (np.abs(values - np.median(values)).mean() for values in (farthest, sensed))
    return float(sensed_spread / relative_spread) if relative_spread > 0 else 0.0
