"""Tuple accuracy."""

import json

import pytest
import torch

from depthsuite.layered.decoding import decode
from depthsuite.layered.tuples import LAYER_IDS, PADDING, from_benchmark
from depthsuite.metrics import TupleAccuracy
from tests.depthsuite.layered.helpers import CASES, faithful
from tests.support import SEEGROUP_REFERENCE


def test_tuple_counts():
    reference = json.loads((SEEGROUP_REFERENCE / "tuples.json").read_text())
    metric = TupleAccuracy()
    layers = decode(faithful(CASES["tuples/depth"][None], CASES["tuples/scale"][None]))
    metric.update(
        layers.depth, *(torch.from_numpy(part)[None] for part in from_benchmark(reference["tuples"]["layer_all"]))
    )
    assert metric.counts() == {name: tuple(counts) for name, counts in reference["correct_and_total"].items()}


def score_a_pair(metric, second_layer_id=3):
    """Score the first layer of one pixel against another of its layers."""
    preds = torch.tensor([1.0, 2.0, 3.0, 4.0]).view(1, 4, 1, 1)
    unused = [PADDING] * 3
    tuples = torch.tensor([[[[0, 0, 1], [0, 0, second_layer_id], unused, unused]]])
    metric.update(preds, tuples, torch.tensor([[True]]))


@pytest.mark.parametrize("layer_id", range(-9, 18))
def test_only_the_benchmarks_layer_ids_are_scored(layer_id):
    metric = TupleAccuracy()
    score_a_pair(metric, layer_id)
    _, total = metric.counts()["pairs/all"]
    assert total == (1 if layer_id in LAYER_IDS else 0)


def test_updates_after_a_reset_under_inference_mode():
    """``Trainer.validate`` resets metrics in that mode, and a later ``fit`` updates them outside it."""
    metric = TupleAccuracy()
    with torch.inference_mode():
        score_a_pair(metric)
        metric.reset()
    score_a_pair(metric)
    assert metric.counts()["pairs/all"] == (1, 1)
