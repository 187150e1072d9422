"""Data sets in their real on-disk formats, made from rendered scenes."""

import io
import json
from functools import cache

import cv2
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
from PIL import Image

from depthsuite.layered.tuples import draw_tuples, to_benchmark
from depthsuite.scenes import render_scene

DRIVE = "2011_09_26_drive_0001_sync"
KITTI_K = [721.5, 0, 609.5, 0, 721.5, 172.8, 0, 0, 1]


@cache
def frame(seed, size, kind="room"):
    """A photo, and its depth in whole millimetres."""
    scene = render_scene(seed, kind, (size[0] // 4, size[1] // 4))
    depth = cv2.resize(scene.layers[0], size[::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.resize(scene.image, size[::-1]), (depth.clip(0, 9.9 if kind == "room" else 80) * 1000).round() / 1000


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values).save(path, compress_level=1)


def sixteen(depth, scale):
    return (depth * scale).round().astype(np.uint16)


def thinned(depth, share=0.05, seed=0):
    return depth * (np.random.default_rng(seed).random(depth.shape) < share)


def nyu(root, layout):
    """Test frames 0 and 1, and two training frames."""
    frames = [frame(seed, (480, 640)) for seed in range(4)]
    root.mkdir(parents=True, exist_ok=True)
    if layout == "mat":
        with h5py.File(root / "nyu_depth_v2_labeled.mat", "w") as file:
            file["images"] = np.stack([photo.T for photo, _ in frames])
            file["depths"] = np.stack([depth.T for _, depth in frames])
            file["rawDepths"] = np.stack([thinned(depth, 0.9).T for _, depth in frames])
        scipy.io.savemat(root / "splits.mat", {"testNdxs": [[1], [2]], "trainNdxs": [[3], [4]]})
    for i, (photo, depth) in enumerate(frames):
        test = i < 2
        if layout == "h5":
            path = root / "nyudepthv2" / ("val/official" if test else "train/kitchen") / f"{i + 1:05d}.h5"
            path.parent.mkdir(parents=True, exist_ok=True)
            with h5py.File(path, "w") as file:
                file["rgb"], file["depth"] = photo.transpose(2, 0, 1), depth
        elif layout == "densedepth" and test:
            save(root / f"data/nyu2_test/{i:05d}_colors.png", photo)
            save(root / f"data/nyu2_test/{i:05d}_depth.png", sixteen(depth, 1000))
        elif layout == "densedepth":
            save(root / f"data/nyu2_train/kitchen_out/{i}.jpg", photo)
            save(root / f"data/nyu2_train/kitchen_out/{i}.png", (depth * 25.5).round().astype(np.uint8))
        elif layout == "bts":
            folder = root / ("official_splits/test" if test else "sync") / "kitchen"
            save(folder / f"rgb_{i:05d}.jpg", photo)
            save(folder / f"sync_depth_{i:05d}.png", sixteen(depth, 1000))
    return root


def kitti(root, arrangement):
    lidar, truth, raw, selection = {
        "nlspn": ("", "", "train", "depth_selection"),
        "completionformer": (
            "data_depth_velodyne",
            "data_depth_annotated",
            "kitti_raw/2011_09_26",
            "data_depth_selection",
        ),
        "bpnet": ("data_depth_velodyne", "data_depth_annotated", "raw/2011_09_26", ""),
    }[arrangement]
    for number in (5, 6):
        photo, depth = frame(number, (375, 1242), "street")
        name = f"{number:010d}.png"
        save(root / raw / DRIVE / "image_02/data" / name, photo)
        save(root / lidar / "train" / DRIVE / "proj_depth/velodyne_raw/image_02" / name, sixteen(thinned(depth), 256))
        save(root / truth / "train" / DRIVE / "proj_depth/groundtruth/image_02" / name, sixteen(depth, 256))
    projection = " ".join(map(str, np.c_[np.reshape(KITTI_K, (3, 3)), [44.8, 0.2, 0.003]].ravel()))
    calibration = root / raw / (DRIVE if arrangement == "nlspn" else "") / "calib_cam_to_cam.txt"
    calibration.write_text(f"calib_time: 09-Jan-2012 13:57:47\nP_rect_02: {projection}\n")
    photo, depth = frame(1, (352, 1216), "street")
    maps = {"image": photo, "velodyne_raw": sixteen(thinned(depth), 256), "groundtruth_depth": sixteen(depth, 256)}
    for folder, stem in (
        ("val_selection_cropped", DRIVE + "_{}_0000000005_image_03"),
        ("test_depth_completion_anonymous", "0000000000"),
    ):
        for kind, values in maps.items():
            if "val" in folder or kind != "groundtruth_depth":
                save(root / selection / folder / kind / f"{stem.format(kind)}.png", values)
        (root / selection / folder / "intrinsics").mkdir()
        (root / selection / folder / "intrinsics" / f"{stem.format('image')}.txt").write_text(
            " ".join(map(str, KITTI_K))
        )
    return root


def handpose(root):
    for split in ("training", "evaluation"):
        for i in range(2):
            photo, depth = frame(i, (320, 320), "tabletop")
            mask = np.zeros((320, 320), np.uint8)
            mask[100:220, 80:200] = 1 + 17 * i
            levels = np.where(mask, (depth.clip(0, 4.9) / 5 * 65535).round(), 65535).astype(int)
            encoded = np.stack([levels >> 8, levels & 255, 0 * levels], -1).astype(np.uint8)
            for kind, values in (("color", photo), ("mask", mask), ("depth", encoded)):
                save(root / "RHD_published_v2" / split / kind / f"{i:05d}.png", values)
    return root


def folder(root, parts=("rgb", "sparse", "truth"), count=3, size=(48, 64)):
    for i in range(count):
        photo, depth = frame(i, size)
        maps = {"rgb": photo, "sparse": sixteen(thinned(depth), 1000), "truth": sixteen(depth, 1000)}
        for part in parts:
            save(root / part / f"{i}.png", maps[part])
    return root


def _cell(values):
    encoded = io.BytesIO()
    Image.fromarray(values).save(encoded, "PNG")
    return {"bytes": encoded.getvalue(), "path": None}


def _shard(root, name, rows):
    (root / "data").mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), root / "data" / f"{name}.parquet", row_group_size=2)


def layered_synthetic(root, size=(45, 80)):
    """Layer 3 is left empty, so that later ones have to move up."""
    for name, seeds in (
        ("train-00000-of-00002", (0, 1, 2)),
        ("train-00001-of-00002", (3, 4)),
        ("validation-00000-of-00001", (5, 6)),
    ):
        rows = []
        for seed in seeds:
            scene = render_scene(seed, "glass_tabletop", size)
            layers = dict(zip((1, 5, 7), scene.layers, strict=False))
            depths = {f"depth_{k}.png": _cell(sixteen(layers.get(k, 0 * scene.layers[0]), 1000)) for k in range(1, 9)}
            rows.append({"__key__": str(seed), "image.png": _cell(scene.image), **depths})
        _shard(root, name, rows)
    return root


def layered_real(root, as_text=False):
    """A landscape photo, a portrait one, and one with no tuples."""
    rows = []
    for seed, size in enumerate([(45, 80), (80, 45), (50, 60)]):
        scene = render_scene(seed, "glass_tabletop", size)
        subsets = {"layer_all": scene.layers[:4], "layer_first": scene.layers[:2] * (seed == 0)}
        labels = {name: to_benchmark(draw_tuples(layers * (seed < 2), 20, seed)) for name, layers in subsets.items()}
        cells = {"image.png": _cell(scene.image), "tuples.json": json.dumps(labels) if as_text else labels}
        rows.append({"__key__": f"{seed * 10:04d}", "__url__": "", **cells})
    _shard(root, "validation-00000-of-00001", rows)
    _shard(root, "test-00000-of-00001", [row | {"tuples.json": None} for row in rows])
    return root
