"""``Completer`` under ``torch.compile``."""

import pytest
import torch

from depthsuite import Completer, GuidedRefiner
from tests.depthsuite.priors.test_priors import depth_anything
from tests.support import trees


@pytest.mark.parametrize("family", ["compact", "depth_anything"])
def test_a_compiled_completer_is_one_graph(family, tiny_prior, tmp_path, monkeypatch):
    """A break would split the CUDA graph, and a second trace would cost minutes."""
    graphs, compile = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda work, **_: compile(work, backend=backend, fullgraph=True))
    depth_anything(tmp_path)
    prior = tiny_prior if family == "compact" else str(tmp_path)
    compiled, eager = (Completer(prior, precision="float32", compile=choice) for choice in (True, False))
    for seed in range(2):
        photo, depth = trees.frame(seed, (48, 64))
        sparse = trees.thinned(depth)
        assert compiled(photo, sparse, name=str(seed)).depth == pytest.approx(eager(photo, sparse).depth, rel=1e-4)
    assert len(graphs) == 1


def test_a_refiner_with_every_option_is_one_graph(batch):
    refiner = GuidedRefiner([[8, 16]], context=True)
    inputs = batch["image"], batch["prior"], batch["depth"] * (torch.rand_like(batch["depth"]) < 0.02)
    traced = torch.compile(refiner, backend="eager", fullgraph=True)(*inputs)
    torch.testing.assert_close(traced.extras, refiner(*inputs).extras)
