import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from datamodules.augment import Augment
from datamodules.folder import Folder
from datamodules.handpose import RenderedHandpose
from datamodules.kitti import KittiDC
from datamodules.layereddepth import LayeredDepth, LayeredDepthSyn
from datamodules.nyu import NYU
from datamodules.rendered import RenderedScenes
from depthsuite import InputError, LayerEstimator
from depthsuite.files.images import read_oriented_photo
from depthsuite.layered.ordinal import ordinal_levels
from depthsuite.records.folder import read_results
from depthsuite.scenes import render_scene
from tests.support import trees

QUICK = "--trainer.max_steps=1", "--trainer.precision=32", "--data.batch_size=1", "--run_dir=out"


@pytest.mark.parametrize("layout", ["h5", "densedepth", "bts", "mat"])
def test_nyu_layouts_give_the_standard_frame_and_points(tmp_path, layout):
    data = NYU(root=str(trees.nyu(tmp_path / "a", layout)), prior=None, train_on_truth=True, crop=None)
    sample = data.samples("test")[1]
    expected = np.array(Image.fromarray(trees.frame(1, (480, 640))[1]).resize((320, 240), Image.BILINEAR))[6:234, 8:312]
    assert sample["depth"][0] == pytest.approx(expected, abs=1e-4)
    assert (sample["name"], sample["image"].shape, int((sample["sparse"] > 0).sum())) == ("00001", (3, 228, 304), 500)
    assert data.describe("test")["truth"] == ("raw" if layout == "bts" else "filled")
    other = NYU(root=str(trees.nyu(tmp_path / "b", "h5")), prior=None).samples("test")
    assert torch.equal(sample["sparse"] > 0, other[1]["sparse"] > 0)
    assert not torch.equal(sample["sparse"] > 0, other[0]["sparse"] > 0)
    medians = sorted(np.median(data.samples(split)[0]["depth"]) for split in ("train", "val"))
    assert medians == pytest.approx(sorted(np.median(trees.frame(i, (480, 640))[1]) for i in (2, 3)), rel=0.06)


def test_points_depend_on_the_seed_and_the_frame_alone(tmp_path):
    root = trees.nyu(tmp_path, "densedepth")
    before = NYU(root=str(root), prior=None).samples("test")[1]["sparse"]
    (root / "data/nyu2_test/00000_colors.png").unlink()
    assert torch.equal(NYU(root=str(root), prior=None).samples("test")[0]["sparse"], before)
    assert not torch.equal(NYU(root=str(root), prior=None, seed=1).samples("test")[0]["sparse"], before)


@pytest.mark.parametrize("data", [NYU, KittiDC, RenderedHandpose, LayeredDepth, LayeredDepthSyn])
def test_a_wrong_root_says_what_was_sought_and_found(tmp_path, data):
    (tmp_path / "holiday").mkdir()
    with pytest.raises(InputError, match=r"(?s)Looked for.*Found: holiday/.*https://"):
        data(root=str(tmp_path)).setup("test")


@pytest.mark.parametrize("workers", [0, 1])
def test_a_corrupt_frame_is_named(cli, tmp_path, workers):
    (trees.nyu(tmp_path / "nyu", "densedepth") / "data/nyu2_test/00001_depth.png").write_bytes(b"\x89PNG")
    cli(
        "test", "--config=baselines/nyu_linear", "--data.root=nyu", f"--data.workers={workers}", error="00001_depth.png"
    )


