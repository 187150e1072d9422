"""Short fits on the device, with its loader processes and its mixed precision."""

import subprocess
import sys

import pytest
import torch
from lightning import Trainer

from datamodules import RenderedLayers, RenderedScenes
from depthsuite import GuidedRefiner, Muon, SeeGroupNetwork
from lightning_modules import SeeGroup, StarryGazer
from tests.support.runs import METHODS, results, scores

pytestmark = pytest.mark.gpu

SMALL = {"scenes": (6, 2, 2), "size": (42, 56), "batch_size": 2}
WORKERS = 2  # the default, up to twelve, would take longer to start than these fits take


def starrygazer(prior):
    module = StarryGazer(GuidedRefiner([[8, 16]]), points="uniform:60", lr=0.005)
    return module, RenderedScenes(prior=prior, crop=(32, 40), points="uniform:60", workers=WORKERS, **SMALL)


def seegroup():
    network = SeeGroupNetwork("tiny", short_side=42, outputs="counted")
    module = SeeGroup(network, optimizer=Muon, lr=0.005, encoder_lr=None)
    return module, RenderedLayers(augment=False, workers=WORKERS, **SMALL)


@pytest.mark.parametrize("method", METHODS)
def test_a_short_fit_in_bfloat16_learns(device, tiny_prior, tmp_path, method):
    torch.manual_seed(0)
    module, data = starrygazer(tiny_prior) if method == "starrygazer" else seegroup()
    trainer = Trainer(
        accelerator=device.type,
        devices=1,
        precision="bf16-mixed",
        max_steps=60,
        check_val_every_n_epoch=20,
        num_sanity_val_steps=0,
        default_root_dir=tmp_path,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    before = trainer.validate(module, data, verbose=False)[0]["val/loss"]
    trainer.fit(module, data)
    assert trainer.callback_metrics["val/loss"] < before - 0.03 * abs(before)
    assert module.bad_steps.count == 0


@pytest.mark.parametrize("method", METHODS)
def test_a_run_scores_as_its_checkpoint_does_on_the_cpu(device, cli, recipes, without_tf32, method):
    flags = [f"--config={recipes[method]}", f"--data.workers={WORKERS}"]
    if method == "seegroup":
        flags.append("--model.inference_precision=float32")
    else:
        flags.append("--data.prior=compact")
    cli("run", *flags, f"--trainer.accelerator={device.type}", "--run_dir=device")
    cli("test", "--ckpt_path=device/checkpoints/best.ckpt", "--trainer.accelerator=cpu", "--run_dir=cpu")
    key = "test/rmse" if method == "starrygazer" else "test/layer_all/pairs/all"
    assert scores("device")[key] == pytest.approx(scores("cpu")[key], rel=0.02, abs=0.01)


def test_two_devices_train_together_and_score_each_frame_once(device, recipes, tmp_path):
    if device.type == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    hardware = [f"--trainer.accelerator={device.type}", "--trainer.devices=2"]
    command = [sys.executable, "-m", "experiments", "run", f"--config={recipes['starrygazer']}", *hardware]
    finished = subprocess.run([*command, "--run_dir=run"], cwd=tmp_path, capture_output=True, text=True, timeout=250)
    assert finished.returncode == 0, finished.stderr
    assert results(tmp_path / "run")["test/frames"] == 5
