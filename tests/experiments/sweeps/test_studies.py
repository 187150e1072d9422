"""Sweeps, reports and dashboards."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import yaml
from depthsuite.records.results import read_results, write_results
from wandb.proto.wandb_internal_pb2 import Record

from experiments.configs import shipped
from experiments.reports.dashboards import build_workspace, panel_keys
from experiments.sweeps.study import load_study
from experiments.training.runs import configure
from experiments.training.tracking import logged_in

HOSTILE = "=<script>&_%|x"


@pytest.fixture
def study(cli, recipes):
    def write(**content):
        Path("mine.yaml").write_text(
            yaml.safe_dump({"recipe": str(recipes["starrygazer"]), **content}, sort_keys=False)
        )
        return "mine.yaml"

    return write


@pytest.mark.parametrize("name", shipped("studies"))
@pytest.mark.parametrize("small", [False, True])
def test_every_shipped_trial_parses(name, small):
    study = load_study(name, small)
    for trial in study.trials([0]):
        root = ["--data.root=x"] * (not small)
        assert configure("run", [*trial.args, *root], build=False).settings["wandb"]["study"] == study.name


def test_a_dry_run_expands_the_grid_and_starts_nothing(cli, study):
    printed = cli(
        "sweep", study(grid={"model.lr": [0.1, 0.2]}, seeds=[0, 1], variants={"a": None, "b": {}}), "--dry-run"
    )
    assert printed.count("--run_dir") == 8 and not Path("runs").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"variants": {"good": {}, "bad": {"model.typo": 1}}}, "'bad/seed-0' is wrong"),
        ({"grid": {"model.points": ["uniform:5", "dots:5"]}}, "Unknown sparse pattern"),
        ({"recipe": "starrygazer/nyu", "settings": {"data.root": "nowhere"}}, "no such folder"),
        ({"grid": {"model.lr": 0.1}}, "dict of lists"),
        ({"varients": {}}, "unknown keys"),
        ({"seeds": list(range(2000))}, "limit"),
    ],
)
def test_every_trial_is_checked_before_any_starts(cli, study, content, message):
    cli("sweep", study(**content), error=message)
    assert not Path("runs").exists()


def test_a_failure_stops_nothing_and_a_rerun_resumes_it(cli, study, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    stop = [{"class_path": "tests.support.interruptions.Terminate", "init_args": {"step": 2}}]
    path = study(
        variants={"broken": {"trainer.callbacks": stop}, "linear": {"model.network": "Linear", "command": "test"}}
    )
    cli("sweep", path, error="1 trials did not finish: broken/seed-0")
    done = Path("runs/mine/linear/seed-0/results.json").stat().st_mtime_ns
    assert "1 of 2 trials are finished" in cli("sweep", path)
    assert Path("runs/mine/linear/seed-0/results.json").stat().st_mtime_ns == done
    assert read_results(Path("runs/mine/broken/seed-0"))["train/steps"] == 4
    cli("sweep", path, "--model.lr=0.5", error="other settings")
    assert "Difference from 'broken'" in cli("report", "runs/mine")


def test_a_wandb_agent_can_run_the_exported_sweep(cli, study):
    cli("sweep", study(seeds=[0, 1]), "--engine=wandb", "--data.limit=2")
    sweep = yaml.safe_load(Path("runs/mine/wandb_sweep.yaml").read_text())
    assert sweep["parameters"]["trial"]["values"] == ["default/seed-0", "default/seed-1"]
    assert (sweep["command"][0], sweep["command"][-1]) == ("${env}", "${args}")
    cli(*sweep["command"][2:-1], "--trial=default/seed-1")
    assert [path.parent.name for path in Path("runs").rglob("results.json")] == ["seed-1"]


def test_a_sweep_runs_on_slurm(cli, study):
    if not os.environ.get("SLURM_CONF"):
        pytest.skip("no cluster; tests/support/start_slurm.sh starts one")
    cli("sweep", study(), "--engine=slurm", "--devices=2", "--wait", "--trainer.accelerator=cpu")
    assert read_results(Path("runs/mine/default/seed-0"))["test/frames"] == 5


def fake_run(folder, variant, errors, points="uniform:500"):
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump({"wandb": {"study": "s", "variant": variant}}))
    (folder / "frames.csv").write_text("frame,rmse\n" + "".join(f"{i},{error}\n" for i, error in enumerate(errors)))
    write_results(
        folder,
        {
            "test/rmse": float(np.mean(errors)),
            "test/frames": len(errors),
            "protocol/data": "KittiDC",
            "protocol/points": points,
        },
    )


@pytest.fixture
def report(cli):
    rng = np.random.default_rng(0)
    errors = rng.uniform(1, 5, 200) + rng.normal([[[0]], [[0.1]]], 0.1, (2, 2, 200))
    for variant, name in enumerate(["base", HOSTILE]):
        for seed in (0, 1):
            fake_run(Path(f"s/{variant}/{seed}"), name, errors[variant, seed])
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"rmse": 1.061}}}))
    cli("report", "s")
    return errors * 1000


def test_report_statistics_against_scipy(report):
    with open("s/report/report.csv") as file:
        _, row, published = csv.DictReader(file)
    interval = scipy.stats.bootstrap(
        [(report[1] - report[0]).mean(0)], np.mean, method="percentile", random_state=0
    ).confidence_interval
    assert (float(row["mean"]), float(row["deviation"])) == pytest.approx(
        (report[1].mean(), report[1].mean(1).std(ddof=1))
    )
    assert (float(row["low"]), float(row["high"])) == pytest.approx(interval, abs=1.5)
    assert (published["source"], published["metric"], float(published["mean"])) == ("published", "rmse (mm)", 1061)


def test_a_name_stays_text_in_every_format(report):
    files = {path.suffix: path.read_text() for path in Path("s/report").iterdir()}
    assert f"'{HOSTILE}" in files[".csv"]
    assert r"\&\_\%" in files[".tex"] and r"\|x" in files[".md"]
    assert "<script>" not in files[".html"] and "Paper (published)" in files[".html"]
    assert not re.search(r'(src|href)="(?!data:)', files[".html"])


def test_the_page_opens_in_a_browser(report, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    quiet += " disable-component-update disable-sync"
    flags = [f"--{flag}" for flag in quiet.split() + ["no-sandbox"] * (os.geteuid() == 0)]
    page = Path("s/report/report.html").resolve().as_uri()
    shown = subprocess.run(
        [browser, *flags, f"--user-data-dir={tmp_path}/profile", "--dump-dom", page],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    assert shown.count("<table>") == 3 and "&lt;script&gt;" in shown


def test_different_protocols_are_not_pooled(cli, report):
    fake_run(Path("s/2/0"), "base", [1, 2], points="uniform:50")
    cli("report", "s", error="points is uniform:500 and uniform:50")


def logged(folder):
    """The keys and the run record in an offline run's log, which is in LevelDB's record format."""
    content = next(folder.rglob("*.wandb")).read_bytes()
    keys, run, position, pending = set(), None, 7, b""
    while position + 7 <= len(content):
        if -position % 32768 in range(1, 7):
            position += -position % 32768
        length, kind = (int.from_bytes(content[position + 4 : position + 6], "little"), content[position + 6])
        pending += content[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):
            record, pending = Record.FromString(pending), b""
            keys |= {item.key or item.nested_key[0] for item in record.history.item}
            run = record.run if record.HasField("run") else run
    return keys, run


@pytest.mark.parametrize(
    ("method", "name"), [("starrygazer", "starrygazer/s7_sparsity"), ("seegroup", "seegroup/mixture")]
)
def test_dashboard_panels_show_keys_that_an_offline_run_logs(cli, recipes, monkeypatch, tmp_path, method, name):
    for variable in ("WANDB_MODE", "WANDB_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    assert not logged_in()
    study = load_study(name, small=True)
    cli(
        "run",
        *study.trials()[0].args[1:],
        f"--config={recipes[method]}",
        "--trainer.log_every_n_steps=1",
        "--run_dir=out",
    )
    keys, run = logged(next(Path("out/wandb").glob("offline-run-*")))
    wanted = {key for kinds in panel_keys(study).values() for shown in kinds.values() for key in shown}
    assert wanted | {"trainer/global_step"} <= keys
    assert (run.run_group, run.job_type) == (study.name, study.trials()[0].variant)
    assert {"study", "variant", "model", "data", "trainer"} <= {item.key for item in run.config.update}
    assert sum(len(section.panels) for section in build_workspace(study, "me", "p").sections) == len(wanted)
    cli("dashboard", name, "--small", "--out=workspace.json")
    assert all(key in Path("workspace.json").read_text() for key in wanted)
    cli("dashboard", name, "--save", "--entity=me", error="wandb login")
