"""What an exported refiner makes of missing points."""

import numpy as np
import onnxruntime
import pytest

from depthsuite.export.onnx import export_onnx
from depthsuite.weights.sources import open_weights
from tests.support import trees


def test_a_graph_copes_with_infinity_one_point_and_none(tmp_path):
    export_onnx(open_weights("refiner"), tmp_path / "a.onnx", (48, 64))
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    photo, depth = trees.frame(0, (48, 64))

    def run(sparse):
        maps = {"image": photo.transpose(2, 0, 1), "sparse": sparse[None], "prior": depth.min() / depth[None]}
        return session.run(["depth"], {name: np.float32(values[None]) for name, values in maps.items()})[0][0, 0]

    sparse = trees.thinned(depth)
    assert np.array_equal(run(np.where(sparse > 0, sparse, np.inf)), run(sparse))
    one = np.zeros_like(sparse)
    assert not run(one).any()
    one[20, 20] = 2
    assert run(one)[20, 20] == pytest.approx(2, rel=0.05)
