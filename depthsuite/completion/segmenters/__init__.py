"""Segmenters: a picture in, a label map out."""

from depthsuite.completion.segmenters.base import Segmenter, depth_picture
from depthsuite.completion.segmenters.graph import GraphSegmenter
from depthsuite.completion.segmenters.sam import SamSegmenter

__all__ = ["GraphSegmenter", "SamSegmenter", "Segmenter", "depth_picture"]
