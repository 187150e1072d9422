"""``depthsuite report`` from end to end."""

import csv
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from experiments.reports.intervals import difference_interval
from tests.experiments.reports.examples import HOSTILE, add_gallery, fake_run

ROOT = Path(__file__).parents[3]


def read_csv(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def report(cli):
    rng = np.random.default_rng(0)
    errors = rng.uniform(1, 5, 200) + rng.normal([[[0]], [[0.1]]], 0.1, (2, 2, 200))
    for variant, name in enumerate(["base", HOSTILE]):
        for seed in (0, 1):
            fake_run(f"s/{variant}/{seed}", name, errors[variant, seed], seed, data="KittiDC")
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"rmse": 1.061}}}))
    cli("report", "s")
    return errors * 1000


def test_the_csv_holds_the_statistics(report):
    _, row, published = read_csv("s/report/report.csv")
    assert float(row["mean"]) == pytest.approx(report[1].mean())
    assert float(row["deviation"]) == pytest.approx(report[1].mean(1).std(ddof=1))
    interval = [float(row[name]) for name in ("difference", "low", "high")]
    assert interval == pytest.approx(difference_interval(report[1], report[0]))
    assert (published["source"], published["metric"], float(published["mean"])) == ("published", "rmse (mm)", 1061)


def test_a_name_stays_text_in_every_format(report):
    files = {path.suffix: path.read_text("utf-8") for path in Path("s/report").glob("report.*")}
    assert f"'{HOSTILE}" in files[".csv"]
    assert r"\&\_\%" in files[".tex"] and r"\<img src=x\>\&\_%\|" in files[".md"]
    assert "<img src=x>" not in files[".html"] and "Paper (published)" in files[".html"]
    assert not re.search(r'(src|href)="(?!data:)', files[".html"])


def test_folders_of_the_released_format_report_the_same_means(cli):
    zipfile.ZipFile(ROOT / "tests/support/format1.zip").extractall("old")
    cli("report", "old/study", "--out=new")
    before, after = (
        {(row["variant"], row["metric"]): (row["seeds"], row["mean"], row["deviation"]) for row in read_csv(path)}
        for path in ("old/study/report/report.csv", "new/report.csv")
    )
    assert after == before
    assert {path.stem for path in Path("new/figures/study").iterdir()} == {"scores", "training-loss", "validation-loss"}
    printed = cli("report", "old")
    assert all(f"| {name} |" in printed for name in ("seegroup", "starrygazer-export", "trained"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metrics", "typo"], "No run has typo"),
        (["--reference", "c"], "Expected one of: a, b"),
        (["--methods", "c"], "Expected one of: a, b"),
        (["--differ", "a", "a"], "two different methods"),
        (["--frames", "f11"], "such as: f1"),
        (["--count", "7"], "up to 6 frames"),
        (["--random", "-1"], "0 or more"),
        (["--frames", "f1", "--random", "0"], "not allowed with"),
    ],
)
def test_bad_flags_are_named_before_anything_is_written(cli, flags, message):
    for name in "ab":
        add_gallery(fake_run(f"s/{name}/0", name), [0, 1])
    cli("report", "s", *flags, error=message)
    assert not Path("s/report").exists()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a/0/frames.csv", "frame,rmse\nf0,1\nf1,one\n", "frames.csv"),
        ("a/0/frames.csv", "frame,rmse\nf0,1\nf1\n", "2 cells in every row"),
        ("a/0/frames.csv", "frame,rmse\nf0,1\n", "list different frames"),
        ("a/0/sparsity.csv", "method\nmodel\n", "no column 'pattern'"),
        ("a/0/pictures/frames.zip", "text", "gallery"),
        ("study.json", '{"published": {"Paper": {"rmse": "low"}}}', "expected numbers"),
    ],
)
def test_a_damaged_file_is_named(cli, file, content, message):
    for name in "ab":
        add_gallery(fake_run(f"s/{name}/0", name), [0, 1])
    Path("s", file).write_text(content)
    cli("report", "s", error=message)


def test_it_imports_neither_torch_nor_lightning():
    fake_run("s/a/0", "a")
    script = "import sys; from experiments.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "report", Path("s").resolve()]
    modules = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    assert "matplotlib" in modules and not {"torch", "lightning"} & set(modules)
