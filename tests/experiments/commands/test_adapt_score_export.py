"""adapt, score and export, as a user runs them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from datamodules.folder import Folder
from depthsuite import Completer, LayerEstimator
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.records.folder import read_results
from depthsuite.weights.sources import open_weights
from tests.support import SEEGROUP_REFERENCE, trees

TINY_LAYERS = SEEGROUP_REFERENCE / "tiny_weights.safetensors"


@pytest.mark.parametrize("parts", [["rgb"], ["rgb", "sparse"]])
def test_adapt_changes_the_weights_without_truth(cli, tmp_path, tiny_prior, parts):
    trees.folder(tmp_path / "mine", parts)
    for path in tmp_path.glob("mine/sparse/*.png"):  # a sensor with a fault to learn: its odd columns read too far
        trees.save(path, (read_depth(path) * (1 + 0.1 * (np.arange(64) % 2))).astype(np.uint16))
    printed = cli(
        "adapt", "mine", "--out=mine.safetensors", f"--prior={tiny_prior}", "--steps=8", "--data.crop=[32,48]"
    )
    assert Completer(ckpt_path="mine.safetensors").prior.source in tiny_prior
    shipped, adapted = open_weights("refiner").weights, open_weights("mine.safetensors").weights
    assert "the adapted weights" in printed and not any(torch.equal(shipped[name], adapted[name]) for name in shipped)


def test_adapt_keeps_the_shipped_weights_when_it_does_harm(cli, tmp_path, tiny_prior):
    trees.folder(tmp_path / "mine")
    flags = f"--prior={tiny_prior}", "--steps=2", "--data.crop=[32,48]", "--model.lr=0.05"
    assert "no gain" in cli("adapt", "mine", "--out=mine.safetensors", *flags)
    torch.testing.assert_close(
        open_weights("mine.safetensors").weights, open_weights("refiner").weights, rtol=0, atol=0
    )


def test_truth_in_whole_numbers_needs_its_scale(tmp_path):
    with pytest.raises(ValueError, match=r"--data\.scale 1000"):
        Folder(root=str(trees.folder(tmp_path)), prior=None).samples("test")[0]


def test_score_rates_saved_predictions_as_test_does(cli, tmp_path):
    trees.nyu(tmp_path / "nyu", "h5")
    recipe = "--config=baselines/nyu_linear", "--data.root=nyu"
    cli("test", *recipe, "--run_dir=direct")
    cli(
        "predict",
        *recipe,
        "--run_dir=saved",
        '--trainer.callbacks+={"class_path": "PredictionWriter", "init_args": {"with_inputs": true}}',
    )
    assert np.count_nonzero(np.load("saved/sparse/00000.npy")) == 500
    cli("score", "saved/predictions", *recipe, "--run_dir=scored")
    assert read_results(Path("scored"))["test/rmse"] == pytest.approx(
        read_results(Path("direct"))["test/rmse"], abs=1e-4
    )
    cli("score", "saved/predictions", *recipe, "--scale=256", error="unit is wrong")
    Path("saved/predictions/00001.png").unlink()
    cli("score", "saved/predictions", *recipe, error="'00001' has no prediction")


def test_onnx_completion_equals_pytorch(cli, tmp_path, tiny_prior):
    trees.folder(tmp_path)
    cli("export", "--out=a.onnx", "--size", 48, 64, f"--prior={tiny_prior}")
    photo, sparse = read_photo(Path("rgb/0.png")), read_depth(Path("sparse/0.png"))
    inputs = {"image": np.float32(photo.transpose(2, 0, 1)[None]), "sparse": sparse[None, None]}
    depth = onnxruntime.InferenceSession("a.onnx").run(["depth"], inputs)[0][0, 0]
    assert depth == pytest.approx(Completer(tiny_prior, precision="float32")(photo, sparse).depth, rel=5e-3)


def test_onnx_layers_equal_pytorch(cli):
    cli("export", f"--ckpt_path={TINY_LAYERS}", "--out=a.onnx", "--size", 48, 64)
    photo = trees.frame(0, (48, 64))[0]
    depth = onnxruntime.InferenceSession("a.onnx").run(
        ["depth"], {"image": np.float32(photo.transpose(2, 0, 1)[None])}
    )[0][0]
    assert np.isclose(depth, LayerEstimator(TINY_LAYERS, precision="float32")(photo).depth, rtol=1e-3).mean() > 0.999


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from experiments.main import _parser; _parser()", "torch"),
        (
            "from depthsuite import Completer, LayerEstimator, metrics; import experiments.commands.complete.work",
            "lightning",
        ),
    ],
)
def test_light_paths_stay_light(code, absent):
    subprocess.run([sys.executable, "-c", f"{code}; import sys; assert '{absent}' not in sys.modules"], check=True)
