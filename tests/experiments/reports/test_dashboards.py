"""Every panel, against what a real offline run logs."""

import csv
import json
from pathlib import Path

import pytest
from wandb.proto.wandb_internal_pb2 import Record

from experiments.configs import shipped
from experiments.reports.dashboards import build_workspace, sections_of
from experiments.sweeps.study import load_study
from experiments.training.tracking import logged_in

# An offline run's log is in LevelDB's record format.
BLOCK_BYTES = 32768
HEADER_BYTES = 7
LAST_PARTS = (1, 4)  # the kinds of part that end a record


def logged(folder):
    """The rows of the run's history, and its own record."""
    content = next(folder.rglob("*.wandb")).read_bytes()
    rows = []
    run = None
    position = HEADER_BYTES
    pending = b""
    while position + HEADER_BYTES <= len(content):
        if -position % BLOCK_BYTES < HEADER_BYTES:
            position += -position % BLOCK_BYTES
        length = int.from_bytes(content[position + 4 : position + 6], "little")
        kind = content[position + 6]
        position += HEADER_BYTES + length
        pending += content[position - length : position]
        if kind in LAST_PARTS:
            record = Record.FromString(pending)
            pending = b""
            rows.append({item.key or item.nested_key[0]: item.value_json for item in record.history.item})
            run = record.run if record.HasField("run") else run
    return rows, run


@pytest.mark.parametrize(
    ("method", "name"), [("starrygazer", "starrygazer/s7_sparsity"), ("seegroup", "seegroup/mixture")]
)
def test_panels_show_keys_that_an_offline_run_logs(cli, recipes, monkeypatch, tmp_path, method, name):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    study = load_study(name, small=True)
    trial = study.trials()[0]
    timed = ["--trainer.callbacks+=Latency"] if method == "starrygazer" else []
    cli("run", *trial.args[1:], f"--config={recipes[method]}", *timed, "--trainer.log_every_n_steps=1", "--run_dir=out")
    rows, run = logged(next(Path("out/wandb").glob("offline-run-*")))
    assert {"study", "variant"} <= {item.key for item in run.config.update}

    # This run has the callbacks of all its method's studies, so it stands in for each of them.
    for other in map(load_study, shipped("studies")):
        panels = [panel for panels in sections_of(other).values() for panel in panels]
        for panel in panels if other.method == method else []:
            assert any(panel.key in row and (panel.x or panel.key) in row for row in rows), (other.name, panel)

    (scores,) = Path("out/wandb").rglob("scores_*.table.json")
    table = json.loads(scores.read_text())
    row = dict(zip(table["columns"], *table["data"], strict=True))
    key = f"test/{study.metrics[0]}"
    assert (row["variant"], row["seed"]) == (trial.variant, trial.seed)
    assert row[key] == json.loads(Path("out/results.json").read_text())[key]
    if method == "starrygazer":
        with open("out/sparsity.csv") as file:
            rmse = [float(row["rmse"]) for row in csv.DictReader(file) if row["method"] == "model"]
        curve = [row for row in rows if "curves/points/rmse" in row]
        points = {float(row["curves/points/count"]): float(row["curves/points/rmse"]) for row in curve}
        assert points == dict(zip((50, 200, 500, 2000), rmse, strict=True))


def test_the_workspace_holds_every_panel_and_needs_a_login_to_be_saved(cli, monkeypatch, tmp_path):
    name = "starrygazer/s7_sparsity"
    study = load_study(name)
    panels = [panel for panels in sections_of(study).values() for panel in panels]
    assert sum(len(section.panels) for section in build_workspace(study, "me", "p").sections) == len(panels)
    cli("dashboard", name, "--out=workspace.json")
    text = Path("workspace.json").read_text()
    assert all(f'"{key}"' in text for panel in panels for key in (panel.key, panel.x) if key)
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "none"))
    assert not logged_in()
    cli("dashboard", name, "--save", "--entity=me", error="wandb login")
