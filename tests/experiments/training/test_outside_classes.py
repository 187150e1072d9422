"""A researcher's own classes, named by import path."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from depthsuite import Completer, InputError, LayerEstimator
from depthsuite.weights.checkpoints import read_tensors
from depthsuite.weights.sources import open_weights
from experiments.sweeps.sweep import PROGRAM
from tests.support import outside, trees
from tests.support.interruptions import callback_flag
from tests.support.runs import results, same_weights, scores

OURS = outside.HERE
OWN_DATA = f"--data={OURS}.Generated", f"--data.prior={OURS}.Brightness"


@pytest.fixture
def own(cli, recipes):
    return lambda command, *args, **expect: cli(command, f"--config={recipes['starrygazer']}", *args, **expect)


def test_own_network_loss_prior_and_data_train_resume_test_and_export(cli, own):
    parts = (
        f"--model.network={OURS}.Small",
        f"--model.criterion={OURS}.LearnedLoss",
        "--model.optimizer=torch.optim.SGD",
    )
    own("run", *OWN_DATA, *parts, "--run_dir=whole")
    own("run", *OWN_DATA, *parts, callback_flag("Terminate", step=2), "--run_dir=broken", error="")
    cli("fit", "--ckpt_path=broken/checkpoints/last.ckpt", error=f"--model.criterion {OURS}.LearnedLoss")
    cli("run", "--run_dir=broken")
    assert same_weights("whole/checkpoints/last.ckpt", "broken/checkpoints/last.ckpt")
    best = "whole/checkpoints/best.ckpt"
    cli("test", f"--ckpt_path={best}", "--run_dir=again")
    assert scores("again") == scores("whole")

    cli("export", f"--ckpt_path={best}", "--out=a.safetensors")
    trained, exported = read_tensors(best), read_tensors("a.safetensors")
    assert exported["head.weight"].dtype == torch.float16
    assert all(torch.equal(exported[name], trained[name]) for name in ("projection.weight", "large_count"))
    photo, depth = trees.frame(0, (42, 56))
    sparse = trees.thinned(depth)
    expected = Completer(ckpt_path=best)(photo, sparse).depth
    assert Completer(ckpt_path="a.safetensors")(photo, sparse).depth == pytest.approx(expected, rel=1e-3)

    printed = cli("export", f"--ckpt_path={best}", "--out=a.onnx", "--size", 42, 56, f"--prior={OURS}.Brightness")
    assert "takes: image, sparse." in printed
    inputs = {"image": np.float32(photo.transpose(2, 0, 1)[None]), "sparse": np.float32(sparse[None, None])}
    assert onnxruntime.InferenceSession("a.onnx").run(None, inputs)[0][0, 0] == pytest.approx(expected, rel=1e-3)


def test_a_network_gets_segments_and_intrinsics_everywhere(cli, own, tmp_path):
    own("run", *OWN_DATA, f"--model.network={OURS}.Calibrated", "--data.segmenter.scale=30", "--run_dir=out")
    best = "--ckpt_path=out/checkpoints/best.ckpt"
    trees.folder(tmp_path, count=1)
    Path("k.txt").write_text("60 60 32 24")
    folder = "--config=starrygazer/folder", "--data.root=.", "--data.scale=1000", "--data.segmenter.scale=30"
    cli("predict", *folder, best, error="needs the camera's intrinsics")
    cli("predict", *folder, best, "--data.intrinsics=k.txt", "--run_dir=predicted")
    cli("complete", "rgb/0.png", "sparse/0.png", best, "--scale=1000", "--out=a.npy", "--intrinsics=k.txt", "--force")
    assert np.load("a.npy") == pytest.approx(np.load("predicted/predictions/0.npy"), rel=1e-5)
    with pytest.raises(InputError, match="needs the camera's intrinsics"):
        Completer(ckpt_path="out/checkpoints/best.ckpt")(*trees.frame(0, (42, 56)))
    assert "takes: image, sparse, prior, segments, intrinsics." in cli("export", best, "--out=a.onnx", "--size", 42, 56)


def test_a_method_without_parameters_is_tested(own):
    for command in ("test", "run"):
        own(command, f"--model.network={OURS}.Median", "--data.prior=null", f"--run_dir={command}")
    assert scores("test") == scores("run") and results("test")["test/frames"] == 5
    depth = Completer(refiner=outside.Median())(
        np.zeros((8, 8, 3), np.uint8), np.diag([0, 0, 0, 0, 0, 1.0, 2, 9])
    ).depth
    assert (depth == 2).all()


def test_a_subclass_of_a_shipped_network_has_no_shipped_weights(own):
    own("test", f"--model.network={OURS}.Narrow", error="No weights ship for Narrow")


def test_an_own_layered_network_trains_and_exports(cli, recipes):
    cli("run", f"--config={recipes['seegroup']}", f"--model.network={OURS}.SmallLayers", "--run_dir=out")
    cli("export", "--ckpt_path=out/checkpoints/best.ckpt", "--out=a.onnx", "--size", 42, 56)
    photo = trees.frame(0, (42, 56))[0]
    depth = onnxruntime.InferenceSession("a.onnx").run(None, {"image": np.float32(photo.transpose(2, 0, 1)[None])})[0]
    expected = LayerEstimator("out/checkpoints/best.ckpt", precision="float32")(photo).depth
    assert np.isclose(depth[0], expected, rtol=1e-3).mean() > 0.999


def test_an_export_leaves_out_only_what_is_still_as_fetched(cli, downloaded):
    downloaded("facebook/dinov2-small")
    from dataclasses import replace

    from depthsuite import CompactDepth
    from depthsuite.export.safetensors import export_safetensors

    checkpoint = open_weights("compact_prior")
    state = checkpoint.build(CompactDepth).state_dict()
    state["backbone.cls_token"] = state["backbone.cls_token"] + 1
    export_safetensors(replace(checkpoint, weights=state), Path("a.safetensors"))
    assert [name for name in read_tensors("a.safetensors") if name.startswith("backbone.")] == ["backbone.cls_token"]
    torch.testing.assert_close(open_weights("a.safetensors").build(CompactDepth).state_dict(), state, rtol=0, atol=0)


def test_the_working_folder_is_searched_after_our_packages(cli, recipes):
    Path("lab.py").write_text("from depthsuite import Nearest\n\n\nclass Mine(Nearest):\n    pass\n")
    for shadow in ("callbacks", "datamodules", "experiments"):
        Path(f"{shadow}.py").write_text("raise SystemExit(3)")
    command = [*PROGRAM, "test", f"--config={recipes['starrygazer']}", "--model.network=lab.Mine", "--run_dir=out"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "inputs/code" in results("out")
