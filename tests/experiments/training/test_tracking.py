"""The real W&B client against a stand-in server: who goes online, what arrives, and a server in trouble."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import wandb
import yaml
from click.testing import CliRunner
from huggingface_hub.constants import HF_HUB_CACHE
from lightning import Callback
from wandb.cli.cli import cli as wandb_cli

from depthsuite.weights.sources import open_weights
from experiments.training.tracking import choose_mode, client_settings, logged_in
from experiments.training.wandb_names import run_name, short_label
from experiments.training.wandb_run import ID_FILE, TIMEOUTS
from tests import support
from tests.support import trees
from tests.support.interruptions import callback_flag
from tests.support.runs import results, scores
from tests.support.wandb_server import API_KEY, ENTITY, SWEEP_ID, WandbServer

# Lightning starts this script again for the second rank. Two of the demo's rows stand for all.
DRIVER = """
import json, sys
from experiments.commands.demo import work
from experiments.main import main
work.COMPLETION_ROWS = work.COMPLETION_ROWS[:1]
work.LAYERED_ROWS = work.LAYERED_ROWS[1:2]
for command in json.loads(sys.argv[1]):
    assert main([*command, "--trainer.devices=2", "--trainer.accelerator=cpu"]) == 0
"""


@pytest.fixture
def server(cli, tmp_path, monkeypatch):
    """A user who has not logged in, and whose wandb knows no other server."""
    before = dict(os.environ)
    # wandb replaces these as it starts its process.
    monkeypatch.setattr(sys, "exit", sys.exit)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    (tmp_path / "home").mkdir()
    with WandbServer() as server:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            del os.environ[name]
        os.environ |= server.environment(tmp_path / "home")
        wandb.teardown()
        yield server
        wandb.teardown()
    os.environ.clear()
    os.environ |= before


def wandb_command(*args):
    """One of wandb's own commands. The session is ended around it, as if it had a process of its own."""
    wandb.teardown()
    outcome = CliRunner().invoke(wandb_cli, args)
    wandb.teardown()
    assert outcome.exit_code == 0, outcome.output


@pytest.fixture
def online(server):
    wandb_command("login", API_KEY)
    server.requests.clear()
    return server


@pytest.fixture
def train(cli, recipes):
    def run(*args, **expect):
        recipe = f"--config={recipes['starrygazer']}"
        return cli("run", recipe, "--run_dir=out", "--trainer.log_every_n_steps=1", "--data.limit=2", *args, **expect)

    return run


def kept_id(folder="out"):
    return Path(folder, ID_FILE).read_text().strip()


def logged_steps(folder):
    """The steps of the folder's own training curve, over all its starts."""
    paths = sorted(Path(folder, "logs").glob("*/metrics.csv"))
    rows = [row for path in paths for row in csv.DictReader(path.read_text().splitlines())]
    steps = [int(row["step"]) for row in rows if row.get("train/loss")]
    assert len(paths) > 1 and steps[0] == 0
    return steps


def test_an_online_run_mirrors_its_record(online, train):
    train("--study=gaps", "--variant=wide", "--seed_everything=3")
    assert list(online.runs) == [kept_id()]
    run = online.runs[kept_id()]
    labels = [run.fields[name] for name in ("displayName", "groupName", "jobType", "project")]
    assert labels == ["gaps/wide/seed-3", "gaps", "wide", "depthsuite"]
    assert run.config["trainer"]["max_steps"] == 4
    assert run.steps_of("train/loss") == [0, 1, 2, 3]
    assert {key: run.summary.get(key) for key in results("out")} == results("out")
    assert any(name.startswith("media/images/pictures/test") for name in run.files)
    assert run.summary["tables/frames"]["nrows"] == 2
    assert run.exit_code == 0


def test_without_a_login_the_server_sees_nothing(server, train, cli):
    assert "wandb:" not in train()
    assert len(list(Path("out/wandb").glob(f"offline-run-*-{kept_id()}"))) == 1
    train("--run_dir=asked", "--wandb.mode=online", error="Run 'wandb login'")
    cli("dashboard", "starrygazer/s8_gaps", f"--entity={ENTITY}", "--save", error="needs a W&B login")
    wandb.teardown()
    assert server.requests == []
    assert not Path("asked").exists()


def test_after_wandb_offline_the_server_sees_nothing_until_a_sync(online, train):
    wandb_command("offline")
    train(callback_flag("Terminate", step=2), error=...)
    train()
    wandb.teardown()
    assert online.requests == []
    wandb_command("sync", "out/wandb")
    assert list(online.runs) == [kept_id()]
    assert online.runs[kept_id()].steps_of("train/loss") == logged_steps("out")


