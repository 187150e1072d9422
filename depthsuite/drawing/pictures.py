"""Depth as colour. Inputs are NumPy maps; outputs are uint8 (H, W, 3)."""

import cv2
import numpy as np

PANEL_HEIGHT = 240
Span = tuple[float, float]


def depth_span(depth: np.ndarray) -> Span:
    """The range to colour, less the extreme 1% at each end."""
    values = depth[depth > 0]
    low, high = np.percentile(values[:: len(values) // 10**5 + 1], (1, 99)) if len(values) else (1, 2)
    return float(low), float(max(high, low * 1.001))


def colourise(depth: np.ndarray, span: Span | None = None) -> np.ndarray:
    """Near is red and far is blue, on a log scale; missing is black."""
    low, high = span or depth_span(depth)
    nearness = np.log(high / depth.clip(low, high)) / np.log(high / low)
    return _paint(0.05 + 0.9 * nearness, cv2.COLORMAP_TURBO) * (depth > 0)[..., None]


def heat(values: np.ndarray, top: float) -> np.ndarray:
    """0 is black and ``top`` is white."""
    return _paint(values / top, cv2.COLORMAP_INFERNO)


def dots(sparse: np.ndarray, span: Span, height: int = PANEL_HEIGHT) -> np.ndarray:
    """Sparse points, enlarged until they can be seen in a panel of that height."""
    spacing = (sparse.size / max(int(np.count_nonzero(sparse)), 1)) ** 0.5
    size = int(np.clip(spacing / 2, 1, max(len(sparse) / 80, 3)))
    return colourise(_thinned(cv2.dilate(sparse, np.ones((size, size), np.uint8)), height), span)


def label_colours(labels: np.ndarray) -> np.ndarray:
    palette = np.random.default_rng(0).integers(50, 256, (256, 3), np.uint8)
    return palette[labels % 256] * (labels > 0)[..., None]


def colour_bar(span: Span, height: int) -> np.ndarray:
    values = np.geomspace(span[1], span[0], height)
    bar = np.zeros((height, 84, 3), np.uint8)
    bar[:, 4:22] = colourise(values[:, None], span)
    for row in np.linspace(8, height - 8, 5).astype(int):
        _write(bar, np.format_float_positional(float(values[row]), 3, fractional=False, trim="-"), 26, row + 4)
    return bar


def panels(pictures: dict[str, np.ndarray], span: Span | None = None, height: int = PANEL_HEIGHT) -> np.ndarray:
    """Titled pictures in a row, or a column if they are wide, with a colour bar for ``span``."""
    tiles = []
    first = next(iter(pictures.values()))
    width = round(height * first.shape[1] / first.shape[0])
    for title, picture in pictures.items():
        tile = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        tiles.append(np.pad(tile, ((20, 2), (2, 2), (0, 0))))
        _write(tiles[-1], title, 4, 15)
    sheet = np.concatenate(tiles, axis=0 if width > 2 * height else 1)
    return np.hstack([sheet, colour_bar(span, len(sheet))]) if span else sheet


def completion_sheet(
    image: np.ndarray,
    sparse: np.ndarray,
    depth: np.ndarray,
    prior: np.ndarray | None = None,
    truth: np.ndarray | None = None,
    uncertainty: np.ndarray | None = None,
    height: int = PANEL_HEIGHT,
) -> np.ndarray:
    span = depth_span(depth if truth is None else truth)
    pictures = {"photo": image, "points": dots(sparse, span, height)}
    depth = _thinned(depth, height)
    if prior is not None:
        pictures["prior (relative)"] = colourise(1 / (_thinned(prior, height).clip(0) + 0.05 * prior.max() + 1e-9))
    pictures["prediction"] = colourise(depth, span)
    if truth is not None:
        truth = _thinned(truth, height)
        pictures["truth"] = colourise(truth, span)
        pictures["error, 0 to 20%"] = heat(abs(depth - truth) / np.where(truth > 0, truth, np.inf), 0.2)
    if uncertainty is not None:
        pictures["uncertainty, 0 to 20%"] = heat(_thinned(uncertainty, height) / depth, 0.2)
    return panels(pictures, span, height)


def layers_sheet(image: np.ndarray, layers: np.ndarray, height: int = PANEL_HEIGHT) -> np.ndarray:
    """``layers`` is (L, H, W), nearest first."""
    layers = _thinned(layers, height)
    span = depth_span(layers)
    pictures = {f"layer {index + 1}": colourise(layer, span) for index, layer in enumerate(layers)}
    count = heat((layers > 0).sum(0), len(layers))
    return panels({"photo": image, **pictures, f"layer count, 0 to {len(layers)}": count}, span, height)


def _thinned(maps: np.ndarray, height: int) -> np.ndarray:
    """Every so many pixels of (..., H, W) maps: colouring more than twice a panel's rows would be wasted."""
    step = max(maps.shape[-2] // (2 * height), 1)
    return maps[..., ::step, ::step]


def _paint(values: np.ndarray, colour_map: int) -> np.ndarray:
    levels = (np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
    return cv2.applyColorMap(levels, colour_map)[..., ::-1]


def _write(picture: np.ndarray, text: str, x: int, y: int) -> None:
    cv2.putText(picture, text, (x, int(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
