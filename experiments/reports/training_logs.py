"""A run's training curves, from the files of Lightning's ``CSVLogger``."""

import math
from statistics import fmean

import numpy as np

from experiments.reports.runs import Columns, Run

MOST_POINTS = 200  # of a curve; more are averaged in blocks

Points = dict[float, float]


def training_curves(run: Run, keys: list[str]) -> dict[str, Points]:
    """Each key's values by step. A resumed run logs some steps twice, and the later value stands."""
    curves: dict[str, Points] = {key: {} for key in keys}
    if not run.record.trains:
        return curves
    # Shorter names first, so that version_10 follows version_9.
    for path in sorted(run.folder.glob("logs/version_*/metrics.csv"), key=lambda path: (len(str(path)), path)):
        log = Columns.read(path, may_be_cut=True)
        steps = log.numbers("step") + 1  # Lightning counts from 0
        for key in keys:
            if key in log:
                values = log.numbers(key)
                logged = np.isfinite(values) & np.isfinite(steps)
                curves[key].update(zip(steps[logged].tolist(), values[logged].tolist(), strict=True))
    return {key: _thinned(points) for key, points in curves.items()}


def _thinned(points: Points) -> Points:
    steps = sorted(points)
    size = max(math.ceil(len(steps) / MOST_POINTS), 1)
    blocks = [steps[start : start + size] for start in range(0, len(steps), size)]
    return {block[-1]: fmean(points[step] for step in block) for block in blocks}
