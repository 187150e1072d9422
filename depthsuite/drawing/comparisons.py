"""Several methods' predictions side by side, as figures for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator
from scipy.ndimage import distance_transform_edt

from depthsuite.drawing.colours import Span, depth_span
from depthsuite.drawing.pictures import MAX_RELATIVE_ERROR
from depthsuite.drawing.style import COLUMN_INCHES, PAGE_INCHES, paper_style
from depthsuite.drawing.tiles import TileGrid

# These colour maps rise steadily in lightness, so they read the same to colour-blind eyes and in grey.
MISSING_COLOUR = "#d9d9d9"
DEPTH_COLOURS = colormaps["viridis_r"].with_extremes(bad=MISSING_COLOUR)
ERROR_COLOURS = colormaps["magma"].with_extremes(bad=MISSING_COLOUR)
COUNT_COLOURS = colormaps["inferno"]
BOX_COLOUR = "white"
DEPTH_TICKS = 4

MOST_FRAMES_IN_A_COLUMN = 2
WIDE_ASPECT = 0.5  # height over width
SPARSE_SHARE = 0.5  # truth that covers less of a frame is drawn with wider points
POINT_RADIUS = 2  # in pixels

BOX_SHARE = 1 / 6  # of a frame's sides
INSET_SHARE = 0.45
FAR_BEHIND = 3  # times the least mean error


@dataclass(frozen=True)
class Compared:
    """One frame: a uint8 (H, W, 3) photo, and (L, H, W) maps that are 0 where there is no depth."""

    name: str
    photo: np.ndarray
    truth: np.ndarray | None
    predictions: dict[str, np.ndarray]


@dataclass(frozen=True)
class Box:
    """In pixels."""

    top: int
    left: int
    height: int
    width: int


@paper_style
def methods_by_frames(frames: Sequence[Compared]) -> Figure:
    """A row for the photos and the truth, and one for each method's depth and error. Every frame has its truth.

    All tiles share one scale of depth and one of error. Each has an inset of the place where the methods differ most.
    """
    truths = [frame.truth[0] for frame in frames if frame.truth is not None]
    span = depth_span(np.concatenate([truth.ravel() for truth in truths]))
    depth_scale = _depth_scale(span)
    top_error = 100 * MAX_RELATIVE_ERROR
    error_scale = ScalarMappable(Normalize(0, top_error), ERROR_COLOURS)
    methods = list(frames[0].predictions)
    # The second tile of each pair goes beside the first, or below it if the frames are wide.
    down, across = (2, 1) if _aspect(frames[0]) < WIDE_ASPECT else (1, 2)
    width = COLUMN_INCHES if len(frames) <= MOST_FRAMES_IN_A_COLUMN else PAGE_INCHES
    grid = TileGrid(down * (1 + len(methods)), across * len(frames), _aspect(frames[0]), width)
    for place, (frame, truth) in enumerate(zip(frames, truths, strict=True)):
        depths = [frame.predictions[method][0] for method in methods]
        errors = [relative_error(depth, truth) for depth in depths]
        box = most_telling_box(errors)
        pairs = [(frame.photo, _colours(_widened(_masked(truth)), depth_scale))]
        for depth, error in zip(depths, errors, strict=True):
            pairs.append((_colours(_masked(depth), depth_scale), _colours(100 * _widened(error), error_scale)))
        column = across * place
        for number, (first, second) in enumerate(pairs):
            row = down * number
            _add_inset(grid.show(row, column, first), box)
            _add_inset(grid.show(row + down - 1, column + across - 1, second), box)
        grid.name_columns(column, across, frame.name)
    for number, name in enumerate(["Photo, truth", *methods]):
        grid.name_rows(down * number, down, name)
    grid.colour_bar(0, depth_scale, "Depth (m)", _depth_ticks(span))
    grid.colour_bar(1, error_scale, "Relative error (%)", [0, top_error / 2, top_error])
    return grid.figure


@paper_style
def layers_side_by_side(frame: Compared) -> Figure:
    """A row for the truth, if there is one, and for each method: the photo, each layer, and the number of layers."""
    if frame.truth is None:
        rows = [(name, relative_to_median(layers)) for name, layers in frame.predictions.items()]
    else:
        rows = [("Truth", frame.truth), *frame.predictions.items()]
    span = depth_span(np.stack([layers for _, layers in rows]) if frame.truth is None else frame.truth)
    depth_scale = _depth_scale(span)
    count = len(rows[0][1])
    count_scale = ScalarMappable(BoundaryNorm(np.arange(count + 2) - 0.5, COUNT_COLOURS.N), COUNT_COLOURS)
    grid = TileGrid(len(rows), count + 2, _aspect(frame), PAGE_INCHES)
    for row, (name, layers) in enumerate(rows):
        grid.name_rows(row, 1, name)
        grid.show(row, 0, frame.photo)
        for number, layer in enumerate(layers, start=1):
            grid.show(row, number, _colours(_masked(layer), depth_scale))
        grid.show(row, count + 1, _colours((layers > 0).sum(0), count_scale))
    for column, title in enumerate([frame.name, *(f"Layer {number + 1}" for number in range(count)), "Count"]):
        grid.name_columns(column, 1, title)
    label = "Depth, relative to the first layer's median" if frame.truth is None else "Depth, aligned to the truth (m)"
    grid.colour_bar(0, depth_scale, label, _depth_ticks(span))
    grid.colour_bar(1, count_scale, "Number of layers", range(count + 1))
    return grid.figure


def relative_to_median(layers: np.ndarray) -> np.ndarray:
    """(L, H, W) layers of unknown scale, in units of the first layer's median."""
    first = layers[0][layers[0] > 0]
    return layers / np.median(first) if len(first) else layers


