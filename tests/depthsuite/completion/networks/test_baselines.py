"""The methods with nothing to train."""

import pytest
import torch

from depthsuite.completion.networks.baselines import BASELINES
from tests.depthsuite.completion.examples import GREY, ROWS, SLOPE, points, rel, tensor


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("where", [True, ROWS == 50])
def test_baselines_are_finite_and_near(name, where):
    image = torch.from_numpy(GREY).permute(2, 0, 1)[None]
    baseline = BASELINES[name]()
    further_inputs = baseline.select_inputs({"segments": tensor(ROWS // 60 + 1)})
    depth = baseline(image, tensor(1 / SLOPE), tensor(points(SLOPE, 150, where)), **further_inputs).depth
    assert rel(depth[0, 0].numpy(), SLOPE) < (0.03 if where is True else 0.3)
