"""The shipped weights on real frames and unseen scenes."""

from pathlib import Path

import numpy as np
import pytest

from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from depthsuite.results import read_results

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
    depth, measured = read_depth(next(Path("out").iterdir())), read_depth(samples / sparse)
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
