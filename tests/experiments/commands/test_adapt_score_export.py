"""complete, layers, adapt, score and export, as a user runs them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from datamodules.folder import Folder
from depthsuite import Completer, LayerEstimator
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.records.folder import read_results
from depthsuite.weights.sources import open_weights
from tests.support import SEEGROUP_REFERENCE, trees

TINY_LAYERS = SEEGROUP_REFERENCE / "tiny_weights.safetensors"


@pytest.fixture
def complete(cli, tmp_path, tiny_prior):
    trees.folder(tmp_path)
    return lambda *args, **expect: cli("complete", *args, f"--prior={tiny_prior}", **expect)


def test_one_sample_gives_one_output_everywhere(cli, complete, tiny_prior):
    complete("rgb/1.png", "sparse/1.png", "--out=one.npy", "--scale=1000")
    cli(
        "predict",
        "--config=starrygazer/folder",
        "--data.root=.",
        "--data.scale=1000",
        f"--data.prior={tiny_prior}",
        "--run_dir=out",
    )
    depth = Completer(tiny_prior)(read_photo(Path("rgb/1.png")), read_depth(Path("sparse/1.png"), 1000)).depth
    assert np.array_equal(np.load("one.npy"), depth)
    assert np.load("out/predictions/1.npy") == pytest.approx(depth, rel=1e-5)


def test_the_output_keeps_the_unit_and_has_extras(complete):
    Path("k.txt").write_text("60 60 32 24")
    complete(
        "rgb/0.png",
        "sparse/0.png",
        "--out=a.png",
        "--preview",
        "--cloud",
        "--intrinsics=k.txt",
        "--uncertainty",
        "--keep_measured",
    )
    depth, sparse, truth = (read_depth(Path(name)) for name in ("a.png", "sparse/0.png", "truth/0.png"))
    assert np.array_equal(depth[sparse > 0], sparse[sparse > 0])
    assert np.median(depth / truth) == pytest.approx(1, abs=0.02)
    assert np.load("a_uncertainty.npy").min() > 0
    assert Image.open("a_preview.png").width > 1000
    complete("rgb/0.png", "a.ply", "--intrinsics=k.txt", "--out=b.npy", "--keep_measured")
    assert np.load("b.npy") == pytest.approx(depth, abs=0.51)


def test_a_folder_finishes_around_its_bad_files_and_skips_on_rerun(complete):
    sizes = {"small": (37, 53), "deep/wide": (375, 1242), "portrait": (90, 60)}
    for name, size in sizes.items():
        photo, depth = trees.frame(0, size)
        trees.save(Path(f"rgb/{name}.jpg"), photo)
        trees.save(Path(f"sparse/{name}.PNG"), trees.sixteen(trees.thinned(depth), 1000))
    trees.save(Path("rgb/lonely.jpg"), photo)
    for junk in ("rgb/.DS_Store", "rgb/._small.jpg", "rgb/2.png"):
        Path(junk).write_bytes(b"junk")
    printed = complete("rgb", "sparse", "--out=out", error="'lonely' has no depth")
    assert "rgb/2.png" in printed and "5 written" in printed and "2 failed" in printed
    assert {name: read_depth(Path(f"out/{name}.png")).shape for name in sizes} == sizes
    Path("out/0.png").unlink()
    assert "4 already done" in complete("rgb", "sparse", "--out=out", error="lonely")
    Path("rgb/deep/wide.jpg").unlink()
    assert "already done" not in complete("rgb", "sparse", "--out=out", "--keep_measured", error="lonely")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("rgb/0.png sparse/0.png --out sparse/0.png", "overwritten"),
        ("rgb/0.png sparse/0.png --out rgb", "overwritten"),
        ("rgb sparse --out sparse", "input folder"),
        ("rgb/0.png sparse --out a", "two files or two folders"),
        ("rgb/9.png sparse/0.png --out a.png", "does not exist"),
        ("rgb/0.png rgb/1.png --out a.png", "8-bit picture"),
        ("rgb/0.png empty.npy --out a.npy", "no points"),
        ("rgb/0.png square.npy --out a.npy", "aspect ratio"),
        ("rgb/0.png metres.npy --out a.png", "--scale 1000"),
        ("rgb/0.png sparse/0.png --out a.jpg", "Can't write"),
        ("rgb/0.png sparse/0.png --out a.png --ckpt_path compact_prior", "expected a Refiner"),
        ("rgb/0.png sparse/0.png --out a.png --ckpt_path empty.npy", "checkpoint"),
        ("rgb/0.png sparse/0.png --out a.png --device nowhere", "not available"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(complete, tmp_path, args, message):
    for name, values in {"empty": np.zeros((48, 64)), "square": np.ones((48, 48)), "metres": np.ones((48, 64))}.items():
        np.save(name, values)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    complete(*args.split(), error=message)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_layers_of_a_folder(cli, tmp_path):
    trees.folder(tmp_path, ["rgb"], 1)
    cli("layers", "rgb", "--out=out", f"--ckpt_path={TINY_LAYERS}")
    expected = LayerEstimator(TINY_LAYERS)(read_photo(Path("rgb/0.png")))
    assert np.array_equal(np.load("out/0_layers.npy"), expected.depth)
    assert np.array_equal(np.load("out/0_uncertainty.npy") > 0, expected.depth > 0)
    assert np.array_equal(Image.open("out/0_count.png"), expected.count)
    cli("layers", "rgb", "--out=out", "--ckpt_path=refiner", error="expected a LayeredNetwork")


@pytest.mark.parametrize("parts", [["rgb"], ["rgb", "sparse"]])
def test_adapt_changes_the_weights_without_truth(cli, tmp_path, tiny_prior, parts):
    trees.folder(tmp_path / "mine", parts)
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


def test_onnx_completion_equals_pytorch(cli, complete, tiny_prior):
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
