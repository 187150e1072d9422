"""Protocols that score a range of depths, or a crop."""

from pathlib import Path

import numpy as np
import pytest

from depthsuite.files.depth import read_depth
from tests.support import trees
from tests.support.runs import results

LINEAR = "--config=baselines/folder_linear", "--data.root=.", "--data.scale=1000", "--data.points=uniform:50"


@pytest.mark.parametrize("crop", ["[6,42,16,48]", "[0.125,0.875,0.25,0.75]"])
def test_only_the_area_is_scored_and_the_points_stay(cli, tmp_path, crop):
    trees.folder(tmp_path, count=1)
    truth = read_depth(Path("truth/0.png"), 1000)
    nearest, farthest = np.percentile(truth, (20, 70)).round(2) + 0.0005
    cli("predict", *LINEAR, "--run_dir=whole")
    area = f"--data.depth_range=[{nearest},{farthest}]", f"--data.eval_crop={crop}"
    cli(
        "test",
        *LINEAR,
        *area,
        "--trainer.callbacks=[{class_path: SparsityAblation, init_args: {patterns: [50], baselines: []}}]",
        "--run_dir=area",
    )
    error = (np.load("whole/predictions/0.npy") - truth)[6:42, 16:48]
    scored = ((truth > nearest) & (truth < farthest))[6:42, 16:48]
    record = results("area")
    assert record["test/rmse"] == pytest.approx(np.sqrt(np.mean(error[scored] ** 2)), rel=1e-5)
    assert record["sparsity/uniform:50/model/rmse"] == pytest.approx(record["test/rmse"])
    assert (record["protocol/eval_crop"], record["protocol/depth_range"]) == (crop[1:-1], f"{nearest:g},{farthest:g}")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("depth_range=[5,1]", "[nearest, farthest]"),
        ("eval_crop=[9,1,0,5]", "top, bottom"),
        ("eval_crop=[45,471,41,601]", "64x48"),
    ],
)
def test_a_wrong_area_is_explained(cli, tmp_path, flag, message):
    trees.folder(tmp_path, count=1)
    cli("test", *LINEAR, f"--data.{flag}", error=message)
