"""Segment Anything, with its real weights."""

from depthsuite.completion.segmenters import SamSegmenter
from tests.depthsuite.completion.examples import shape_overlap


def test_it_finds_a_shape(downloaded):
    downloaded("facebook/sam-vit-base")
    assert shape_overlap(SamSegmenter(max_prompts=16)) > 0.8
