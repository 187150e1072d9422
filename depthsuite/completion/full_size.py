"""From a result at the working size back to the photo's size. Maps are float32 (H, W)."""

import cv2
import numpy as np

from depthsuite.completion.edges import spread
from depthsuite.nn.resizing import Size

EDGE_STEP = 0.05  # in log depth across three small pixels; anything smoother is interpolated
DISTANCE_SCALE = 1.0  # in small pixels
COLOUR_SCALE = 12.0  # of 255
SAME_SURFACE = 0.03  # readings within this share of each other support each other
LEAST_SUPPORT = 2  # of a reading's eight neighbours
BAND_PIXELS = 250_000  # full-size work goes band by band, to bound its memory


def enlarge(values: np.ndarray, size: Size, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return values if values.shape == size else cv2.resize(values, size[::-1], interpolation=interpolation)


def enlarge_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    return enlarge(mask.view(np.uint8), size, cv2.INTER_NEAREST_EXACT).view(bool)


def bands(size: Size) -> list[slice]:
    """Slices of rows that together cover ``size``."""
    height = max(BAND_PIXELS // size[1], 1)
    return [slice(top, min(top + height, size[0])) for top in range(0, size[0], height)]


def enlarge_along_edges(depth: np.ndarray, small_photo: np.ndarray, photo: np.ndarray, sharp: bool) -> np.ndarray:
    """Joint bilateral upsampling: at an edge, a pixel follows the 4x4 small ones that have its colour.

    Args:
        sharp: Take the best of them instead of their weighted mean, so that no pixel is between two surfaces.
    """
    size = photo.shape[0], photo.shape[1]
    if depth.shape == size:
        return depth
    large = enlarge(depth, size)
    at_edge = enlarge_mask(spread(np.log(depth.clip(np.finfo(np.float32).tiny)), 3) > EDGE_STEP, size)
    small_colours = small_photo.reshape(-1, 3).astype(np.float32) / COLOUR_SCALE
    for band in bands(size):
        rows, columns = np.nonzero(at_edge[band])
        rows += band.start
        small_rows, row_cost = _taps(rows, size[0], depth.shape[0])
        small_columns, column_cost = _taps(columns, size[1], depth.shape[1])
        taps = (small_rows[:, :, None] * depth.shape[1] + small_columns[:, None]).reshape(-1, 16)
        cost = (row_cost[:, :, None] + column_cost[:, None]).reshape(-1, 16)
        difference = small_colours.take(taps, 0) - photo[rows, columns, None] / np.float32(COLOUR_SCALE)
        cost += np.einsum("ntc,ntc->nt", difference, difference)
        if sharp:
            large[rows, columns] = depth.take(taps[np.arange(len(taps)), cost.argmin(1)])
        else:
            weights = np.exp((cost.min(1, keepdims=True) - cost) / 2)
            large[rows, columns] = (weights * depth.take(taps)).sum(1) / weights.sum(1)
    return large


def restore_detail(depth: np.ndarray, measured: np.ndarray, overruled: np.ndarray) -> None:
    """Copy into ``depth`` the dense readings that the working size had no room for.

    A reading is copied if its neighbours support it, so that neither a lone point nor a speckle leaves a spike.

    Args:
        measured: The readings at the size of ``depth``, 0 where missing.
        overruled: At the working size, where the refiner did not follow the readings.
    """
    size = depth.shape[0], depth.shape[1]
    trusted = enlarge_mask(~overruled, size)
    for band in bands(size):
        centre = measured[band]
        top, bottom = max(band.start - 1, 0), min(band.stop + 1, size[0])
        padded = np.pad(measured[top:bottom], ((1 - (band.start - top), 1 - (bottom - band.stop)), (1, 1)))
        tolerance = SAME_SURFACE * centre
        alike = np.zeros(centre.shape, np.uint8)  # counts the reading itself too
        for row, column in np.ndindex(3, 3):
            alike += abs(padded[row : row + len(centre), column : column + size[1]] - centre) < tolerance
        np.copyto(depth[band], centre, where=trusted[band] & (alike > LEAST_SUPPORT))


def _taps(pixels: np.ndarray, length: int, small_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, the (N, 4) small pixels around each large one, and their squared distances from it."""
    position = (pixels[:, None] + 0.5) * small_length / length - 0.5
    taps = np.floor(position).astype(int) + np.arange(-1, 3)
    return taps.clip(0, small_length - 1), np.square((taps - position) / DISTANCE_SCALE).astype(np.float32)
