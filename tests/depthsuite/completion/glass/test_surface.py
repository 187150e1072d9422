"""The depth of glass, with the shipped weights."""

import numpy as np
import pytest

from depthsuite import Completer, InputError, Linear
from depthsuite.scenes import render_scene
from tests.depthsuite.completion.examples import Given


@pytest.fixture(scope="module")
def completer():
    return Completer(refiner=Linear())


def door(size):
    """A pane in a tilted wall, through which the sensor sees a wall twice as far."""
    rows, columns = np.mgrid[: size[0], : size[1]] / np.reshape(size, (2, 1, 1))
    wall = (1 / (0.5 + 0.15 * columns)).astype(np.float32)
    glass = (abs(rows - 0.5) < 0.35) & (abs(columns - 0.5) < 0.25)
    photo = np.where(glass, 90, 200).astype(np.uint8)
    return photo, np.where(glass, 4, wall), wall, glass


@pytest.mark.parametrize("size", [(120, 160), (241, 333)])
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_mask_puts_a_pane_in_its_wall_and_changes_nothing_else(completer, size, unit):
    photo, sensed, wall, glass = door(size)
    sensed[::2] = 0
    result = completer(photo, sensed * unit, keep_measured=True, glass_mask=glass)
    assert np.mean(abs(result.depth / unit / wall - 1)[glass]) < 0.05
    assert np.array_equal(result.depth[~glass], completer(photo, sensed * unit, keep_measured=True).depth[~glass])
    assert result.overruled == pytest.approx(glass.mean(), abs=0.03)


def test_a_mask_may_be_empty_full_or_smaller(completer):
    photo, sensed, _, glass = door((48, 64))
    assert np.array_equal(completer(photo, sensed, glass_mask=glass & False).depth, completer(photo, sensed).depth)
    for mask in (glass | True, glass[::2, ::2].astype(np.uint8) * 255):
        depth = completer(photo, sensed, glass_mask=mask).depth
        assert ((depth > 0.5) & (depth < 5)).all()
    with pytest.raises(InputError, match="glass mask is 48x48"):
        completer(photo, sensed, glass_mask=glass[:, :48])


def test_detected_glass_is_nearer_the_truth_than_the_readings(downloaded):
    downloaded("facebook/dinov2-small")
    scene = render_scene(10**9 + 1, "glass_front", (168, 224))
    first, behind = scene.layers[0], scene.layers.max(0)
    glass = behind > first
    result = Completer(glass=True)(scene.image, behind)
    assert np.median(abs(result.depth - first)[glass]) < 0.2 * np.median((behind - first)[glass])


def test_glass_with_no_reading_around_it_is_a_guess():
    photo, sensed, _, glass = door((120, 160))
    given = Completer(Given(1 / sensed))
    result = given(photo, sensed * glass, glass_mask=glass, surfaces=True)
    assert np.array_equal(result.glass, glass) and not result.surfaces[glass].any()
    assert (result.uncertainty > 0.4 * result.depth)[glass].all()
    assert given(photo, sensed, glass_mask=glass, surfaces=True).surfaces[glass].all()


def test_the_refiner_of_glass_is_not_the_main_one():
    with pytest.raises(InputError, match="glass_ckpt"):
        Completer(ckpt_path="glass_refiner")
