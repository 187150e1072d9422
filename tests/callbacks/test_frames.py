"""What a real test keeps for reports."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from depthsuite.drawing.gallery import GALLERY_FILE, Gallery


def test_the_kept_frames_and_curves_agree_with_the_scores_at_any_batch_size(cli, recipes):
    command = ["test", f"--config={recipes['starrygazer']}", "--model.network=Nearest"]
    cli(*command, "--run_dir=one")
    cli(*command, "--run_dir=two", "--data.eval_batch_size=2")
    for file in (GALLERY_FILE, "pictures/curves.csv"):
        assert Path("one", file).read_bytes() == Path("two", file).read_bytes()
    with open("one/frames.csv") as file, Gallery(Path("one", GALLERY_FILE)) as gallery:
        rows = list(csv.DictReader(file))
        assert gallery.names == [row["frame"] for row in rows]
        pixels = []
        for row in rows:
            depth, truth = (gallery.depth(row["frame"], kind, 42) for kind in ("prediction", "truth"))
            pixels.append((truth > 0).sum())
            assert abs(depth - truth)[truth > 0].mean() == pytest.approx(float(row["mae"]), rel=0.02)
    with open("one/pictures/curves.csv") as file:
        bins = [(float(row["mae"]), int(row["size"])) for row in csv.DictReader(file) if row["curve"] == "distance"]
    total = np.dot([float(row["mae"]) for row in rows], pixels)
    assert sum(mae * size for mae, size in bins) == pytest.approx(total, rel=1e-5)


def test_a_layered_test_keeps_the_first_frames_layers(cli, recipes):
    cli("run", f"--config={recipes['seegroup']}", "--trainer.max_steps=1", "--run_dir=out", *keeping(2))
    with Gallery(Path("out", GALLERY_FILE)) as gallery:
        assert gallery.names == ["0", "1"]
        assert gallery.depth("0", "prediction", 42).shape == gallery.depth("0", "truth", 42).shape == (4, 42, 56)


def keeping(count):
    return ["--trainer.callbacks+=" + json.dumps({"class_path": "FrameScores", "init_args": {"gallery": count}})]
