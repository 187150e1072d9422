"""Runs in this process: records, checkpoints, resuming, and the absence of ground truth."""

import csv
import json
from pathlib import Path

import pytest
import torch
import yaml

from depthsuite.records.folder import read_results
from tests.support import trees
from tests.support.runs import METHODS, same_weights, scores


@pytest.mark.parametrize("method", METHODS)
def test_a_checkpoint_alone_repeats_its_run_and_flags_beat_it(cli, recipes, method):
    cli("run", f"--config={recipes[method]}")
    (folder,) = Path("runs").iterdir()
    assert {"config.yaml", "versions.json", "results.json", "frames.csv"} <= {path.name for path in folder.iterdir()}
    assert {path.name for path in (folder / "pictures").iterdir()} >= {"val", "test", "worst"}
    checkpoint = f"--ckpt_path={folder}/checkpoints/best.ckpt"
    cli("test", checkpoint, "--run_dir=again")
    assert scores("again") == scores(folder)
    cli("test", checkpoint, "--run_dir=batched", "--data.eval_batch_size=3")
    assert scores("batched") == pytest.approx(scores(folder), rel=1e-3 if method == "starrygazer" else 0.05)
    cli("test", checkpoint, "--data.limit=2", "--model.lr=0.5", "--run_dir=flags")
    assert scores("flags")["test/frames"] == 2
    assert yaml.safe_load(Path("flags/config.yaml").read_text())["model"]["init_args"]["lr"] == 0.5
    cli("test", checkpoint)
    assert len(list(Path("runs").iterdir())) == 2


def test_training_reads_no_ground_truth(cli, tmp_path, tiny_prior):
    root = trees.nyu(tmp_path / "nyu", "bts")
    recipe = (
        "--config=starrygazer/nyu",
        "--data.root=nyu",
        f"--data.prior={tiny_prior}",
        "--model.network.passes=[[8,8]]",
    )
    short = ("--data.crop=[48,64]", "--data.batch_size=2", "--trainer.max_steps=4", "--trainer.val_check_interval=2")
    truths = list(root.rglob("sync_depth_*"))
    cli("fit", *recipe, *short, "--run_dir=present")
    for name, spoil in (("corrupt", lambda path: path.write_bytes(b"junk")), ("absent", Path.unlink)):
        for path in truths:
            spoil(path)
        cli("fit", *recipe, *short, f"--run_dir={name}")
        assert all(
            same_weights(f"present/checkpoints/{k}.ckpt", f"{name}/checkpoints/{k}.ckpt") for k in ("best", "last")
        )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("stop", "workers"), [(2, 0), (3, 1), (4, 0)])
def test_a_stopped_run_resumes_bit_for_bit(cli, recipes, method, stop, workers):
    args = ("fit", f"--config={recipes[method]}", "--trainer.max_steps=7", f"--data.workers={workers}")
    cli(*args, "--run_dir=whole")
    signal = json.dumps({"class_path": "tests.support.interruptions.Terminate", "init_args": {"step": stop}})
    cli(*args, "--run_dir=broken", f"--trainer.callbacks+={signal}", error="")
    assert torch.load("broken/checkpoints/last.ckpt")["global_step"] == stop
    cli("fit", "--run_dir=broken")
    assert same_weights("whole/checkpoints/last.ckpt", "broken/checkpoints/last.ckpt")
    assert read_results(Path("whole"))["val/loss"] == read_results(Path("broken"))["val/loss"]


def test_the_sparsity_ablation_agrees_with_separate_tests(cli, recipes):
    ablation = {"class_path": "SparsityAblation", "init_args": {"patterns": [20, "lines:6"], "every_n_validations": 1}}
    recipe = f"--config={recipes['starrygazer']}"
    cli(
        "run",
        recipe,
        f"--trainer.callbacks={json.dumps([ablation, 'Latency'])}",
        "--data.validate_on_truth=true",
        "--run_dir=all",
    )
    cli("test", recipe, "--model.network=Linear", "--data.points=lines:6", "--run_dir=one")
    results = read_results(Path("all"))
    assert results["sparsity/lines:6/linear/rmse"] == pytest.approx(scores("one")["test/rmse"])
    assert results["latency/total_ms"] == pytest.approx(results["latency/prior_ms"] + results["latency/network_ms"])
    assert "val_sparsity/uniform:20/model/rmse" in results and Path("all/pictures/sparsity.png").exists()
    with open("all/frames.csv") as file:
        assert sum(float(row["rmse"]) for row in csv.DictReader(file)) / 5 == pytest.approx(results["test/rmse"])


def test_the_prior_trains(cli):
    tiny = ("--model.network.encoder=tiny", "--model.network.encoder_weights=null", "--model.cache_tokens=false")
    small = ("--data.scenes=[2,2,1]", "--data.size=[42,56]", "--data.batch_size=2", "--trainer.max_steps=20")
    cli("fit", "--config=shipped/compact_prior", *tiny, *small, "--trainer.log_every_n_steps=1", "--run_dir=out")
    with open("out/logs/version_0/metrics.csv") as file:
        losses = [float(row["train/loss"]) for row in csv.DictReader(file) if row["train/loss"]]
    assert losses[-1] < losses[0]


def test_a_run_says_how_it_is_set_up(cli, recipes):
    printed = cli("run", f"--config={recipes['starrygazer']}", "--trainer.accumulate_grad_batches=3")
    assert "step 0 on 1 x cpu, precision 32-true, effective batch 6 (2 on each device at once), 0 loader" in printed
    assert "Testing on 1 x cpu" in printed


def exhaust_the_gpu(*_):
    raise torch.OutOfMemoryError("CUDA out of memory")


def exhaust_the_machine(*_):
    return torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("loss", [exhaust_the_gpu, exhaust_the_machine])
def test_running_out_of_memory_names_the_flags_that_help(cli, recipes, loss):
    criterion = f"--model.criterion={__name__}.{loss.__name__}"
    cli("fit", f"--config={recipes['starrygazer']}", criterion, error="out of memory. Lower --data.batch_size")


def test_the_opaque_baseline_is_a_fragment(cli, recipes, tiny_prior):
    opaque = "--config=baselines/opaque", f"--model.network.prior={tiny_prior}", "--model.inference_precision=bfloat16"
    cli("test", f"--config={recipes['seegroup']}", *opaque, "--run_dir=out")
    assert scores("out")["test/layer1/found"] == 1 and scores("out")["test/layer3/found"] == 0
