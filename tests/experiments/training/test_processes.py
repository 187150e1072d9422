"""Real processes: several ranks over gloo (or CUDA), signals, and a full disk."""

import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from depthsuite.records.folder import read_results
from depthsuite.runtime.cache import ArrayCache
from depthsuite.weights.checkpoints import read_checkpoint
from experiments.main import main
from tests.support.runs import METHODS, same_weights, scores

# One launch runs several commands, since starting the ranks costs more than their work.
DRIVER = """
import json, sys
from experiments.main import main
for command in json.loads(sys.argv[1]):
    assert main(command) == 0
"""


def launch(ranks, *commands):
    accelerator = "cuda" if torch.cuda.device_count() >= ranks else "cpu"
    hardware = [f"--trainer.devices={ranks}", f"--trainer.accelerator={accelerator}", "--trainer.strategy=ddp"]
    Path("driver.py").write_text(DRIVER)
    arguments = json.dumps([[*command, *hardware] for command in commands])
    return subprocess.run([sys.executable, "driver.py", arguments], capture_output=True, text=True, timeout=400)


@pytest.mark.parametrize("ranks", [2, 3])
def test_results_and_files_do_not_depend_on_the_process_count(cli, recipes, ranks):
    commands = []
    for method in METHODS:
        cli("run", f"--config={recipes[method]}", f"--run_dir={method}")
        best = f"--ckpt_path={method}/checkpoints/best.ckpt"
        cli("predict", best, f"--run_dir={method}-predicted")
        commands += [
            ["test", best, f"--run_dir=shared/{method}"],
            ["predict", best, f"--run_dir=shared/{method}-predicted"],
        ]
    finished = launch(ranks, *commands)
    assert finished.returncode == 0, finished.stderr
    for method in METHODS:
        assert scores(f"shared/{method}") == pytest.approx(scores(method), rel=1e-6)
        one, many = (
            {
                path.name: path.read_bytes()
                for path in [*Path(f"{folder}-predicted", "predictions").iterdir(), Path(folder, "frames.csv")]
            }
            for folder in (method, f"shared/{method}")
        )
        assert one == many


@pytest.mark.parametrize(("method", "rank"), [("starrygazer", 1), ("seegroup", 0)])
def test_sigterm_to_one_rank_saves_and_the_run_resumes_exactly(cli, recipes, method, rank):
    fit = ["fit", f"--config={recipes[method]}", "--data.batch_size=1", "--trainer.max_steps=5"]
    stop = json.dumps({"class_path": "tests.support.interruptions.Terminate", "init_args": {"step": 2, "rank": rank}})
    whole = [*fit, "--run_dir=whole", "--trainer.callbacks+=tests.support.interruptions.NoteDraws"]
    stopped = launch(2, whole, [*fit, "--run_dir=broken", f"--trainer.callbacks+={stop}"])
    assert stopped.returncode == 143, stopped.stderr
    draws = [set(Path(f"draws-{rank}.txt").read_text().split()) for rank in (0, 1)]
    assert len(draws[0] | draws[1]) == 10
    resumed = launch(2, ["fit", "--run_dir=broken"])
    assert resumed.returncode == 0, resumed.stderr
    assert same_weights("whole/checkpoints/last.ckpt", "broken/checkpoints/last.ckpt")


def assert_everything_is_readable():
    for path in Path("out").rglob("*.ckpt"):
        assert read_checkpoint(path).weights
    for path in Path("cache").rglob("*.safetensors"):
        assert ArrayCache(path.parents[1].name).load(path.stem)
    if Path("out/results.json").exists():
        assert read_results(Path("out"))


@pytest.mark.parametrize("method", METHODS)
def test_twenty_kills_leave_nothing_unreadable(cli, recipes, method, monkeypatch, tmp_path):
    monkeypatch.setenv("DEPTHSUITE_CACHE", str(tmp_path / "cache"))
    args = [
        "fit",
        f"--config={recipes[method]}",
        "--save_every=1",
        "--trainer.val_check_interval=1",
        "--trainer.max_steps=9999",
    ]
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["experiments.training.runs", "depthsuite.priors.compact_network"])
    moments = random.Random(0)
    for attempt in range(20):
        if attempt % 4 == 0:
            shutil.rmtree("cache", ignore_errors=True)
        started = time.time()
        process = server.Process(target=run_with, args=(dict(os.environ), [*args, "--run_dir=out"]))
        process.start()
        # Half of the kills land while the cache fills, the others among checkpoints.
        watched = Path(
            "out/checkpoints/last.ckpt" if attempt % 2 else "cache" if attempt % 4 == 0 else "out/config.yaml"
        )
        while process.is_alive() and not (watched.exists() and watched.stat().st_mtime > started):
            time.sleep(0.01)
        time.sleep(moments.uniform(0, 0.25))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert_everything_is_readable()
    assert torch.load("out/checkpoints/last.ckpt")["global_step"] >= 10


def run_with(environment, args):
    os.environ |= environment
    torch.set_num_threads(1)
    main(args)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("room", [5_000, 40_000])
def test_a_full_disk_is_reported_and_loses_nothing(cli, recipes, method, room, monkeypatch, tmp_path):
    monkeypatch.setenv("DEPTHSUITE_CACHE", str(tmp_path / "cache"))
    cli("fit", f"--config={recipes[method]}", "--run_dir=out")
    saved, limits = (Path("out/checkpoints/last.ckpt").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE))
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        cli("fit", "--run_dir=out", "--trainer.max_steps=6", "--save_every=1", error="error:")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_everything_is_readable()
    assert Path("out/checkpoints/last.ckpt").read_bytes() == saved
    assert not list(tmp_path.rglob("*.partial"))