@given(st.integers(0, 999))
def test_augmentation_keeps_every_field_on_the_same_surface(seed):
    rows, columns = np.indices((60, 80))
    camera = np.float32([[70, 0, 41], [0, 75, 28], [0, 0, 1]])
    depth = (1 / (0.3 + 0.2 * (columns - 41) / 70 + 0.25 * (rows - 28) / 75)).astype(np.float32)
    image = np.dstack([columns * 3, rows * 3, rows * 0]).astype(np.uint8)
    frame = {"image": image, "depth": depth, "prior": 1 / depth, "measured": trees.thinned(depth), "intrinsics": camera}
    moved = Augment((40, 48), (1.1, 1.5), 5, 0)(frame, seed)
    known, measured = moved["depth"] > 0, moved["measured"] > 0
    source = moved["image"][known] / 3
    assert 1 / moved["depth"][known] == pytest.approx(
        0.3 + 0.2 * (source[:, 0] - 41) / 70 + 0.25 * (source[:, 1] - 28) / 75, abs=0.004
    )
    assert moved["prior"][known] == pytest.approx(1 / moved["depth"][known], rel=0.03)
    assert moved["measured"][measured & known] == pytest.approx(moved["depth"][measured & known], rel=0.04)
    assert measured.sum() <= np.count_nonzero(frame["measured"])
    y, x = np.nonzero(known)
    cloud = np.linalg.inv(moved["intrinsics"]) @ [x, y, np.ones_like(x)] * moved["depth"][known]
    assert abs(np.linalg.lstsq(cloud.T, np.ones(len(x)))[0]) == pytest.approx([0.2, 0.25, 0.3], abs=0.005)


@pytest.mark.parametrize("arrangement", ["nlspn", "completionformer", "bpnet"])
def test_kitti_arrangements(tmp_path, arrangement):
    root = str(trees.kitti(tmp_path, arrangement))
    train = KittiDC(root=root, prior=None, crop=None, train_on_truth=True).samples("train")[0]
    truth = trees.frame(int(train["name"][-1]), (375, 1242), "street")[1]
    assert train["depth"][0] == pytest.approx(truth[123:, 13:1229], abs=1 / 256)
    assert train["intrinsics"][:2, 2] == pytest.approx([609.5 - 13, 172.8 - 123])
    full, thin = (
        KittiDC(root=root, prior=None, points=p, test_top_crop=96).samples("test")[0]
        for p in ("sensor", "sensor+beams:16")
    )
    assert np.array_equal(full["sparse"], full["measured"]) and full["depth"].shape == (1, 256, 1216)
    assert (thin["sparse"] > 0).sum() / (full["sparse"] > 0).sum() == pytest.approx(0.25, abs=0.04)


def test_kitti_from_training_to_submission(cli, tmp_path, tiny_prior):
    trees.kitti(tmp_path / "kitti", "bpnet")
    small = "--model.network.passes=[[8,8]]", "--data.crop=[64,64]", "--data.train_top_crop=190"
    printed = cli(
        "run", "--config=starrygazer/kitti", "--data.root=kitti", f"--data.prior={tiny_prior}", *small, *QUICK
    )
    assert "rmse (mm)" in printed and "irmse (1/km)" in printed
    cli("predict", "--ckpt_path=out/checkpoints/best.ckpt", "--run_dir=submit")
    with zipfile.ZipFile("submit/submission.zip") as archive:
        assert archive.namelist() == ["0000000000.png"]
        depth = np.array(Image.open(archive.open("0000000000.png")))
    truth = trees.frame(1, (352, 1216), "street")[1]
    assert (depth.dtype, depth.shape) == (np.uint16, (352, 1216)) and depth.min() > 0
    assert np.median(depth[truth > 0] / truth[truth > 0]) == pytest.approx(256, rel=0.02)


def test_handpose_uses_the_person_only(cli, tmp_path, tiny_prior):
    sample = RenderedHandpose(root=str(trees.handpose(tmp_path / "rhd")), prior=None).samples("test")[1]
    person = sample["region"][0]
    assert sample["depth"][0][person] == pytest.approx(
        trees.frame(1, (320, 320), "tabletop")[1][person].clip(0, 4.9), abs=1e-4
    )
    assert not sample["depth"][0][~person].any() and not sample["sparse"][0][~person].any()
    cli("run", "--config=starrygazer/handpose", "--data.root=rhd", f"--data.prior={tiny_prior}", *QUICK)
    assert read_results(tmp_path / "out")["test/frames"] == 2


