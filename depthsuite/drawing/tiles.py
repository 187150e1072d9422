"""A figure that is a grid of pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from depthsuite.drawing.style import FONT_POINTS, wrapped

# The layout, in inches.
NAME_WIDTH = 0.32
TITLE_HEIGHT = 0.18
BARS_HEIGHT = 0.5
BAR_THICKNESS = 0.07
BAR_MARGIN = 0.16
GAP = 0.02
TALLEST_TILE = 1.4
TALLEST_GRID = 7.4  # leaves room on a page for the bars and a caption
CHARACTERS_PER_INCH = 16


class TileGrid:
    """Tiles of one size, with room for names on the left, titles above and two colour bars below."""

    def __init__(self, rows: int, columns: int, aspect: float, width: float) -> None:
        tallest = min(TALLEST_TILE, TALLEST_GRID / rows)
        self.tile_width = min((width - NAME_WIDTH) / columns, tallest / aspect)
        self.left = (width - NAME_WIDTH - columns * self.tile_width) / 2 + NAME_WIDTH
        self.tile_height = (self.tile_width - GAP) * aspect + GAP
        self.rows = rows
        self.figure = Figure((width, TITLE_HEIGHT + rows * self.tile_height + BARS_HEIGHT))

    def show(self, row: int, column: int, pixels: np.ndarray) -> Axes:
        left = self.left + column * self.tile_width
        bottom = BARS_HEIGHT + (self.rows - 1 - row) * self.tile_height
        axes = self._axes(left, bottom, self.tile_width - GAP, self.tile_height - GAP)
        axes.imshow(pixels, interpolation="none")
        axes.set_axis_off()
        return axes

    def name_rows(self, first: int, count: int, name: str) -> None:
        text = wrapped(name, max(int(count * self.tile_height * CHARACTERS_PER_INCH), 2))
        size = FONT_POINTS - text.count("\n")
        middle = BARS_HEIGHT + (self.rows - first - count / 2) * self.tile_height
        self._text(self.left - NAME_WIDTH / 2, middle, text, rotation=90, size=size)

    def name_columns(self, first: int, count: int, title: str) -> None:
        text = wrapped(title, max(int(count * self.tile_width * CHARACTERS_PER_INCH), 2), lines=1)
        middle = self.left + (first + count / 2) * self.tile_width
        self._text(middle, self.figure.get_figheight() - TITLE_HEIGHT / 2, text, rotation=0, size=FONT_POINTS)

    def colour_bar(self, side: int, scale: ScalarMappable, label: str, ticks: Sequence[float]) -> None:
        """In the left half for ``side`` 0, and in the right for 1."""
        half = (self.figure.get_figwidth() - NAME_WIDTH) / 2
        left = NAME_WIDTH + side * half + BAR_MARGIN
        axes = self._axes(left, BARS_HEIGHT - 2 * BAR_THICKNESS, half - 2 * BAR_MARGIN, BAR_THICKNESS)
        bar = self.figure.colorbar(scale, axes, orientation="horizontal", label=label)
        labels = [np.format_float_positional(float(tick), 3, fractional=False, trim="-") for tick in ticks]
        bar.set_ticks(list(ticks), labels=labels)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.labelpad = 1
        axes.tick_params(length=2, pad=1.5)

    def _axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        across, up = self.figure.get_size_inches()
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))

    def _text(self, x: float, y: float, text: str, rotation: float, size: float) -> None:
        across, up = self.figure.get_size_inches()
        self.figure.text(
            x / across, y / up, text, ha="center", va="center", rotation=rotation, size=size, linespacing=1
        )
