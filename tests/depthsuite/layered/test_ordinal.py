import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.layered.ordinal import ordinal_levels


@given(st.integers(0, 999), st.floats(0.01, 4))
def test_levels_keep_the_order_of_depths_however_they_are_spread(seed, spread):
    rng = np.random.default_rng(seed)
    layers = np.sort(rng.lognormal(0, spread, (4, 60, 80)), axis=0).astype(np.float32)
    layers[np.arange(4)[:, None, None] >= rng.integers(0, 5, (60, 80))] = 0
    levels = ordinal_levels(layers).astype(int)
    assert np.array_equal(levels > 0, layers > 0)
    assert (np.diff(levels, axis=0)[layers[1:] > 0] > 0).all()
    first, second = rng.choice(np.flatnonzero(layers), (2, 20_000))
    agrees = np.sign(levels.flat[first] - levels.flat[second]) == np.sign(layers.flat[first] - layers.flat[second])
    assert agrees.mean() > 0.999


def test_no_layers_and_one_depth():
    assert not ordinal_levels(np.zeros((4, 2, 2))).any()
    assert ordinal_levels(np.ones((1, 2, 2))).all()
