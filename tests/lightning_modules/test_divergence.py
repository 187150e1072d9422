"""NaN in a batch, in the weights and in the scores."""

from pathlib import Path

import pytest
import torch

from depthsuite import Completion, InputError
from depthsuite.weights.checkpoints import read_checkpoint
from depthsuite.weights.tensors import not_finite
from lightning_modules import StarryGazer
from tests.support import outside
from tests.support.runs import results

UNLUCKY = f"--model={outside.HERE}.Unlucky"


def test_a_rare_bad_step_is_skipped_and_counted(cli, recipes):
    cli("run", f"--config={recipes['starrygazer']}", UNLUCKY, "--run_dir=out")
    assert results("out")["train/skipped_steps"] == 1
    assert not not_finite(read_checkpoint("out/checkpoints/last.ckpt").weights)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--model.last=99"], "5 of the last 8 steps"), (["--model.last=3", "--model.weights_too=true"], "At step 4")],
)
def test_a_diverged_run_stops_and_keeps_its_last_good_checkpoint(cli, recipes, flags, message):
    run = "run", f"--config={recipes['starrygazer']}", "--trainer.max_steps=8", "--save_every=1", "--run_dir=out"
    cli(*run, UNLUCKY, "--model.first=3", *flags, error=message)
    assert not results("out")["run/finished"] and "test/rmse" not in results("out")
    for path in Path("out/checkpoints").iterdir():
        assert not not_finite(read_checkpoint(path).weights)


def test_nan_weights_are_neither_tested_nor_exported(cli, recipes):
    cli("fit", f"--config={recipes['starrygazer']}", "--run_dir=out")
    content = torch.load("out/checkpoints/last.ckpt")
    next(iter(content["state_dict"].values()))[0] = torch.nan
    torch.save(content, "nan.ckpt")
    cli("test", "--ckpt_path=nan.ckpt", error="NaN or infinite weights")
    cli("export", "--ckpt_path=nan.ckpt", "--out=a.safetensors", error="NaN or infinite weights")
    assert not Path("a.safetensors").exists()


def test_a_nan_prediction_is_not_scored(trainer, scenes):
    network = outside.Median()
    network.forward = lambda image, prior, sparse: Completion(sparse / 0)
    with pytest.raises(InputError, match="prediction for '000000' is NaN"):
        trainer().test(StarryGazer(network), scenes())


def test_one_nan_batch_does_not_spoil_batch_statistics(trainer, scenes):
    network, calls = outside.Small(), []
    network.projection = torch.nn.Sequential(network.projection, torch.nn.BatchNorm2d(4))

    def spoil_second_call(module, inputs):
        calls.append(None)
        return inputs[0] * torch.nan if len(calls) == 2 else None

    network.projection.register_forward_pre_hook(spoil_second_call)
    fit = trainer(max_steps=3, num_sanity_val_steps=0)
    fit.fit(StarryGazer(network), scenes())
    assert fit.callback_metrics["train/skipped_steps"] == 1 and network.projection[1].running_mean.abs().min() > 0


def test_depths_that_are_not_positive_are_pointed_out(trainer, scenes):
    network = outside.Median()
    network.forward = lambda image, prior, sparse: Completion(-sparse)
    with pytest.warns(UserWarning, match="0 or negative"):
        trainer().test(StarryGazer(network), scenes())
