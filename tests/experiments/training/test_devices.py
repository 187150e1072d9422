"""How a run's devices are recorded, and requests that can't be met."""

from pathlib import Path

import pytest
import torch

from depthsuite import InputError
from depthsuite.records.folder import RunFolder
from experiments.training.devices import check_devices
from tests.experiments.reports.examples import fake_run, tables
from tests.support.runs import config


@pytest.fixture
def recipe(recipes):
    return f"--config={recipes['starrygazer']}"


@pytest.mark.parametrize(("given", "recorded"), [("2", 2), ("-1", -1), ("auto", "auto"), ("0,1", "0,1"), ("[1]", [1])])
def test_a_number_of_devices_is_recorded_as_a_number(recipe, given, recorded):
    assert config("fit", recipe, f"--trainer.devices={given}")["trainer"]["devices"] == recorded


def test_a_folder_that_holds_the_number_as_text_is_the_same_run(cli, recipe):
    cli("fit", recipe, "--trainer.devices=1", "--trainer.max_steps=1", "--run_dir=out")
    folder = RunFolder(Path("out"))
    stored = folder.read_config()
    stored["trainer"]["devices"] = "1"
    folder.write_config(stored)
    assert "already holds this run" in cli("fit", recipe, "--trainer.max_steps=1", "--run_dir=out")


def test_seeds_share_a_row_however_the_number_was_stored(cli):
    for seed, devices in enumerate(["2", 2]):
        fake_run(f"s/{seed}", "a", seed=seed, config={"trainer": {"devices": devices}})
    assert tables("s")["results"].seeds == {"a": "2"}


@pytest.mark.parametrize(
    ("flag", "error"),
    [
        ("--trainer.devices=0", "expected how many devices"),
        ("--trainer.devices=two", "expected how many devices"),
        ("--trainer.devices=0,1", "names GPUs, but the run is on the CPU"),
        ("--trainer.devices=[1]", "names GPUs, but the run is on the CPU"),
        ("--trainer.devices=-1", "names GPUs, but the run is on the CPU"),
        ("--trainer.accelerator=gpu", "finds no CUDA device"),
        ("--trainer.num_nodes=2", "nothing has started the other nodes"),
    ],
)
def test_hardware_that_is_not_there_is_refused(cli, recipe, monkeypatch, flag, error):
    for name in ("MASTER_PORT", "NODE_RANK"):
        monkeypatch.delenv(name, raising=False)
    cli("fit", recipe, flag, "--run_dir=out", error=error)
    assert not Path("out").exists()


@pytest.mark.parametrize("accelerator", ["auto", "gpu", "cuda"])
def test_a_node_with_two_gpus_gives_two(monkeypatch, accelerator):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for devices in (1, 2, -1, "auto", "0,1", "1,", [1]):
        check_devices(accelerator, devices)
    with pytest.raises(InputError, match="finds 2 GPU"):
        check_devices(accelerator, 4)


def test_prepare_names_its_devices(cli, recipe):
    assert "Preparing on 1 x cpu." in cli("prepare", recipe)