def relative_error(depth: np.ndarray, truth: np.ndarray) -> np.ma.MaskedArray:
    """Masked where there is no truth."""
    known = _masked(truth)
    return abs(depth - known) / known


def most_telling_box(errors: Sequence[np.ma.MaskedArray]) -> Box:
    """Where the methods' (H, W) relative errors differ most; for one method, where its error is largest.

    A method that is far behind the best is left out, since it differs from the others everywhere.
    """
    shown = np.stack([error.filled(0) for error in errors]).clip(0, MAX_RELATIVE_ERROR)
    means = shown.mean((1, 2))
    if np.count_nonzero(close := means <= FAR_BEHIND * means.min()) > 1:
        shown = shown[close]
    interest = np.ptp(shown, axis=0) if len(shown) > 1 else shown[0]
    height, width = (max(round(side * BOX_SHARE), 1) for side in interest.shape)
    sums = cv2.integral(interest.astype(np.float32), sdepth=cv2.CV_64F)
    in_box = sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
    top, left = np.unravel_index(in_box.argmax(), in_box.shape)
    return Box(int(top), int(left), height, width)


def _add_inset(axes: Axes, box: Box) -> None:
    """Outline the box, and enlarge it in the farthest corner."""
    pixels = np.asarray(axes.images[0].get_array())
    height, width = pixels.shape[:2]
    corner = (box.left - 0.5, box.top - 0.5)
    axes.add_patch(Rectangle(corner, box.width, box.height, fill=False, edgecolor=BOX_COLOUR, linewidth=0.6))
    far = 1 - INSET_SHARE
    left = (far * width if 2 * box.left + box.width < width else 0) - 0.5
    top = (far * height if 2 * box.top + box.height < height else 0) - 0.5
    enlarged = pixels[box.top : box.top + box.height, box.left : box.left + box.width]
    # Drawn into the same axes, since a pair of axes for every inset would double the time to draw.
    size = (INSET_SHARE * width, INSET_SHARE * height)
    axes.set_autoscale_on(False)
    axes.imshow(enlarged, extent=(left, left + size[0], top + size[1], top), interpolation="none", zorder=2)
    axes.add_patch(Rectangle((left, top), *size, fill=False, edgecolor=BOX_COLOUR, linewidth=0.6, zorder=3))


def _widened(values: np.ma.MaskedArray) -> np.ma.MaskedArray:
    """A lidar's single pixels would vanish in print, so each lends its value to the empty ones around it."""
    missing = np.ma.getmaskarray(values)
    if missing.all() or 1 - missing.mean() >= SPARSE_SHARE:
        return values
    distance, nearest = distance_transform_edt(missing, return_indices=True)
    return np.ma.array(values.data[tuple(nearest)], mask=distance > POINT_RADIUS)


def _colours(values: np.ndarray, scale: ScalarMappable) -> np.ndarray:
    return scale.to_rgba(values, bytes=True)


def _aspect(frame: Compared) -> float:
    return frame.photo.shape[0] / frame.photo.shape[1]


def _masked(depth: np.ndarray) -> np.ma.MaskedArray:
    return np.ma.masked_less_equal(depth, 0)


def _depth_scale(span: Span) -> ScalarMappable:
    return ScalarMappable(LogNorm(*span), DEPTH_COLOURS)


def _depth_ticks(span: Span) -> list[float]:
    """Round numbers within the span, if it is wide enough to have them."""
    near, far = span
    ticks = np.geomspace(near, far, DEPTH_TICKS).tolist()
    rounded = [tick for tick in LogLocator(subs=(1, 2, 3, 5)).tick_values(near, far) if near <= tick <= far]
    return rounded[:: len(rounded) // (DEPTH_TICKS + 2) + 1] if len(rounded) > 2 else ticks
