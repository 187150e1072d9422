"""The shipped weights on real frames and unseen scenes."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from depthsuite import Completer, LayerEstimator
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.records.folder import read_results

PAIRS = [
    ("kitti/unnamed/cropped_4/rgb.png", "kitti/unnamed/cropped_4/sparse_depth.png"),
    ("other/cleargrasp/000000080-transparent-rgb-img.jpg", "other/cleargrasp/000000080-transparent-depth-img.exr"),
    ("other/promptda_arkit/image.jpg", "other/promptda_arkit/arkit_depth.png"),
    ("other/slambook_pgm/1.png", "other/slambook_pgm/1.pgm"),
    ("other/prior_depth_anything/sample-5/rgb.npy", "other/prior_depth_anything/sample-5/gt_depth.npy"),
]


@pytest.fixture(autouse=True)
def dinov2(downloaded):
    downloaded("facebook/dinov2-small")


def test_the_shipped_refiner_beats_every_baseline_on_nyu(cli, samples):
    rmse = {}
    for name in ("linear", "global_affine", "segment_affine", "local_fit", "shipped"):
        recipe = "starrygazer/nyu" if name == "shipped" else f"baselines/nyu_{name}"
        cli("test", f"--config={recipe}", f"--data.root={samples}/nyu", "--data.prior=compact", f"--run_dir={name}")
        rmse[name] = read_results(Path(name))["test/rmse"]
    assert rmse["shipped"] == min(rmse.values())
    assert rmse["shipped"] / rmse["linear"] < 0.75


@pytest.mark.parametrize(("photo", "sparse"), PAIRS)
def test_real_sensors_need_no_flags(cli, samples, photo, sparse):
    cli("complete", samples / photo, samples / sparse, "--out=out", "--prior=compact")
    depth, measured = read_depth(next(Path("out").glob(f"{Path(photo).stem}.*"))), read_depth(samples / sparse)
    assert depth.shape == read_photo(samples / photo).shape[:2] and depth.min() > 0
    rows, columns = np.nonzero(measured)
    zoom = depth.shape[0] / measured.shape[0]
    at_points = depth[((rows + 0.5) * zoom).astype(int), ((columns + 0.5) * zoom).astype(int)]
    assert np.median(abs(at_points / measured[rows, columns] - 1)) < 0.01


def test_the_shipped_layers_beat_one_opaque_layer(cli):
    scenes = "--data.scenes=[1,1,30]"
    cli("test", "--config=seegroup/rendered", "--ckpt_path=compact_layers", scenes, "--run_dir=layers")
    cli("test", "--config=baselines/rendered_opaque", scenes, "--run_dir=opaque")
    layers, opaque = (read_results(Path(name))["test/layer_all/quads/all"] for name in ("layers", "opaque"))
    assert layers > opaque + 0.15


def onnx_inputs(photo):
    return {"image": np.float32(photo.transpose(2, 0, 1)[None])}


def test_onnx_completion_equals_pytorch_on_real_frames(cli, samples):
    cli("export", "--out=a.onnx", "--size", 480, 640, "--prior=compact")
    session, completer = onnxruntime.InferenceSession("a.onnx"), Completer("compact", precision="float32")
    for photo, measured in [PAIRS[3], ("other/tum/TUM_color.png", "other/tum/TUM_depth.png")]:
        photo, measured = read_photo(samples / photo), read_depth(samples / measured)
        sparse = measured * (np.random.default_rng(0).random(measured.shape) < 0.005)
        depth, uncertainty = session.run(None, onnx_inputs(photo) | {"sparse": sparse[None, None]})
        expected = completer(photo, sparse)
        assert np.percentile(abs(depth[0, 0] / expected.depth - 1), 99) < 1e-4
        assert np.percentile(abs(uncertainty[0, 0] / expected.uncertainty - 1), 99) < 1e-2


def test_onnx_layers_equal_pytorch_on_a_real_frame(cli, samples):
    photo = read_photo(samples / PAIRS[1][0])
    cli("export", "--ckpt_path=compact_layers", "--out=a.onnx", "--size", *photo.shape[:2])
    depth = onnxruntime.InferenceSession("a.onnx").run(["depth"], onnx_inputs(photo))[0][0]
    expected = LayerEstimator("compact_layers", precision="float32")(photo)
    assert expected.count.max() > 1
    assert np.isclose(depth, expected.depth, rtol=1e-3).mean() > 0.999
