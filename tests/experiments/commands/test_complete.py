"""``depthsuite complete``, as a user runs it."""

import json
from pathlib import Path

import numpy as np
import pycolmap
import pytest
from PIL import Image

from datamodules.folder import Folder
from depthsuite import Completer
from depthsuite.files.clouds import read_cloud
from depthsuite.files.depth import read_depth
from depthsuite.files.images import read_photo
from tests.support import trees


@pytest.fixture
def complete(cli, tmp_path, tiny_prior):
    trees.folder(tmp_path)
    # A random prior agrees with no points.
    return lambda *args, **expect: cli("complete", *args, "--force", f"--prior={tiny_prior}", **expect)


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
        "--whole_cloud",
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
    assert np.mean(abs(np.load("b.npy") - depth) < 0.51) > 0.95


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
        ("rgb/0.png sparse/0.png --out a.png --scale 0.001 --depth_camera 1", "needs --intrinsics"),
        ("rgb/0.png metres.npy --out a.png --scale 100000", "past the 65535"),
        ("rgb sparse --out truth", "not as this command wrote it"),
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


def test_points_are_checked_against_the_photo_and_follow_its_exif_tag(cli):
    photo, depth = trees.frame(0, (96, 128))
    np.save("prior.npy", depth)
    np.save("turned.npy", trees.thinned(depth)[::-1, ::-1])
    trees.save(Path("a.png"), photo)
    options = "turned.npy", "--out=out.npy", "--prior=depth:prior.npy"
    cli("complete", "a.png", *options, error="--force")
    assert not Path("out.npy").exists()
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(photo[::-1, ::-1]).save("tagged.png", exif=exif)
    assert "overruled" in cli("complete", "tagged.png", *options)
    assert np.median(abs(np.load("out.npy")[::-1, ::-1] / depth - 1)) < 0.01


def test_a_timed_sequence_is_merged_in_the_world_frame(complete):
    for index in range(2):
        trees.save(Path(f"tum/rgb/10{index}.500000.png"), trees.frame(0, (48, 64))[0])
        trees.save(Path(f"tum/depth/10{index}.510000.png"), np.full((48, 64), 10000 - 5000 * index, np.uint16))
    Path("tum/rgb/loop").symlink_to(Path("tum/rgb").resolve())
    Path("poses.txt").write_text("# time pose\n100.5 0 0 0 0 0 0 1\n101.5 0 0 1 0 0 0 1\n")
    Path("k.txt").write_text("60 60 32 24")
    options = "tum", "tum", "--out=out", "--intrinsics=k.txt", "--poses=poses.txt", "--merge=all.ply"
    complete(*options, error="--scale 1000")
    assert "2 written" in complete(*options, "--scale=5000", "--whole_cloud")
    assert read_cloud(Path("all.ply"))[:, 2] == pytest.approx(2, abs=0.03)


def test_a_merge_keeps_its_units_its_precision_and_other_clouds(complete):
    far = 5_000_000
    for index in range(2):
        trees.save(Path(f"seq/rgb/{index}.png"), trees.frame(0, (48, 64))[0])
    Path("seq/depth").mkdir()
    entries = [f"{n} {n} {n + 1}\n1 0 0 0\n0 1 0 0\n0 0 1 {far + n}\n0 0 0 1\n" for n in (1, 0)]
    Path("poses.log").write_text("".join(entries))
    Path("k.txt").write_text("60 60 32 24")
    options = "seq", "seq", "--out=out", "--intrinsics=k.txt", "--poses=poses.log", "--scale=1000", "--whole_cloud"

    def save_walls(unit):
        for index in range(2):
            np.save(f"seq/depth/{index}.npy", np.full((48, 64), (2.2 - index) * unit))

    save_walls(1000)
    complete(*options, "--merge=all.ply", error="Save the depth in metres")
    save_walls(1)
    Path("mine.ply").write_text("mine")
    complete(*options, "--merge=mine.ply", error="not ours")
    complete(*options, "--merge=all.ply")
    assert read_cloud(Path("all.ply"))[:, 2] - far == pytest.approx(2.2, abs=0.04)
    whole = Path("all.ply").read_bytes()
    Path("seq/depth/1.npy").write_text("broken")
    complete(*options, "--merge=all.ply", error="left as it was")
    assert Path("all.ply").read_bytes() == whole and Path("mine.ply").read_text() == "mine"