@pytest.mark.parametrize(
    ("command", "variable", "flag", "expected"),
    [
        ("online", None, "auto", "online"),
        ("disabled", None, "auto", "disabled"),
        ("offline", None, "online", "online"),
        ("offline", "online", "auto", "online"),
        ("online", "offline", "auto", "offline"),
        ("online", "dryrun", "auto", "offline"),
        ("online", "online", "offline", "offline"),
    ],
)
def test_the_flag_wins_over_the_variable_and_that_over_wandbs_commands(online, command, variable, flag, expected):
    wandb_command(command)
    if variable:
        os.environ["WANDB_MODE"] = variable
    assert choose_mode(flag) == expected
    assert logged_in()
    assert online.requests == []


def test_a_login_counts_for_its_own_host_alone(server):
    assert not logged_in()
    wandb_command("login", f"--host={server.url}", API_KEY)
    with WandbServer() as other:
        os.environ["WANDB_BASE_URL"] = other.url
        assert choose_mode("auto") == "offline"
    wandb.teardown()
    del os.environ["WANDB_BASE_URL"]  # now only wandb's own settings name the host, and nothing below sends
    assert client_settings().base_url == server.url
    assert choose_mode("auto") == "online"


@pytest.mark.parametrize(
    ("variables", "flag", "message"),
    [
        ({"WANDB_MODE": "of"}, "--wandb.mode=auto", "WANDB_ variables"),
        ({"WANDB_MODE": "online"}, "--wandb.mode=auto", "needs a login"),
        ({"WANDB_API_KEY": "short"}, "--wandb.mode=auto", "WANDB_API_KEY invalid"),
        ({}, "--wandb.project=a/b", "wandb.project: Invalid project name"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(server, train, variables, flag, message):
    os.environ |= variables
    train(flag, error=message)
    assert server.requests == []
    assert not Path("out").exists()


def test_a_request_to_stay_offline_holds_when_only_the_test_is_left(online, cli, recipes, train):
    cli("fit", f"--config={recipes['starrygazer']}", "--run_dir=out", "--data.limit=2")
    wandb.teardown()
    online.requests.clear()
    train("--wandb.mode=offline")
    wandb.teardown()
    assert list(Path("out/evaluations").iterdir()) and online.requests == []


def test_adapt_uploads_nothing_unless_asked(online, cli, tmp_path, tiny_prior):
    trees.folder(tmp_path / "mine")
    adapt = ["adapt", "mine", "--out=a.safetensors", f"--prior={tiny_prior}", "--steps=1", "--data.crop=[32,48]"]
    os.environ["WANDB_MODE"] = "online"
    cli(*adapt)
    assert online.requests == []
    cli(*adapt, "--wandb.mode=online")
    assert [run.exit_code for run in online.runs.values()] == [0, 0, 0]


def test_a_stopped_or_failed_run_is_not_finished_and_resumes_its_curves(online, train):
    train(callback_flag("Terminate", step=2), error=...)
    run = online.runs[kept_id()]
    assert run.exit_code == 143
    train(callback_flag("Crash", hook="batch", step=2), error="killed")
    assert run.exit_code == 1
    train()
    assert list(online.runs.values()) == [run]
    assert run.steps_of("train/loss") == logged_steps("out")
    assert run.exit_code == 0


def test_a_run_that_was_deleted_in_wandb_gets_a_new_id(online, train):
    train(callback_flag("Terminate", step=2), error=...)
    online.delete(kept_id())
    train()
    assert online.runs[kept_id()].steps_of("train/loss") == [2, 3]
    online.delete(kept_id())
    shutil.rmtree("out")
    assert "warning" not in train()
    assert online.runs[kept_id()].exit_code == 0


@pytest.mark.parametrize("id_file", [None, b"\xff/\x00"])
def test_a_folder_of_the_released_format_resumes_without_a_usable_id(online, cli, id_file):
    with zipfile.ZipFile(Path(support.__file__).with_name("format1.zip")) as archive:
        archive.extractall()
    if id_file:
        Path("starrygazer-stopped", ID_FILE).write_bytes(id_file)
    cli("fit", "--run_dir=starrygazer-stopped")
    run = online.runs[kept_id("starrygazer-stopped")]
    assert run.summary["train/steps"] == results("starrygazer")["train/steps"]
    assert run.exit_code == 0


def test_long_names_fit_and_stay_apart(online, train):
    study, variant = "s" * 200, "v" * 200
    train(f"--study={study}", f"--variant={variant}1")
    run = online.runs[kept_id()]
    assert (run.config["study"], run.config["variant"]) == (study, f"{variant}1")
    assert run.fields["displayName"].endswith("/seed-0")
    assert run.fields["displayName"] != run_name("run", run.config | {"variant": f"{variant}2"}, "out")
    assert run.fields["jobType"] != short_label(f"{variant}2")


class Trouble(Callback):
    """Makes the server fail or stall, from the first batch on or once the scores are logged."""

    server: WandbServer

    def __init__(self, kind: str, moment: str):
        self.kind, self.moment = kind, moment

    def on_train_batch_start(self, *_):
        if self.moment == "middle":
            self.server.trouble = self.kind

    def teardown(self, trainer, module, stage):
        if stage == "test":
            self.server.trouble = self.kind


@pytest.mark.parametrize("kind", ["fail", "stall"])
@pytest.mark.parametrize("moment", ["start", "middle", "end"])
def test_a_server_in_trouble_loses_nothing(online, train, monkeypatch, kind, moment):
    # Only waits that are bound to run out are shortened.
    if moment == "start":
        os.environ["WANDB_INIT_TIMEOUT"] = "0.5"
        online.trouble = kind
    else:
        monkeypatch.setitem(TIMEOUTS, "finish_timeout", 0.5)
    if moment == "middle":
        monkeypatch.setattr(wandb.Api, "_HTTP_TIMEOUT", 1)
    monkeypatch.setattr(Trouble, "server", online, raising=False)
    trouble = {"class_path": f"{__name__}.Trouble", "init_args": {"kind": kind, "moment": moment}}
    printed = train(f"--trainer.callbacks+={json.dumps(trouble)}")
    assert results("out")["run/finished"] and Path("out/frames.csv").exists()
    wandb.teardown()
    assert all(run.exit_code is None for run in online.runs.values())
    online.trouble = None
    (advice,) = re.findall(r"To upload it later: wandb (.*)", printed)
    wandb_command(*shlex.split(advice))
    run = online.runs[kept_id()]
    assert run.steps_of("train/loss") == [0, 1, 2, 3]
    assert run.summary["test/rmse"] == scores("out")["test/rmse"]
    assert run.exit_code == 0


def test_a_revoked_key_leaves_the_run_offline(server, train):
    os.environ["WANDB_API_KEY"] = API_KEY[::-1]
    assert "This run logs offline" in train()
    assert results("out")["run/finished"]
    assert not server.runs


def test_a_dashboard_is_saved_only_when_asked(online, cli):
    cli("dashboard", "starrygazer/s8_gaps", f"--entity={ENTITY}")
    assert online.requests == []
    printed = cli("dashboard", "starrygazer/s8_gaps", f"--entity={ENTITY}", "--save")
    (view,) = online.views
    assert (view["entityName"], view["projectName"]) == (ENTITY, "depthsuite")
    assert "test/rmse" in view["spec"]
    assert f"{online.url}/{ENTITY}/depthsuite" in printed


def test_an_agent_runs_a_trial_on_two_ranks_as_one_run(online, cli, recipes):
    study = {"recipe": str(recipes["starrygazer"]), "variants": {"wide": None}, "settings": {"data.limit": 2}}
    Path("mine.yaml").write_text(yaml.safe_dump(study))
    cli("sweep", "mine.yaml", "--engine=wandb", "--devices=2", "--data.batch_size=1")
    wandb_command("sweep", "--project=other", "runs/mine/wandb_sweep.yaml")
    agent = [sys.executable, "-m", "wandb", "agent", "--count=1", f"{ENTITY}/other/{SWEEP_ID}"]
    ended = subprocess.run(agent, capture_output=True, text=True, check=True)
    folder = "runs/mine/wide/seed-0"
    assert list(online.runs) == [kept_id(folder)] == ["trial1"], ended.stderr
    run = online.runs["trial1"]
    assert [run.fields[name] for name in ("sweep", "project", "displayName")] == [SWEEP_ID, "other", "mine/wide/seed-0"]
    assert run.config["trial"] == "wide/seed-0"
    assert run.config["trainer"]["devices"] == 2
    assert run.summary["test/rmse"] == scores(folder)["test/rmse"]
    assert run.exit_code == 0


def test_adapt_demo_and_a_stop_on_two_ranks(online, recipes, tmp_path, tiny_prior, downloaded):
    """One launch, since starting the ranks costs more than their work."""
    downloaded("facebook/dinov2-small")
    os.environ |= {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    trees.folder(tmp_path / "mine")
    adapt = ["adapt", "mine", "--out=a.safetensors", f"--prior={tiny_prior}", "--steps=1", "--data.crop=[32,48]"]
    demo = ["demo", "--trainer.max_steps=1", "--data.limit=1", "--data.batch_size=1", "--data.size=[56,70]"]
    stop = ["fit", f"--config={recipes['starrygazer']}", "--run_dir=out", callback_flag("Terminate", step=2, rank=1)]
    # The first rank then outlasts the five seconds in which Lightning would notice that the other has gone.
    os.environ["WANDB_FINISH_TIMEOUT"] = "10"
    online.trouble, online.troubled = "stall", "file_stream"
    Path("driver.py").write_text(DRIVER)
    ended = subprocess.run(
        [sys.executable, "driver.py", json.dumps([adapt, demo, stop])], capture_output=True, text=True
    )
    assert ended.returncode == 143, ended.stderr
    assert list(online.runs) == [kept_id()]
    assert "wandb sync --include-online" in ended.stderr
    assert open_weights("a.safetensors").weights.keys() == open_weights("refiner").weights.keys()
    assert len(list(Path("runs").iterdir())) == 2
    assert len(list(Path("runs").glob("demo-*/*.png"))) == 2
    assert [ended.stdout.count(text) for text in ("Held-out loss", "one opaque layer ...", "Pictures:")] == [1, 1, 1]
