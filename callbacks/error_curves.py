"""The curves of a test's errors, gathered frame by frame."""

from collections.abc import Iterable
from math import fsum
from typing import Any

import numpy as np

from depthsuite.drawing.curves import DISTANCE, EDGE_DISTANCE, ORACLE, SPARSIFICATION, Curve
from depthsuite.metrics.breakdowns import Breakdown, Tally, by_distance, by_edge_distance, sparsification

Breakdowns = dict[Curve, Breakdown]


def measure_curves(depth: np.ndarray, truth: np.ndarray, uncertainty: np.ndarray | None) -> Breakdowns:
    """One frame's share of each curve, from (H, W) maps in metres."""
    error = np.abs(depth - truth)
    curves = {DISTANCE: by_distance(error, truth), EDGE_DISTANCE: by_edge_distance(error, truth)}
    if uncertainty is not None:
        curves[SPARSIFICATION] = sparsification(error, uncertainty, truth)
        curves[ORACLE] = sparsification(error, error, truth)
    return curves


def add_up(frames: Iterable[Breakdowns]) -> Breakdowns:
    """The curves of all frames, in order of x. The sums are exact, so the frames' order does not matter."""
    tallies: dict[Curve, dict[float, list[Tally]]] = {}
    for frame in frames:
        for curve, breakdown in frame.items():
            for x, tally in breakdown.items():
                tallies.setdefault(curve, {}).setdefault(x, []).append(tally)
    return {
        curve: {x: _sum(tallies[curve][x]) for x in sorted(tallies[curve])}
        for curve in sorted(tallies, key=lambda curve: curve.name)
    }


def curve_rows(curves: Breakdowns) -> list[dict[str, Any]]:
    """The rows of ``CURVES_FILE``."""
    return [
        {"curve": curve.name, "x": x, "mae": tally.mean, "size": tally.size}
        for curve, breakdown in curves.items()
        for x, tally in breakdown.items()
    ]


def _sum(tallies: list[Tally]) -> Tally:
    return Tally(fsum(tally.total for tally in tallies), sum(tally.size for tally in tallies))
