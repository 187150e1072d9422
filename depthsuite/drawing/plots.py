"""Plots that are one column of a paper wide."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from depthsuite.drawing.curves import POINTS, point_count
from depthsuite.drawing.style import COLOURS, COLUMN_INCHES, MARKERS, paper_style, wrapped

PLOT_INCHES = 2.1  # the height without the legend
TEXT_LINE_INCHES = 0.14
DOTS_MARGIN_INCHES = 0.55
SLANTED_NAMES_INCHES = 0.5
LEGEND_CHARACTERS = 48  # across the figure
NAME_CHARACTERS = 22
MOST_MARKERS = 10  # on one line
MOST_TICKS = 8
WIDE_RANGE = 30  # values that differ by this factor, over a log axis, get one too
BAND_OPACITY = 0.2

Scale = Literal["linear", "log", "doubling"]  # ``doubling`` spaces 0, 1, 2, 4, 8... evenly


@dataclass(frozen=True)
class Series:
    """One method's line.

    Attributes:
        style: Decides the colour and the marker, so that a method looks the same in every figure.
        points: For each x, a value for each seed. The line follows their mean, and a band spans them.
        dashed: For a companion of the line of the same style.
    """

    name: str
    style: int
    points: Mapping[float, Sequence[float]]
    dashed: bool = False


@paper_style
def line_plot(series: Sequence[Series], x_label: str, y_label: str, x_scale: Scale = "linear") -> Figure:
    """Series with the same name share one entry of the legend."""
    figure = Figure((COLUMN_INCHES, PLOT_INCHES), layout="constrained")
    axes = figure.subplots()
    handles: dict[str, Line2D] = {}
    for one in series:
        line = _draw(axes, one)
        handles.setdefault(one.name, Line2D([], [], color="grey", linestyle="--") if one.dashed else line)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid()
    _scale_x(axes, x_scale, sorted({x for one in series for x in one.points}))
    values = [value for one in series for seeds in one.points.values() for value in seeds]
    if x_scale == "log" and 0 < WIDE_RANGE * min(values) < max(values):
        axes.set_yscale("log")
        _plain_numbers(axes.yaxis)
    _add_legend(figure, handles)
    return figure


@paper_style
def pattern_plot(errors: Mapping[str, Mapping[str, Sequence[float]]], styles: Mapping[str, int], label: str) -> Figure:
    """Each method's errors by sparse pattern: against the number of points, if every pattern is just that."""
    patterns = list(dict.fromkeys(pattern for own in errors.values() for pattern in own))
    counts = {pattern: count for pattern in patterns if (count := point_count(pattern))}
    are_counts = len(counts) == len(patterns)
    places = counts if are_counts else {pattern: place for place, pattern in enumerate(patterns)}
    series = [
        Series(method, styles[method], {places[pattern]: values for pattern, values in own.items()})
        for method, own in errors.items()
    ]
    if are_counts:
        return line_plot(series, POINTS.x_label, label, "log")
    figure = line_plot(series, "Sparse pattern", label)
    names = [wrapped(pattern, NAME_CHARACTERS, lines=2) for pattern in patterns]
    figure.axes[0].set_xticks(range(len(patterns)), names, rotation=30, ha="right", rotation_mode="anchor")
    figure.axes[0].set_xlim(-0.5, len(patterns) - 0.5)
    figure.set_figheight(figure.get_figheight() + SLANTED_NAMES_INCHES)
    for line in figure.axes[0].lines:
        line.set(linestyle="", markevery=1)  # nothing lies between two patterns
    return figure


@paper_style
def dot_plot(values: Mapping[str, Sequence[float]], styles: Mapping[str, int], label: str) -> Figure:
    """A row for each method, with a dot for each seed and a stroke at their mean."""
    names = [wrapped(name, NAME_CHARACTERS) for name in values]
    row_inches = TEXT_LINE_INCHES * (max(name.count("\n") for name in names) + 1.5)
    figure = Figure((COLUMN_INCHES, DOTS_MARGIN_INCHES + row_inches * len(values)), layout="constrained")
    axes = figure.subplots()
    for row, (name, own) in enumerate(values.items()):
        colour, marker = _look(styles[name])
        axes.plot(np.mean(own), row, "|", color="black", markersize=9)
        axes.plot(own, [row] * len(own), linestyle="", color=colour, marker=marker)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid()
    return figure


def _look(style: int) -> tuple[str, str]:
    return COLOURS[style % len(COLOURS)], MARKERS[style % len(MARKERS)]


def _draw(axes: Axes, series: Series) -> Line2D:
    colour, marker = _look(series.style)
    x = sorted(series.points)
    seeds = [series.points[place] for place in x]
    means = [float(np.mean(values)) for values in seeds]
    if series.dashed:
        return axes.plot(x, means, "--", color=colour, linewidth=0.8)[0]
    lowest = [min(values) for values in seeds]
    highest = [max(values) for values in seeds]
    axes.fill_between(x, lowest, highest, color=colour, alpha=BAND_OPACITY, linewidth=0)
    return axes.plot(x, means, color=colour, marker=marker, markevery=math.ceil(len(x) / MOST_MARKERS))[0]


def _scale_x(axes: Axes, scale: Scale, places: Sequence[float]) -> None:
    if scale == "doubling":
        axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
        axes.set_xticks(places)
        _plain_numbers(axes.xaxis)
    elif scale == "log":
        axes.set_xscale("log")
        if len(places) <= MOST_TICKS and all(float(place).is_integer() for place in places):
            axes.set_xticks(places)
        else:
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        _plain_numbers(axes.xaxis)
    elif all(float(place).is_integer() for place in places):
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _plain_numbers(axis: Axis) -> None:
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _add_legend(figure: Figure, handles: Mapping[str, Line2D]) -> None:
    """Below the plot, where it hides no data. The figure grows to hold it."""
    labels = [wrapped(name, LEGEND_CHARACTERS) for name in handles]
    columns = 2 if max(map(len, labels)) <= NAME_CHARACTERS else 1
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_figheight(PLOT_INCHES + TEXT_LINE_INCHES * lines)
    # The texts are set afterwards, since matplotlib may drop a label that starts with an underscore.
    legend = figure.legend(list(handles.values()), ["name"] * len(labels), loc="outside lower center", ncols=columns)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
