"""The default segmenter."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsuite.completion.segmenters.base import Segmenter

SMOOTHING = 0.5  # the deviation of the blur before merging, in pixels
MAX_LABEL = np.iinfo(np.int16).max


@dataclass
class GraphSegmenter(Segmenter):
    """Felzenszwalb and Huttenlocher's graph merging: no model, and no gaps unless asked.

    Args:
        scale: Larger values merge more.
        min_share: The smallest segment, as a share of the picture.
        border: Pixels left unlabelled on each side of a boundary, to study gaps without SAM.
    """

    scale: float = 120.0
    min_share: float = 0.002
    border: int = 0

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        from skimage.segmentation import felzenszwalb

        height, width = picture.shape[:2]
        min_pixels = max(int(self.min_share * height * width), 1)
        channel_axis = -1 if picture.ndim == 3 else None
        labels = felzenszwalb(picture, self.scale, sigma=SMOOTHING, min_size=min_pixels, channel_axis=channel_axis)
        labels = (labels % MAX_LABEL + 1).astype(np.int16)  # from 1, since 0 means no segment
        if self.border:
            side = 2 * self.border + 1
            window = np.ones((side, side), np.uint8)
            near_boundary = cv2.dilate(labels, window) != cv2.erode(labels, window)
            labels[near_boundary] = 0
        return labels
