"""Dense metrics and their formulas, against NumPy and worked examples."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from depthsuite import InputError
from depthsuite.metrics import Delta, SegmentSILog, completion_metrics


def reference(pred, truth):
    pred, truth = pred[truth > 0].astype(float), truth[truth > 0].astype(float)
    log_error, ratio = np.log(pred) - np.log(truth), np.maximum(pred / truth, truth / pred)
    return {
        "rmse": np.sqrt(np.mean((pred - truth) ** 2)),
        "mae": np.mean(abs(pred - truth)),
        "irmse": np.sqrt(np.mean((1 / pred - 1 / truth) ** 2)),
        "imae": np.mean(abs(1 / pred - 1 / truth)),
        "rel": np.mean(abs(pred - truth) / truth),
        "silog": np.var(log_error),
        "silog_kitti": np.std(log_error),
        **{f"delta{k}": np.mean(ratio < 1.25**k) for k in (1, 2, 3)},
    }


def maps(seed, count=5):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(0.5, 80, (count, 1, 9, 11)).astype(np.float32)
    return truth * rng.lognormal(0, 0.4, truth.shape).astype(np.float32), truth * (rng.random(truth.shape) < 0.7)


def flat(*values):
    return torch.tensor(values).view(-1, 1, 1, 1).expand(-1, 1, 4, 4)


@given(st.integers(0, 999), st.integers(1, 5))
def test_equal_to_numpy_at_any_batch_size(seed, batch):
    preds, truth = maps(seed)
    metrics = completion_metrics()
    for first in range(0, 5, batch):
        metrics.update(torch.from_numpy(preds[first : first + batch]), torch.from_numpy(truth[first : first + batch]))
    expected = [reference(*pair) for pair in zip(preds, truth, strict=True)]
    assert metrics.compute().keys() == expected[0].keys()
    for name, value in metrics.compute().items():
        assert float(value) == pytest.approx(np.mean([image[name] for image in expected]), rel=1e-9)


def test_worked_example():
    values = completion_metrics()(flat(2.5), flat(2.0))
    expected = {"rmse": 0.5, "irmse": 0.1, "rel": 0.25, "delta1": 0, "silog": 0}
    assert {name: float(values[name]) for name in expected} == pytest.approx(expected)


def test_images_are_averaged_not_pooled():
    assert completion_metrics()(flat(3.0, 5.0), flat(3.0, 3.0))["rmse"] == 1


def test_deltas_that_agree_at_first_stay_apart():
    metrics = completion_metrics()
    metrics.update(flat(9.0), flat(1.0))
    metrics.update(flat(1.4), flat(1.0))
    assert (metrics.compute()["delta1"], metrics.compute()["delta2"]) == (0, 0.5)


def test_any_threshold():
    assert Delta(1.05)(flat(1.04, 1.06), flat(1.0, 1.0)) == 0.5


def test_an_image_without_truth_is_skipped_and_counted():
    metrics = completion_metrics()
    metrics.update(flat(3.0, 5.0, 1.0), flat(2.0, 0.0, torch.nan))
    assert (metrics.compute()["rmse"], metrics["rmse"].skipped) == (1, 2)


def test_a_hole_in_the_prediction_is_finite_and_wrong():
    values = completion_metrics()(flat(0.0), flat(2.0))
    assert all(value.isfinite() for value in values.values())
    assert values["delta3"] == 0


def test_shapes_must_agree():
    with pytest.raises(InputError, match="B, 1, H, W"):
        completion_metrics().update(torch.ones(1, 4, 4), torch.ones(1, 1, 4, 4))


@given(st.integers(0, 999))
def test_segment_silog(seed):
    preds, truth = maps(seed, 2)
    labels = np.random.default_rng(seed).integers(0, 4, truth.shape)
    expected = [
        np.mean([reference(p, t * (s == k))["silog"] for k in (1, 2, 3)])
        for p, t, s in zip(preds, truth, labels, strict=True)
    ]
    assert float(SegmentSILog()(*map(torch.from_numpy, (preds, truth, labels)))) == pytest.approx(np.mean(expected))


def test_updates_after_a_reset_under_inference_mode():
    metrics = completion_metrics()
    with torch.inference_mode():
        metrics.update(flat(9.0), flat(2.0))
        metrics.reset()
    metrics.update(flat(3.0), flat(2.0))
    assert metrics.compute()["rmse"] == 1