@pytest.mark.parametrize("binary", [False, True])
def test_a_colmap_model_gives_depth_and_supervision(complete, binary):
    pixels = np.random.default_rng(0).uniform(10, 40, (30, 2))
    Path("model").mkdir()
    Path("model/cameras.txt").write_text("1 PINHOLE 64 48 60 60 32 24\n")
    points, images = "", ""
    for index, (u, v) in enumerate(pixels):
        points += f"{index + 1} {(u - 32) / 20} {(v - 24) / 20} 3 0 0 0 {9 if index == 0 else 1} 1 {index} 2 {index}\n"
    for number, shift in enumerate((0, 0.3)):
        seen = " ".join(f"{u + 20 * shift} {v} {index + 1}" for index, (u, v) in enumerate(pixels))
        images += f"{number + 1} 1 0 0 0 {shift} 0 0 1 {number}.png\n{seen}\n"
    Path("model/points3D.txt").write_text(points)
    Path("model/images.txt").write_text(images)
    if binary:
        Path("binary").mkdir()
        pycolmap.Reconstruction("model").write_binary("binary")
    printed = complete("rgb", "binary" if binary else "model", "--out=out", "--supervision=3dgs")
    assert "60 read" in printed and "60 used" not in printed and "does not register" in printed
    depth = np.load("out/1.npy")
    assert np.median(depth) == pytest.approx(3, rel=0.02)
    scale = json.loads(Path("out/depth_params.json").read_text())["1"]["scale"]
    assert np.array(Image.open("out/3dgs/1.png")) / 2**16 * scale == pytest.approx(1 / depth, rel=1e-3)


def test_folder_points_in_whole_numbers_need_their_scale(tmp_path):
    trees.folder(tmp_path, ["rgb", "sparse"], 1)
    (tmp_path / "truth").mkdir()
    np.save(tmp_path / "truth/0.npy", trees.frame(0, (48, 64))[1])
    with pytest.raises(ValueError, match=r"--data\.scale 1000"):
        Folder(root=str(tmp_path), prior=None).samples("test")[0]


def test_earlier_results_among_the_photos_are_not_photos(complete):
    complete("rgb", "sparse", "--out=rgb/first")
    assert "3 written." in complete("rgb", "sparse", "--out=second")
    for part in ("rgb", "sparse"):  # a frame of the user's own, beside those results
        trees.save(Path(part, "first/mine.png"), np.array(Image.open(f"{part}/0.png")))
    assert "4 written." in complete("rgb", "sparse", "--out=third")


def test_an_array_of_points_is_named_for_what_it_is(complete):
    np.save("points.npy", np.ones((50, 3)))
    complete("rgb/0.png", "points.npy", "--out=out.npy", error="like a list of points")


def test_folder_moves_a_second_cameras_depth_into_the_photo(tmp_path):
    trees.folder(tmp_path, ["rgb"], 1)
    reading = np.zeros((24, 32), np.uint16)
    reading[12, 16] = 2000  # on the depth camera's axis
    trees.save(tmp_path / "sparse/0.png", reading)
    texts = {"intrinsics": "60 60 32 24", "depth_intrinsics": "30 30 16 12", "extrinsics": "1 0 0 .1 0 1 0 0 0 0 1 0"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    data = Folder(root=tmp_path, prior=None, scale=1000, **{name: str(tmp_path / name) for name in texts})
    measured = data.frames("predict")[0].read(False)["measured"]
    assert np.argwhere(measured).tolist() == [[24, 32 + 3]]  # 60 pixels * 0.1 m / 2 m


def test_a_folder_of_glass_masks_changes_only_what_they_mark(complete):
    mask = np.zeros((48, 64), np.uint8)
    mask[10:30, 20:40] = 1
    for index in range(2):
        trees.save(Path(f"masks/{index}.png"), mask)
    complete("rgb", "sparse", "--out=plain", "--format=npy")
    complete("rgb", "sparse", "--out=glass", "--format=npy", "--glass_mask=masks", error="'2' has no mask")
    assert np.array_equal(np.load("plain/0.npy") != np.load("glass/0.npy"), mask > 0)
    complete("rgb", "sparse", "--out=glass", "--glass", "--glass_ckpt=refiner", error="takes 'glass'")
