"""The default segmenter."""

from dataclasses import dataclass

import cv2
import numpy as np

from depthsuite.completion.segmenters.base import Segmenter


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

        smallest = max(int(self.min_share * picture.shape[0] * picture.shape[1]), 1)
        channels = -1 if picture.ndim == 3 else None
        labels = felzenszwalb(picture, self.scale, 0.5, smallest, channel_axis=channels)
        labels = (labels % 32767 + 1).astype(np.int16)
        if self.border:
            window = np.ones((2 * self.border + 1,) * 2, np.uint8)
            labels[cv2.dilate(labels, window) != cv2.erode(labels, window)] = 0
        return labels
