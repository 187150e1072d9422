"""Sweeps."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from depthsuite import GuidedRefiner
from depthsuite.export.safetensors import export_safetensors
from depthsuite.records.folder import read_results
from depthsuite.runtime.specs import describe
from depthsuite.weights.checkpoints import Checkpoint, Header
from experiments.configs import shipped
from experiments.sweeps.study import load_study
from tests.experiments.sweeps.helpers import states
from tests.support import trees
from tests.support.runs import config


@pytest.mark.parametrize("name", shipped("studies"))
@pytest.mark.parametrize("small", [False, True])
def test_every_shipped_trial_parses(name, small):
    study = load_study(name, small)
    for trial in study.trials([0]):
        root = [] if small else ["--data.root=x"]
        assert config(trial.command, *trial.args, *root)["study"] == study.name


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
        ({"variants": {"a": {"model.lr": 1}}, "grid": {"model.lr": [0.1]}}, "both set 'model.lr'"),
        ({"varients": {}}, "unknown keys"),
        ({"seeds": list(range(2000))}, "limit"),
        ({"grid": {"trainer.devices": [1, 2]}}, "differ in trainer.devices"),
        ({"settings": {"trainer.devices": "auto"}}, "Give their number with --devices"),
        ({"settings": {"trainer.num_nodes": 2}}, "need --engine slurm"),
    ],
)
def test_every_trial_is_checked_before_any_starts(cli, study, content, message):
    cli("sweep", study(**content), error=message)
    assert not Path("runs").exists()


def test_a_failure_stops_nothing_and_a_rerun_resumes_it(cli, study):
    stop = [{"class_path": "tests.support.interruptions.Terminate", "init_args": {"step": 2}}]
    path = study(
        variants={"broken": {"trainer.callbacks": stop}, "linear": {"model.network": "Linear", "command": "test"}}
    )
    cli("sweep", path, error="1 trial did not finish: broken/seed-0")
    assert states(cli("sweep", path, "--status")) == {
        "broken/seed-0": ("stopped", "by SIGTERM; a rerun resumes it"),
        "linear/seed-0": ("done", ""),
    }
    done = Path("runs/mine/linear/seed-0/results.json").stat().st_mtime_ns
    assert "1 of 2 trials are finished" in cli("sweep", path)
    assert Path("runs/mine/linear/seed-0/results.json").stat().st_mtime_ns == done
    assert read_results(Path("runs/mine/broken/seed-0"))["train/steps"] == 4
    cli("sweep", path, "--model.lr=0.5", error="other settings")
    assert "broken" in cli("report", "runs/mine")


def test_a_wandb_agent_can_run_the_exported_sweep(cli, study):
    cli("sweep", study(seeds=[0, 1]), "--engine=wandb", "--data.limit=2")
    sweep = yaml.safe_load(Path("runs/mine/wandb_sweep.yaml").read_text())
    assert sweep["parameters"]["trial"]["values"] == ["default/seed-0", "default/seed-1"]
    assert (sweep["command"][0], sweep["command"][-1]) == ("${env}", "${args}")
    cli(*sweep["command"][2:-1], "--trial=default/seed-1")
    assert [path.parent.name for path in Path("runs").rglob("results.json")] == ["seed-1"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda: Path("lab_parts.py").write_text("FACTOR = 3.0\n"), "your own code"),
        (lambda: shutil.copy("mine/truth/0.png", "mine/truth/1.png"), "the test frames"),
        (lambda: np.save("prior.npy", np.full((48, 64), 2.0)), "the test prior"),
        (lambda: shutil.copy("other.safetensors", "given.safetensors"), "the given weights"),
    ],
)
def test_scores_that_are_out_of_date_are_noticed(cli, study, tmp_path, monkeypatch, change, named):
    for module in ("lab", "lab_parts"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    Path("lab.py").write_text(
        "import lab_parts\nfrom lightning_modules import StarryGazer\nclass Mine(StarryGazer): pass"
    )
    Path("lab_parts.py").write_text("FACTOR = 2\n")
    trees.folder(tmp_path / "mine", count=2)
    np.save("prior.npy", np.ones((48, 64)))
    for name in ("given", "other"):
        network = GuidedRefiner([[8, 8]])
        export_safetensors(
            Checkpoint(Path(), network.state_dict(), Header(describe(network))), Path(f"{name}.safetensors")
        )
    data = {"data.root": "mine", "data.scale": 1000, "data.prior": "disparity:prior.npy"}
    settings = {"model": "lab.Mine", "ckpt_path": "given.safetensors", **data}
    path = study(recipe="starrygazer/folder", command="test", settings=settings)
    cli(*shlex.split(cli("sweep", path, "--dry-run").splitlines()[-1])[1:])
    os.utime("mine/truth/0.png", (0, 0))  # as a copy of the folder would
    assert "1 of 1 trials are finished" in cli("sweep", path)
    change()
    cli("sweep", path, error=f"out of date: {named} changed")
