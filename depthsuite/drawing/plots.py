"""Plots as uint8 (H, W, 3) pictures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def curves(rows: Sequence[Mapping[str, Any]], x: str, y: str, series: str, label: str) -> np.ndarray:
    """One line for each value of the column ``series``, over the categories of the column ``x``."""
    axes = _axes()
    for name in dict.fromkeys(row[series] for row in rows):
        own = [row for row in rows if row[series] == name]
        axes.plot([_plain(row[x]) for row in own], [float(row[y]) for row in own], "o-", label=_plain(name))
    axes.set(ylabel=_plain(label), yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("{x:g}")
    axes.tick_params("x", labelrotation=20)
    axes.legend()
    return _pixels(axes)


def bars(values: Mapping[str, Sequence[float]], label: str) -> np.ndarray:
    """A bar at each name's mean, with a dot for each value."""
    axes = _axes(height=1.2 + 0.4 * len(values))
    for place, own in enumerate(values.values()):
        axes.barh(place, np.mean(own), color="#9db8d9")
        axes.plot(own, [place] * len(own), "k.")
    axes.set_yticks(range(len(values)), map(_plain, values))
    axes.set(xlabel=_plain(label))
    axes.invert_yaxis()
    return _pixels(axes)


def _plain(text: object) -> str:
    return str(text).replace("$", r"\$")


def _axes(height: float = 4.0) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    axes = FigureCanvasAgg(Figure((7, height), dpi=110, layout="constrained")).figure.subplots()
    axes.grid(alpha=0.3, which="both")
    axes.set_axisbelow(True)
    return axes


def _pixels(axes: Any) -> np.ndarray:
    axes.figure.canvas.draw()
    return np.array(axes.figure.canvas.buffer_rgba())[..., :3]
