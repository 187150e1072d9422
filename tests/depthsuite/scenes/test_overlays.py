"""Glass over photos."""

from typing import get_args

import numpy as np
import pytest

from depthsuite.scenes.overlays import Backdrop, OverlayKind, draw_overlay

SIZE = 42, 56
GREY = np.full((60, 80, 3), 128, np.uint8)


def draw(seed, kind, reflected=GREY):
    depth = np.linspace(1, 3, 80, dtype=np.float32)[None].repeat(60, 0)
    return draw_overlay(seed, kind, SIZE, Backdrop(GREY, depth), [reflected, GREY])


@pytest.mark.parametrize("kind", get_args(OverlayKind))
@pytest.mark.parametrize("seed", range(3))
def test_overlays_are_seeded_and_the_photo_lies_behind_the_glass(kind, seed):
    image, layers = draw(seed, kind)
    assert np.array_equal(image, draw(seed, kind)[0])
    assert (image.shape, layers.shape[1:]) == ((*SIZE, 3), SIZE)
    assert np.isfinite(layers).all() and (layers[0] > 0).all()
    assert ((layers[1:] == 0) | (layers[1:] >= layers[:-1])).all()
    assert (len(layers) > 1) == (kind not in ("photo", "photo_regraded"))


@pytest.mark.parametrize("seed", range(6))
def test_a_photo_and_its_depth_are_cropped_and_mirrored_together(seed):
    ramp = np.linspace(40, 160, 80, dtype=np.float32)[None].repeat(60, 0)
    photo = np.dstack([ramp] * 3).astype(np.uint8)
    image, layers = draw_overlay(seed, "photo", SIZE, Backdrop(photo, ramp), [GREY, GREY])
    assert np.corrcoef(image.mean((0, 2)), layers[0].mean(0))[0, 1] > 0.98


def test_the_reflection_shows_where_the_layers_say_there_is_glass():
    stripes = GREY * (np.arange(80)[:, None] // 8 % 2).astype(np.uint8)
    on_glass = elsewhere = 0
    for seed in range(4):
        plain, layers = draw(seed, "photo_panes")
        change = abs(draw(seed, "photo_panes", stripes)[0].astype(float) - plain).mean(2)
        on_glass += change[layers[1] > 0].mean()
        elsewhere += np.median(change[layers[1] == 0])
    assert on_glass > 3 * elsewhere
