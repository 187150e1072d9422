"""Drawing tuples, and the benchmark's format for them."""

import json

import torch

from depthsuite.layered.tuples import draw_tuples, from_benchmark, to_benchmark
from depthsuite.metrics import TupleAccuracy
from depthsuite.scenes import render_scene


def test_drawn_tuples_are_true_and_survive_the_benchmark_format():
    layers = render_scene(0, "glass_tabletop", (42, 56)).nearest_layers()
    stored = json.dumps(to_benchmark(draw_tuples(layers, count=50, seed=0)))
    tuples = from_benchmark(json.loads(stored))
    metric = TupleAccuracy()
    metric.update(*(torch.from_numpy(part)[None] for part in (layers, *tuples)))
    assert [metric.counts()[f"{kind}/all"] for kind in ("pairs", "trips", "quads")] == [(50, 50)] * 3
    assert 0 < (~tuples.real).sum() < 20
