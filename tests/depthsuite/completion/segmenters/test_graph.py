"""The default segmenter."""

from depthsuite.completion.segmenters import GraphSegmenter
from tests.depthsuite.completion.examples import shape_overlap


def test_it_finds_a_shape():
    assert shape_overlap(GraphSegmenter()) > 0.8
