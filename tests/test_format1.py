"""What release 0.1.0 stored opens whole, and gives the same numbers. support/write_format1.py made the files."""

import csv
import json
import zipfile
from copy import deepcopy
from pathlib import Path

import pytest
import torch
from lightning import Trainer

from datamodules import RenderedScenes
from depthsuite import GuidedRefiner, InputError, Muon
from depthsuite.weights.checkpoints import read_checkpoint, read_tensors
from lightning_modules import SeeGroup, StarryGazer
from tests.support.runs import METHODS, contents, results, scores

# SeeGroup infers in bfloat16 where the hardware has it, as the machine that wrote the files did.
TOLERANCE = {"starrygazer": {"rel": 1e-4}, "seegroup": {"rel": 0.05, "abs": 0.1}}


@pytest.fixture(autouse=True)
def unpacked(cli):
    with zipfile.ZipFile(Path(__file__).with_name("support") / "format1.zip") as archive:
        archive.extractall()


def assert_same_scores(folder, stored, method):
    expected = {
        key: value for key, value in json.loads(Path(stored, "results.json").read_text()).items() if "test/" in key
    }
    assert {key: scores(folder)[key] for key in expected} == pytest.approx(expected, **TOLERANCE[method])


@pytest.mark.parametrize("method", METHODS)
def test_checkpoints_and_exports(cli, method):
    best = f"{method}/checkpoints/best.ckpt"
    cli("test", f"--ckpt_path={best}", "--run_dir=alone")
    assert_same_scores("alone", method, method)
    cli("test", f"--config={method}.yaml", f"--ckpt_path={method}.safetensors", "--run_dir=exported")
    assert_same_scores("exported", f"{method}-export", method)
    cli("export", f"--ckpt_path={best}", "--out=again.safetensors")
    torch.testing.assert_close(read_tensors("again.safetensors"), read_tensors(f"{method}.safetensors"), rtol=0, atol=0)
    module = {"starrygazer": StarryGazer, "seegroup": SeeGroup}[method].load_from_checkpoint(best)
    assert module.hparams.lr == 0.001
    torch.testing.assert_close(module.network.state_dict(), read_tensors(best), rtol=0, atol=0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("source", ["--run_dir={}-stopped", "--ckpt_path={}-stopped/checkpoints/last.ckpt"])
def test_a_stopped_run_resumes_towards_the_same_weights(cli, method, source):
    stopped = read_tensors(f"{method}-stopped/checkpoints/last.ckpt")
    folder = f"{method}-stopped" if "run_dir" in source else "new"
    cli("run", source.format(method), f"--run_dir={folder}")
    whole, resumed = (read_tensors(f"{name}/checkpoints/last.ckpt") for name in (method, folder))

    def distance(first, second):
        return float(torch.cat([(first[name] - second[name]).flatten() for name in first]).norm())

    # AdamW is the same code. timm's Muon rounds differently, and looks ahead in its steps for biases.
    assert distance(resumed, whole) < {"starrygazer": 0.5, "seegroup": 0.01}[method] * distance(stopped, whole)
    assert results(folder)["val/loss"] == pytest.approx(results(method)["val/loss"], rel=2e-3)
    stored = scores(method)  # without the tuple counts that a run now adds
    again = {key: scores(folder)[key] for key in stored}
    assert again == pytest.approx(stored, rel=0.02, abs=0.1 if method == "seegroup" else 0)


def test_muons_state_is_carried_over():
    checkpoint = torch.load("plain.ckpt")
    stored = deepcopy(checkpoint["optimizer_states"][0]["state"])
    module = StarryGazer(GuidedRefiner([[8, 16]]))
    module.on_load_checkpoint(checkpoint)
    optimizer = Muon(module.parameters(), 1e-3)
    optimizer.load_state_dict(checkpoint["optimizer_states"][0])
    for old, parameter in zip(stored.values(), module.parameters(), strict=True):
        new = optimizer.state[parameter]
        assert torch.equal(new["momentum_buffer" if new["use_muon"] else "exp_avg"], old["momentum"])
        assert new["use_muon"] == ("square" not in old)


@pytest.mark.parametrize("method", METHODS)
def test_a_finished_run_stays_as_it_is(cli, method):
    before = contents(method)
    assert "already holds" in cli("run", f"--run_dir={method}")
    cli("run", f"--run_dir={method}", "--model.lr=0.5", error="model.lr")
    cli("test", f"--run_dir={method}")
    assert contents(method) == before
    assert_same_scores(next(Path(method, "evaluations").iterdir()), method, method)


def test_a_stored_config_is_a_recipe(cli):
    cli("test", "--config=starrygazer/config.yaml", "--ckpt_path=starrygazer/checkpoints/best.ckpt", "--run_dir=out")
    assert_same_scores("out", "starrygazer", "starrygazer")


def test_a_sweep_is_reported_alike_and_takes_another_seed(cli):
    def means():
        with open("study/report/report.csv") as file:
            return [(row["variant"], row["seeds"], row["mean"], row["deviation"]) for row in csv.DictReader(file)]

    expected = means()
    assert "3 of 3 trials are finished" in cli("sweep", "study.yaml", "--out=.")
    cli("report", "study")
    assert means() == expected
    cli("sweep", "study.yaml", "--out=.", "--seeds", 0, 1, 2)
    cli("report", "study")
    assert means()[0][:2] == ("trained", "3")


def test_a_checkpoint_of_a_stock_trainer():
    data = RenderedScenes(
        scenes=(4, 2, 3), size=(42, 56), crop=(32, 40), prior="disparity:prior.npy", points="uniform:60"
    )
    quiet = {"accelerator": "cpu", "logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    tested = Trainer(**quiet).test(StarryGazer.load_from_checkpoint("plain.ckpt"), data, verbose=False)[0]
    assert tested == pytest.approx(json.loads(Path("plain.json").read_text()), rel=1e-4)
    trainer = Trainer(max_steps=3, **quiet)
    trainer.fit(StarryGazer(GuidedRefiner([[8, 16]])), data, ckpt_path="plain.ckpt")
    assert {int(state["step"]) for state in trainer.optimizers[0].state.values() if "step" in state} == {3}


def test_a_later_format_is_refused():
    content = torch.load("plain.ckpt")
    content["depthsuite"]["format"] = 99
    torch.save(content, "later.ckpt")
    with pytest.raises(InputError, match="Upgrade depthsuite"):
        read_checkpoint("later.ckpt")
