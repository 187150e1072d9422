"""What the page's frame browser shows: each frame's scores and thumbnails, within a budget of bytes."""

import math
from typing import Any

import cv2
import numpy as np
from matplotlib.colors import to_hex
from PIL import Image

from depthsuite.drawing.colours import Span, depth_span
from depthsuite.drawing.comparisons import DEPTH_COLOURS, Compared, relative_to_median
from experiments.reports.embedding import base64_webp
from experiments.reports.frames import PicturedFrames

# Each choice of a thumbnail's most pixels and its WebP quality, from the best down. The best that fits is used.
THUMBNAILS = ((110_000, 85), (70_000, 70), (70_000, 45), (45_000, 45), (30_000, 40), (20_000, 35), (12_000, 30))
TRIAL_FRAMES = 16  # encoded to estimate the size of all
HEADROOM = 0.9  # for the error of that estimate
MOST_PICTURES = 8000  # in one page, which bounds the time to build it
TEXT_BYTES = 20  # for a picture's score and punctuation
SCORE_DIGITS = 5

_LEVELS = 255  # of depth; one more colour marks where there is none
_PALETTE = DEPTH_COLOURS(np.append(np.linspace(0, 1, _LEVELS), np.nan), bytes=True)[:, :3]
GRADIENT = ", ".join(to_hex(colour) for colour in DEPTH_COLOURS(np.linspace(0, 1, 12)))  # the same scale, for CSS


def picture_count(frames: PicturedFrames) -> int:
    """With each frame's photo and truth."""
    return len(frames.names) * (len(frames.methods) + 2)


def browser_data(frames: PicturedFrames, budget: float, share_of_frames: float) -> dict[str, Any]:
    """What ``browser.html`` reads. If not every frame fits, those that do are spread evenly over the split.

    Args:
        budget: In bytes of the page.
        share_of_frames: The most to show, from 0 to 1.
    """
    names = _spread(frames.names, math.ceil(share_of_frames * len(frames.names)))
    trial = [frames.load(name, frames.methods) for name in _spread(names, TRIAL_FRAMES)]
    for thumbnail in THUMBNAILS:
        frame_bytes = np.mean([_size(_entry(frame, frames, *thumbnail)) for frame in trial])
        if frame_bytes * len(names) <= HEADROOM * budget:
            break
    entries = []
    for name in _spread(names, int(HEADROOM * budget / frame_bytes)):
        entry = _entry(frames.load(name, frames.methods), frames, *thumbnail)
        budget -= _size(entry)
        if budget < 0:
            break
        entries.append(entry)
    metric = frames.group.metric(frames.metric)
    return {
        "label": frames.group.label,
        "methods": frames.methods,
        "metric": metric.label,
        "higherIsBetter": metric.direction == "↑",
        "isLayered": len(trial[0].predictions[frames.methods[0]]) > 1,
        "total": int(frames.group.first.value("frames") or len(frames.names)),
        "frames": entries,
    }


def _spread(names: list[str], count: int) -> list[str]:
    if count >= len(names):
        return names
    return [names[place] for place in np.linspace(0, len(names) - 1, count, dtype=int)]


def _entry(frame: Compared, frames: PicturedFrames, most_pixels: int, quality: int) -> dict[str, Any]:
    height, width = frame.photo.shape[:2]
    shrink = min(math.sqrt(most_pixels / (height * width)), 1)
    size = (max(round(width * shrink), 1), max(round(height * shrink), 1))

    def encoded(picture: Image.Image) -> str:
        return base64_webp(picture, quality)

    def surface(layers: np.ndarray) -> np.ndarray:
        """The farthest layer at each pixel, which is what lies behind any glass."""
        scaled = relative_to_median(layers) if frame.truth is None else layers
        return cv2.resize(scaled.max(0), size, interpolation=cv2.INTER_NEAREST_EXACT)

    predictions = [surface(layers) for layers in frame.predictions.values()]
    truth = None if frame.truth is None else surface(frame.truth)
    span = depth_span(np.stack(predictions) if truth is None else truth)
    scores = [frames.scores[method].get(frame.name, math.nan) for method in frame.predictions]
    return {
        "name": frame.name,
        "span": [_rounded(end) for end in span],
        "scores": [_rounded(score) for score in scores],
        "photo": encoded(Image.fromarray(cv2.resize(frame.photo, size, interpolation=cv2.INTER_AREA))),
        "truth": "" if truth is None else encoded(_coloured(truth, span)),
        "predictions": [encoded(_coloured(depth, span)) for depth in predictions],
    }


def _size(entry: dict[str, Any]) -> int:
    texts = [entry["name"], entry["photo"], entry["truth"], *entry["predictions"]]
    return sum(len(text) + TEXT_BYTES for text in texts)


def _rounded(value: float) -> float | None:
    return float(f"{value:.{SCORE_DIGITS}g}") if math.isfinite(value) else None


def _coloured(depth: np.ndarray, span: Span) -> Image.Image:
    """In the figures' colours. A palette is several times faster than matplotlib, over thousands of pictures."""
    near, far = span
    levels = np.log(depth.clip(near, far) / near) * ((_LEVELS - 1) / math.log(far / near))
    picture = Image.fromarray(np.where(depth > 0, np.rint(levels), _LEVELS).astype(np.uint8))
    picture.putpalette(_PALETTE.tobytes())
    return picture
