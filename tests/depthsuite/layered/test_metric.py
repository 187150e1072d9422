import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.completion.completer import CompletedDepth
from depthsuite.completion.glass.surface import GlassSurface
from depthsuite.layered.metric import metric_layers
from depthsuite.layered.relative import EstimatedLayers

SIZE = 32, 48
GLASS = np.zeros(SIZE, bool)
GLASS[:, 16:32] = True
WALL = np.broadcast_to(np.linspace(4, 6, SIZE[0], dtype=np.float32)[:, None], SIZE)


def full(value):
    return np.full(SIZE, value, np.float32)


def true_layers():
    """Two panes, at 1 and 2 m, before a part of a wall."""
    return np.stack([np.where(GLASS, 1, WALL), GLASS * 2, GLASS * WALL, 0 * WALL]).astype(np.float32)


def in_metres(relative, sensed):
    glass = GlassSurface(GLASS, full(1), full(0.02))
    return metric_layers(EstimatedLayers(relative, relative), CompletedDepth(sensed, full(0.01)), glass)


@given(st.floats(0.1, 10), st.floats(0, 5))
def test_any_scale_and_shift_of_the_true_layers_gives_them_back(scale, shift):
    truth = true_layers()
    layers = in_metres(np.where(truth > 0, scale * truth + shift, 0), WALL.copy())
    assert layers.depth == pytest.approx(truth, rel=1e-3)
    assert np.array_equal(layers.uncertainty > 0, truth > 0)


def test_readings_of_the_glass_itself_leave_the_other_layers_behind_it():
    layers = in_metres(true_layers(), true_layers()[0])
    assert (np.diff(layers.depth[:3, GLASS], axis=0) > 0.1).all()
    assert (layers.uncertainty[2, GLASS] > 10 * layers.uncertainty[0, GLASS]).all()


def test_layers_that_tie_come_apart():
    relative = (true_layers() > 0).astype(np.float32)
    assert (np.diff(in_metres(relative, WALL.copy()).depth[:3, GLASS], axis=0) > 0).all()
