"""Metrics, as torchmetrics that agree at any batch size and process count."""

from depthsuite.metrics.dense import Delta, DepthMetric, SegmentSILog, completion_metrics, score_images
from depthsuite.metrics.layered import LayerErrors
from depthsuite.metrics.tuples import TupleAccuracy

__all__ = ["Delta", "DepthMetric", "LayerErrors", "SegmentSILog", "TupleAccuracy", "completion_metrics", "score_images"]
