"""Sheets of titled panels. Inputs are NumPy maps; photos and outputs are uint8 (H, W, 3)."""

import cv2
import numpy as np

from depthsuite.drawing.colours import Span, colourise, depth_span, heat

PANEL_HEIGHT = 240
MAX_RELATIVE_ERROR = 0.2  # the top of the heat maps of error and uncertainty
PRIOR_SHIFT = 0.05  # of the largest disparity, added so that the sky does not take up the whole scale
EPSILON = 1e-9  # keeps a divisor above 0

# Sparse points are drawn as squares. The widest is a share of the map's height, but never below a few pixels.
DOTS_PER_HEIGHT = 80
LEAST_DOT_LIMIT = 3

# The layout, in pixels.
MARGIN = 2
TITLE_HEIGHT = 20
TITLE_ORIGIN = (4, 15)  # x and y of the text's lower left corner
BAR_WIDTH = 84  # with its labels
BAR_COLUMNS = slice(4, 22)
BAR_LABELS = 5
BAR_LABEL_X = 26
TEXT_HEIGHT = 8
FONT_SCALE = 0.45
WHITE = (255, 255, 255)


def completion_sheet(
    image: np.ndarray,
    sparse: np.ndarray,
    depth: np.ndarray,
    prior: np.ndarray | None = None,
    truth: np.ndarray | None = None,
    uncertainty: np.ndarray | None = None,
    height: int = PANEL_HEIGHT,
) -> np.ndarray:
    """A photo beside its (H, W) maps, in panels ``height`` pixels high.

    ``prior`` is relative disparity. The other maps share one unit.
    """
    span = depth_span(depth if truth is None else truth)
    pictures = {"photo": image, "points": dots(sparse, span, height)}
    depth = _subsampled(depth, height)
    if prior is not None:
        disparity = _subsampled(prior, height).clip(0) + PRIOR_SHIFT * prior.max() + EPSILON
        pictures["prior (relative)"] = colourise(1 / disparity)
    pictures["prediction"] = colourise(depth, span)
    heat_range = f"0 to {MAX_RELATIVE_ERROR:.0%}"
    if truth is not None:
        truth = _subsampled(truth, height)
        pictures["truth"] = colourise(truth, span)
        relative_error = abs(depth - truth) / np.where(truth > 0, truth, np.inf)  # 0 without truth
        pictures[f"error, {heat_range}"] = heat(relative_error, MAX_RELATIVE_ERROR)
    if uncertainty is not None:
        pictures[f"uncertainty, {heat_range}"] = heat(_subsampled(uncertainty, height) / depth, MAX_RELATIVE_ERROR)
    return panels(pictures, span, height)


def layers_sheet(image: np.ndarray, layers: np.ndarray, height: int = PANEL_HEIGHT) -> np.ndarray:
    """A photo beside its (L, H, W) layers, nearest first, and their number at each pixel."""
    layers = _subsampled(layers, height)
    span = depth_span(layers)
    pictures = {"photo": image}
    for number, layer in enumerate(layers, start=1):
        pictures[f"layer {number}"] = colourise(layer, span)
    pictures[f"layer count, 0 to {len(layers)}"] = heat((layers > 0).sum(0), len(layers))
    return panels(pictures, span, height)


def panels(pictures: dict[str, np.ndarray], span: Span | None = None, height: int = PANEL_HEIGHT) -> np.ndarray:
    """Titled pictures in a row, or a column if they are wide, with a colour bar for ``span``."""
    first = next(iter(pictures.values()))
    width = round(height * first.shape[1] / first.shape[0])
    tiles = []
    for title, picture in pictures.items():
        resized = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        tile = np.pad(resized, ((TITLE_HEIGHT, MARGIN), (MARGIN, MARGIN), (0, 0)))
        _write(tile, title, *TITLE_ORIGIN)
        tiles.append(tile)
    is_wide = width > 2 * height
    sheet = np.vstack(tiles) if is_wide else np.hstack(tiles)
    return np.hstack([sheet, colour_bar(span, len(sheet))]) if span else sheet


def dots(sparse: np.ndarray, span: Span, height: int = PANEL_HEIGHT) -> np.ndarray:
    """(H, W) sparse points, enlarged until they can be seen in a panel of that height."""
    point_count = max(int(np.count_nonzero(sparse)), 1)
    spacing = (sparse.size / point_count) ** 0.5
    widest = max(len(sparse) / DOTS_PER_HEIGHT, LEAST_DOT_LIMIT)
    side = int(np.clip(spacing / 2, 1, widest))
    enlarged = cv2.dilate(sparse, np.ones((side, side), np.uint8))
    return colourise(_subsampled(enlarged, height), span)


def colour_bar(span: Span, height: int) -> np.ndarray:
    """The labelled scale of ``colourise``, with the far end at the top."""
    near, far = span
    depths = np.geomspace(far, near, height)
    bar = np.zeros((height, BAR_WIDTH, 3), np.uint8)
    bar[:, BAR_COLUMNS] = colourise(depths[:, None], span)
    for row in np.linspace(TEXT_HEIGHT, height - TEXT_HEIGHT, BAR_LABELS).astype(int):
        label = np.format_float_positional(float(depths[row]), precision=3, fractional=False, trim="-")
        _write(bar, label, BAR_LABEL_X, row + TEXT_HEIGHT // 2)
    return bar


def _subsampled(maps: np.ndarray, height: int) -> np.ndarray:
    """Every so many pixels of (..., H, W) maps: colouring more than twice a panel's rows would be wasted."""
    step = max(maps.shape[-2] // (2 * height), 1)
    return maps[..., ::step, ::step]


def _write(picture: np.ndarray, text: str, x: int, y: int) -> None:
    cv2.putText(picture, text, (x, int(y)), cv2.FONT_HERSHEY_SIMPLEX, FONT_SCALE, WHITE, lineType=cv2.LINE_AA)