def test_synthetic_shards_move_layers_up(tmp_path):
    data = LayeredDepthSyn(root=str(trees.layered_synthetic(tmp_path)), crop=42)
    expected = render_scene(6, "glass_tabletop", (45, 80)).layers[:3]
    assert data.samples("test")[1]["layers"][: len(expected)] == pytest.approx(expected, abs=1e-3)
    data.workers, data.batch_size = 2, 1
    data.setup("fit")
    batches = list(data.train_dataloader())
    assert sorted(batch["name"][0] for batch in batches) == list("1234")
    assert data.splits["val"].names == ["0"] and "0" not in data.samples("test").names
    assert batches[0]["layers"].shape == (1, 4, 42, 42)


def test_a_truncated_shard_is_named(tmp_path):
    shard = trees.layered_synthetic(tmp_path) / "data/train-00001-of-00002.parquet"
    shard.write_bytes(shard.read_bytes()[:-500])
    with pytest.raises(InputError, match=shard.name):
        LayeredDepthSyn(root=str(tmp_path)).setup("fit")


@pytest.mark.parametrize("as_text", [False, True])
def test_layereddepth_from_training_to_submission(cli, tmp_path, as_text):
    trees.layered_synthetic(tmp_path / "syn")
    real = LayeredDepth(root=str(trees.layered_real(tmp_path / "real", as_text)))
    tiny = (
        "--model.network.encoder=tiny",
        "--model.network.short_side=42",
        "--model.pretrained=null",
        "--data.crop=42",
    )
    cli("run", "--config=seegroup/benchmark", "--data.root=syn", "--data.real_root=real", *tiny, *QUICK)
    results = read_results(tmp_path / "out")
    assert (results["test/frames"], results["test/skipped"]) == (2, 1)
    assert {"test/layer_all/quads/all", "test/layer_first/pairs/all"} <= results.keys()
    cli(
        "predict",
        "--config=seegroup/layereddepth",
        "--data.root=real",
        "--ckpt_path=out/checkpoints/best.ckpt",
        "--run_dir=submit",
    )
    submitted = np.stack([np.array(Image.open(f"submit/predictions/10_{layer}.png")) for layer in (1, 3, 5, 7)])
    photo = real.samples("test")[1]["image"].transpose(1, 2, 0)
    assert np.array_equal(submitted, ordinal_levels(LayerEstimator("out/checkpoints/best.ckpt")(photo).depth))


def test_importing_the_data_modules_stays_offline():
    code = "import socket as s; s.socket.connect = s.getaddrinfo = lambda *_: print(1); import datamodules.nyu"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == ""


def test_a_folder_is_decoded_once_for_training_until_a_file_changes(tmp_path, monkeypatch):
    root, decoded = trees.folder(tmp_path, count=1), []
    monkeypatch.setattr(
        "datamodules.folder.read_oriented_photo", lambda path: decoded.append(path) or read_oriented_photo(path)
    )

    def measured(**settings):
        return Folder(root=str(root), prior=None, crop=None, **settings).samples("train")[0]["measured"]

    first = measured()
    assert np.array_equal(measured(), first) and len(decoded) == 1
    assert measured(scale=1000) == pytest.approx(first / 1000)
    trees.save(root / "sparse" / "0.png", np.uint16(first[0] * 2))
    assert np.array_equal(measured(), first * 2)


def test_train_points_are_fixed_and_replace_the_truth():
    settings = {"scenes": (2, 1, 1), "size": (42, 56), "crop": None, "prior": None, "segmenter": None}
    truth = RenderedScenes(**settings, train_on_truth=True).samples("train").load(0, seed=0)["depth"]
    data = RenderedScenes(**settings, train_points="uniform:50")
    first, second = (data.samples("train").load(0, seed) for seed in (0, 1))
    points = first["measured"]
    assert np.count_nonzero(points) == 50 and np.array_equal(points[points > 0], truth[points > 0])
    assert np.array_equal(points, second["measured"])
    for sample in (first, data.samples("val").load(0, seed=0)):
        assert not {"depth", "sky", "objects"} & sample.keys()
    assert "measured" not in data.samples("test").load(0, seed=0)
