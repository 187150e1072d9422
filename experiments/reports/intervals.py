"""The interval for the difference between two methods, over both seeds and frames."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """A mean difference, and the ends of its 95% interval."""

    difference: float
    low: float
    high: float


def difference_interval(own: np.ndarray, other: np.ndarray) -> Interval | None:
    """Of ``own - other``, from (seeds, frames) scores on the same frames. None without two frames that all have.

    The margin joins two in quadrature: Welch's, between the seeds' means, and that of the paired frames. Each has
    its own t quantile. A bootstrap over seeds would be far too narrow at the usual two or three.
    """
    scored = np.isfinite(own).all(0) & np.isfinite(other).all(0)
    if scored.sum() < 2:
        return None
    own, other = own[:, scored], other[:, scored]
    by_frame = own.mean(0) - other.mean(0)
    margin = math.hypot(_margin(own.mean(1), other.mean(1)), _margin(by_frame))
    difference = float(by_frame.mean())
    return Interval(difference, difference - margin, difference + margin)


def _margin(*samples: np.ndarray) -> float:
    """Half of Welch's interval for a sum or difference of the samples' means. A lone value counts as exact."""
    variances = [(float(sample.var(ddof=1)) / len(sample), len(sample) - 1) for sample in samples if len(sample) > 1]
    total = sum(variance for variance, _ in variances)
    if total == 0:
        return 0.0
    degrees_of_freedom = 1 / sum((variance / total) ** 2 / degrees for variance, degrees in variances)
    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(total)
