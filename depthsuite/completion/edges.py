"""Sharp edges without training: each pixel that hangs between two surfaces is moved onto one of them."""

import cv2
import numpy as np

STEEP = 0.04  # a step in log depth across three pixels that may be part of an edge
# A slanted plane is steep too, but its disparity keeps changing at one rate, so a narrow window holds only its
# share of the change in a wide one: 2 / 20. At an edge the share is larger.
WIDE_WINDOW = 21
EDGE_SHARE = 0.13
LEAST_JUMP = 0.1  # in log depth, between the two surfaces of an edge

REACH = 8  # how many pixels away a surface is looked for
# A surface's pixel is as poor a match at this distance as at this difference in colour, or in log depth.
DISTANCE_SCALE = 4.0
COLOUR_SCALE = 30.0
LOG_DEPTH_SCALE = 0.15
PIXELS_AT_ONCE = 8192


def snap_edges(depth: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """Positive (H, W) depth in which each mid-air pixel takes the depth of a nearby pixel that is on a surface.

    That pixel is the most alike in place, in depth and in the colour of the uint8 (H, W, 3) photo.
    """
    log_depth = np.log(depth.clip(np.finfo(np.float32).tiny))
    mid_air = _mid_air(log_depth)
    offsets = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    # Beyond the nearest ring, every other pixel finds the same surfaces in a quarter of the time.
    offsets = offsets[:, (abs(offsets).max(0) <= 1) | (offsets % 2 == 0).all(0)]
    distance_cost = np.square(offsets / DISTANCE_SCALE).sum(0, dtype=np.float32)
    colours = photo.astype(np.float32) / COLOUR_SCALE
    snapped = depth.copy()
    all_rows, all_columns = np.nonzero(mid_air)
    for start in range(0, len(all_rows), PIXELS_AT_ONCE):
        rows = all_rows[start : start + PIXELS_AT_ONCE]
        columns = all_columns[start : start + PIXELS_AT_ONCE]
        around = (
            (rows[:, None] + offsets[0]).clip(0, depth.shape[0] - 1),
            (columns[:, None] + offsets[1]).clip(0, depth.shape[1] - 1),
        )
        cost = distance_cost + np.square(colours[around] - colours[rows, columns, None]).sum(-1)
        cost += np.square((log_depth[around] - log_depth[rows, columns, None]) / LOG_DEPTH_SCALE)
        cost[mid_air[around]] = np.inf
        best = np.arange(len(rows)), cost.argmin(1)
        snapped[rows, columns] = np.where(np.isfinite(cost[best]), depth[around][best], depth[rows, columns])
    return snapped


def spread(values: np.ndarray, window: int) -> np.ndarray:
    """The largest less the smallest of the (H, W) values in each square window."""
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8))


def _mid_air(log_depth: np.ndarray) -> np.ndarray:
    """The pixels on the slope of an edge. The crest of a thin object is no slope, however steep its sides are."""
    disparity = np.exp(np.median(log_depth[::8, ::8]) - log_depth)
    window = np.ones((3, 3), np.uint8)
    to_farther = cv2.dilate(log_depth, window) - log_depth
    to_nearer = log_depth - cv2.erode(log_depth, window)
    on_slope = (to_farther + to_nearer > STEEP) & (np.minimum(to_farther, to_nearer) > STEEP / 4)
    at_edge = spread(disparity, 3) > EDGE_SHARE * spread(disparity, WIDE_WINDOW)
    return on_slope & at_edge & (spread(log_depth, REACH + 1) > LEAST_JUMP)
