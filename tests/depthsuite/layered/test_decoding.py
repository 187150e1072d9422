"""From components to layers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.layered.decoding import Components, decode, decode_tuples
from depthsuite.metrics import TupleAccuracy
from tests.depthsuite.layered.helpers import faithful


@given(st.integers(0, 999))
def test_decoding_follows_the_written_rule(seed):
    torch.manual_seed(seed)
    depth, scale = torch.rand(1, 4, 1, 30) * 0.1, 1.01 + 1.3 * torch.rand(1, 4, 1, 30)
    layers = decode(faithful(depth, scale)).depth
    for x in range(30):
        kept = []
        for d, b in sorted(zip(depth[0, :, 0, x].tolist(), scale[0, :, 0, x].tolist(), strict=True)):
            if -np.log(b - 1) > 0.01 and d > 0.02 and (not kept or d - kept[-1] > 0.02):
                kept.append(d)
        assert layers[0, :, 0, x].tolist() == kept + [0] * (4 - len(kept))


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_counted_decoding_has_no_scale(unit):
    depth, weight = torch.tensor([[5.0, 1.0, 3.0, 1.01], [0.97, 0.6, 0.02, 0.38]]).view(2, 1, 4, 1, 1)
    layers = decode(Components(depth * unit, torch.ones_like(depth), None, weight.logit()))
    assert (layers.depth.flatten() / unit).tolist() == pytest.approx([1, 5, 0, 0])


@given(st.integers(0, 999), st.sampled_from([0, 1, 300]), st.booleans())
def test_decoding_at_the_tuples_scores_as_decoding_everything(seed, count, counted):
    torch.manual_seed(seed)
    depth, scale, logit = torch.rand(2, 4, 9, 7), torch.rand(2, 4, 9, 7), torch.randn(2, 4, 9, 7)
    components = Components(depth, scale, None, logit) if counted else Components(depth, scale, logit)
    shape = 2, count, 4
    tuples = torch.stack(
        [torch.randint(-1, 8, shape), torch.randint(-1, 10, shape), torch.randint(4, shape) * 2 + 1], 3
    )
    tuples[:, ::2, 3] = tuples[:, ::4, 2] = -1
    real, everywhere, at_points = torch.rand(2, count) < 0.8, TupleAccuracy(), TupleAccuracy()
    everywhere.update(decode(components).depth, tuples.int(), real)
    at_points.update(*decode_tuples(components, tuples.int()), real)
    assert at_points.counts() == everywhere.counts()
