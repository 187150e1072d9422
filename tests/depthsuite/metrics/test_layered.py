"""Dense errors of layered depth."""

import torch

from depthsuite.metrics import LayerErrors


def test_layer_errors_ignore_scale_and_shift_and_count_layers():
    truth = torch.rand(1, 4, 6, 6).add(0.1).cumsum(1) * (torch.arange(4) < 2).view(1, 4, 1, 1)
    preds = (3 * truth + 1) * (truth > 0)
    preds[0, 1, :3] = 0
    errors = LayerErrors()
    errors.update(preds, truth)
    values = errors.compute()
    assert values["layer1/rmse"] < 1e-5
    assert (values["layer3/found"], values["count_error"]) == (0.5, 0.5)


def test_updates_after_a_reset_under_inference_mode():
    truth = torch.tensor([1.0, 2.0, 0.0, 0.0]).view(1, 4, 1, 1)
    errors = LayerErrors()
    with torch.inference_mode():
        errors.update(torch.zeros_like(truth), truth)
        errors.reset()
    errors.update(truth, truth)
    assert errors.compute()["count_error"] == 0
