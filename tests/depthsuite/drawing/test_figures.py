import io

import numpy as np
import pytest
from PIL import Image

from depthsuite.drawing.comparisons import Box, Compared, methods_by_frames, most_telling_box
from depthsuite.drawing.plots import Series, line_plot, pattern_plot
from depthsuite.drawing.style import encode


def frame(depth, size=(12, 18), **predictions):
    maps = {name: np.full((1, *size), value, np.float32) for name, value in predictions.items()}
    return Compared("frame", np.zeros((*size, 3), np.uint8), np.full((1, *size), depth, np.float32), maps)


def test_a_plot_is_a_column_wide_and_its_names_stay_text():
    names = [r"$\broken{$", "_hidden"]
    figure = line_plot([Series(name, style, {1: [1, 3], 2: [2]}) for style, name in enumerate(names)], "x", "y")
    assert Image.open(io.BytesIO(encode(figure, "png"))).width == 3.25 * 300
    assert b"/Type3" not in encode(figure, "pdf")
    assert [text.get_text() for text in figure.legends[0].texts] == names


def test_patterns_that_are_not_counts_are_categories():
    axes = pattern_plot({"a": {"uniform:50": [1], "lines:16": [2]}}, {"a": 0}, "y").axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["uniform:50", "lines:16"]


def test_all_tiles_share_their_scales():
    figure = methods_by_frames([frame(2, a=4), frame(4, a=4), frame(8, a=4)])
    colours = np.array([axes.images[0].get_array()[0, 0, :3] for axes in figure.axes[:12]]).reshape(3, 4, 3)
    _, truths, depths, errors = (list(map(tuple, tiles)) for tiles in colours.swapaxes(0, 1))
    assert len(set(truths)) == 3 and set(depths) == {truths[1]}
    assert errors[0] == errors[2] != errors[1]  # 100% and 50% are both past the top


def test_the_inset_is_where_the_methods_differ_and_not_where_both_fail():
    first, second = np.zeros((2, 12, 18))
    first[:2, :3] = second[:2, :3] = 0.2
    second[7:9, 11:14] = 0.1
    assert most_telling_box([np.ma.array(first), np.ma.array(second)]) == Box(7, 11, 2, 3)
    assert most_telling_box([np.ma.array(second)]) == Box(0, 0, 2, 3)


@pytest.mark.parametrize("size", [(40, 10), (10, 40)])
def test_eight_methods_fit_a_page(size):
    figure = methods_by_frames([frame(2, size, **dict.fromkeys("abcdefgh", 2))])
    assert figure.get_figwidth() == 3.25 and figure.get_figheight() < 8.5
