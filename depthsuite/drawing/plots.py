"""Plots as uint8 (H, W, 3) pictures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

DOTS_PER_INCH = 110
WIDTH_INCHES = 7
CURVES_HEIGHT_INCHES = 4.0
BARS_MARGIN_INCHES = 1.2
INCHES_PER_BAR = 0.4
BAR_COLOUR = "#9db8d9"


def curves(rows: Sequence[Mapping[str, Any]], x: str, y: str, series: str, label: str) -> np.ndarray:
    """One line for each value of the column ``series``, over the categories of the column ``x``."""
    axes = _axes(CURVES_HEIGHT_INCHES)
    rows_by_series: dict[Any, list[Mapping[str, Any]]] = {}
    for row in rows:
        rows_by_series.setdefault(row[series], []).append(row)
    for name, series_rows in rows_by_series.items():
        categories = [_escaped(row[x]) for row in series_rows]
        values = [float(row[y]) for row in series_rows]
        axes.plot(categories, values, "o-", label=_escaped(name))
    axes.set(ylabel=_escaped(label), yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("{x:g}")
    axes.tick_params("x", labelrotation=20)
    axes.legend()
    return _pixels(axes)


def bars(values: Mapping[str, Sequence[float]], label: str) -> np.ndarray:
    """A bar at each name's mean, with a dot for each value."""
    axes = _axes(BARS_MARGIN_INCHES + INCHES_PER_BAR * len(values))
    for position, samples in enumerate(values.values()):
        axes.barh(position, np.mean(samples), color=BAR_COLOUR)
        axes.plot(samples, [position] * len(samples), "k.")
    axes.set_yticks(range(len(values)), map(_escaped, values))
    axes.set(xlabel=_escaped(label))
    axes.invert_yaxis()
    return _pixels(axes)


def _escaped(text: object) -> str:
    """Text that matplotlib will not read as a formula."""
    return str(text).replace("$", r"\$")


def _axes(height_inches: float) -> Any:
    # Imported here because matplotlib is slow to load, and most commands draw no plot.
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((WIDTH_INCHES, height_inches), dpi=DOTS_PER_INCH, layout="constrained")
    axes = FigureCanvasAgg(figure).figure.subplots()
    axes.grid(alpha=0.3, which="both")
    axes.set_axisbelow(True)
    return axes


def _pixels(axes: Any) -> np.ndarray:
    axes.figure.canvas.draw()
    return np.array(axes.figure.canvas.buffer_rgba())[..., :3]
