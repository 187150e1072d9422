"""A run's folder: what may change in it, and what never does."""

import csv
import shutil
from pathlib import Path

import pytest
import yaml

from depthsuite import __version__
from depthsuite.runtime.locks import locked
from depthsuite.weights.checkpoints import read_checkpoint
from experiments.training import runs
from tests.support import outside, trees
from tests.support.interruptions import callback_flag
from tests.support.runs import contents, reported, results, same_weights, scores


@pytest.fixture
def run(cli, recipes):
    return lambda *args, **expect: cli("run", f"--config={recipes['starrygazer']}", *args, **expect)


def test_each_evaluation_of_a_finished_run_has_its_own_record(cli, run, tiny_prior):
    run("--run_dir=A", "--study=s", "--variant=v")
    before = contents("A")
    for command in ("validate", "test", "predict", "predict"):
        cli(command, "--run_dir=A", "--data.points=uniform:9")
    assert "already holds this run" in run("--run_dir=A")
    assert contents("A") == before
    assert len(list(Path("A/evaluations").glob("predict-*/predictions"))) == 2
    for folder in Path("A/evaluations").iterdir():
        record = results(folder)
        assert Path(record["weights/file"]) == Path("A/checkpoints/best.ckpt").resolve()
        assert (record["weights/step"], record["weights/digest"]) == (4, results("A")["weights/digest"])
        assert (record["run/prior"], record["protocol/points"]) == (tiny_prior, "uniform:9")
        assert (record["run/study"], record["run/variant"], record["code/version"]) == ("s", "v", __version__)


def test_a_finished_fit_is_tested_beside_its_record(cli, run, recipes):
    cli("fit", f"--config={recipes['starrygazer']}", "--run_dir=A")
    before = contents("A")
    run("--run_dir=A")
    assert contents("A") == before
    cli("test", "--run_dir=A")
    cli("report", "A")
    assert reported("A") == [("A", "1")]
    cli("fit", "--run_dir=A", "--trainer.max_steps=8")
    assert read_checkpoint("A/checkpoints/best.ckpt").header.step == 8
    cli("report", "A", error="No tested run")


@pytest.mark.parametrize(
    ("flag", "setting"),
    [
        ("--model.lr=0.5", "model.lr is 0.001 there and 0.5 here"),
        ("--seed_everything=1", "seed_everything"),
        ("--data.points=grid:4", "data.points"),
        ("--model.criterion.rmse=0", "model.criterion.rmse"),
        ("--trainer.max_steps=2", "trainer.max_steps"),
    ],
)
def test_other_settings_are_refused_by_name(cli, run, flag, setting):
    run("--run_dir=A")
    before = contents("A")
    run("--run_dir=A", flag, error=setting)
    cli("fit", "--run_dir=A", flag, error=setting)
    assert contents("A") == before


def test_a_checkpoint_is_not_resumed_under_settings_that_it_would_overrule(cli, run):
    run("--run_dir=A", "--model.lr=0.01")
    run("--run_dir=A", error="model.lr is 0.01 there")
    resume = "fit", "--ckpt_path=A/checkpoints/last.ckpt", "--trainer.max_steps=6"
    cli(*resume, "--model.lr=0.5", error="--model.weights")
    cli(*resume, "--run_dir=B")
    assert results("B")["train/steps"] == 6


def test_more_steps_keep_the_earlier_record(run):
    run("--run_dir=A")
    first = results("A")
    run("--run_dir=A", "--trainer.max_steps=6")
    assert results("A/earlier/1") == first and read_checkpoint("A/earlier/1/checkpoints/best.ckpt").header.step == 4
    assert results("A")["train/steps"] == 6 and results("A")["run/finished"]


def test_a_second_run_or_sweep_in_a_folder_is_refused(cli, run, recipes, monkeypatch):
    monkeypatch.setattr(runs, "LOCK_WAIT_SECONDS", 0)
    Path("mine.yaml").write_text(yaml.safe_dump({"recipe": str(recipes["starrygazer"])}))
    with locked(Path("A"), "run"), locked(Path("runs/mine"), "sweep"):
        run("--run_dir=A", error="Another run is using A")
        cli("sweep", "mine.yaml", error="Another sweep is using")
    assert not contents("A") and not contents("runs")


# A rising rate that ends far too high makes the later checkpoints the worse ones.
RISING = "--model.scheduler=ExponentialLR", "--model.scheduler.gamma=1.8"
LONG = *RISING, "--trainer.max_steps=12", "--trainer.val_check_interval=2"


@pytest.fixture(scope="module")
def unbroken(recipes, tmp_path_factory):
    from experiments.main import main

    folder = tmp_path_factory.mktemp("unbroken")
    assert main(["run", f"--config={recipes['starrygazer']}", *LONG, f"--run_dir={folder}"]) == 0
    assert results(folder)["weights/step"] < 12, "a later checkpoint must be worse, or nothing is shown"
    return folder


@pytest.mark.parametrize("hook", ["validation", "batch"])
@pytest.mark.parametrize(("offset", "save_every"), [(0, 2), (0, 5), (2, 2)])
def test_a_kill_and_a_renamed_folder_leave_the_same_best(cli, run, unbroken, hook, offset, save_every):
    step = min(results(unbroken)["weights/step"] + offset, 10)
    run(
        *LONG, f"--save_every={save_every}", callback_flag("Crash", hook=hook, step=step), "--run_dir=A", error="killed"
    )
    shutil.move("A", "B")
    cli("run", "--run_dir=B", "--trainer.callbacks=null")
    for name in ("best", "last"):
        assert same_weights(unbroken / f"checkpoints/{name}.ckpt", f"B/checkpoints/{name}.ckpt")
    assert scores("B") == scores(unbroken)


def curve(folder, name):
    rows = [
        row for path in Path(folder).glob("logs/*/metrics.csv") for row in csv.DictReader(path.read_text().splitlines())
    ]
    return sorted((int(row["step"]), row[name]) for row in rows if row.get(name))


@pytest.mark.parametrize("step", [2, 3])  # in an epoch, and at its end
def test_the_step_of_a_stop_is_in_the_curves(cli, run, step):
    every_step = "--trainer.max_steps=5", "--trainer.log_every_n_steps=1"
    run(*every_step, "--run_dir=whole")
    run(*every_step, callback_flag("Terminate", step=step), "--run_dir=A", error="")
    assert curve("A", "train/loss") == curve("whole", "train/loss")[:step]
    cli("run", "--run_dir=A", "--trainer.callbacks=null")
    assert curve("A", "train/loss") == curve("whole", "train/loss")


@pytest.mark.parametrize("step", [4, 6])  # in an epoch, and at its end
@pytest.mark.parametrize("batch", [None, 1])
def test_sigterm_just_before_or_during_a_validation_loses_none(cli, run, unbroken, step, batch):
    stop = (
        callback_flag("Terminate", step=step)
        if batch is None
        else callback_flag("TerminateValidation", step=step, batch=batch)
    )
    assert f"Stopped at step {step}" in run(*LONG, stop, "--run_dir=A", error="")
    cli("run", "--run_dir=A", "--trainer.callbacks=null")
    assert curve("A", "val/loss") == curve(unbroken, "val/loss")
    assert same_weights(unbroken / "checkpoints/last.ckpt", "A/checkpoints/last.ckpt")


@pytest.mark.parametrize(("hook", "step"), [("batch", 1), ("validation", 12), ("test", 12)])
def test_a_kill_before_the_first_save_or_after_the_last_step(cli, run, unbroken, hook, step):
    run(*LONG, callback_flag("Crash", hook=hook, step=step), "--run_dir=A", error="killed")
    if hook == "batch":
        cli("test", "--run_dir=A", error="no checkpoint yet")
    cli("fit", "--run_dir=A", "--trainer.callbacks=null")
    cli("run", "--run_dir=A")
    assert scores("A") == scores(unbroken) and results("A")["val/loss"] == results(unbroken)["val/loss"]


def test_every_bad_file_is_named_before_training(cli, tmp_path, tiny_prior):
    trees.folder(tmp_path / "mine", count=5)
    spoiled = ["mine/rgb/0.png", "mine/rgb/3.png", "mine/truth/2.png"]
    for path in spoiled:
        Path(path).write_bytes(b"junk")
    own = "--config=starrygazer/folder", "--data.root=mine", "--data.scale=1000", f"--data.prior={tiny_prior}"
    printed = cli("run", *own, "--run_dir=out", error="nothing was started")
    assert all(sum(path in line for line in printed.splitlines()) == 1 for path in spoiled) and not contents("out")


def test_missing_test_frames_are_noticed_before_training(cli, tmp_path, tiny_prior):
    shutil.rmtree(next(trees.nyu(tmp_path / "nyu", "h5").rglob("official")))
    cli("run", "--config=starrygazer/nyu", "--data.root=nyu", f"--data.prior={tiny_prior}", error="No NYU test frames")
    assert not contents("runs")


def test_runs_are_seeds_only_if_nothing_else_differs(cli, run):
    run("--run_dir=seeds/0", "--variant=v")
    run("--run_dir=seeds/1", "--variant=v", "--seed_everything=1")
    cli("report", "seeds")
    assert reported("seeds") == [("v", "2")]
    for seed in (0, 1):
        cli("test", f"--ckpt_path=seeds/{seed}/checkpoints/best.ckpt", f"--run_dir=again/{seed}/test")
    cli("report", "again")
    assert reported("again") == [("v", "2")]
    run("--run_dir=other/test", "--variant=v", "--seed_everything=2", "--model.lr=0.5")
    assert "differ in model.lr" in cli("report", "other", "seeds/0")
    cli("report", "other", "seeds/0", "again/0")
    assert [seeds for _, seeds in reported("other")] == ["1"] * 3
    run(
        "--run_dir=seeds/2",
        "--variant=v",
        "--seed_everything=2",
        callback_flag("Crash", hook="batch", step=1),
        error="",
    )
    config = yaml.safe_load(Path("seeds/2/config.yaml").read_text())
    config["trainer"]["callbacks"] = None
    Path("seeds/2/config.yaml").write_text(yaml.safe_dump(config))
    assert "| 2 of 3 |" in cli("report", "seeds")


def test_own_data_with_other_truth_shares_no_table(cli):
    for name, unit in (("metres", 1), ("halves", 0.5)):
        data = f"--data={outside.HERE}.Generated", f"--data.unit={unit}"
        cli("test", "--config=baselines/rendered_linear", *data, f"--run_dir=runs/{name}")
    cli("report", "runs", error="content is")


def test_a_plateau_schedule_resumes_exactly(cli, run):
    plateau = "--model.scheduler=ReduceLROnPlateau", "--model.scheduler.patience=0", "--model.scheduler.threshold=0.5"
    flags = *plateau, "--trainer.max_steps=8", "--trainer.val_check_interval=2", "--save_every=2"
    run(*flags, "--run_dir=whole")
    run(*flags, callback_flag("Crash", hook="batch", step=4), "--run_dir=A", error="killed")
    run(*flags, "--run_dir=A")
    assert same_weights("whole/checkpoints/last.ckpt", "A/checkpoints/last.ckpt")


def test_a_schedule_that_cannot_stretch_keeps_its_run(cli, run):
    run("--model.scheduler=OneCycleLR", "--model.scheduler.max_lr=0.01", "--run_dir=A")
    before = contents("A")
    for source in ("--run_dir=A", "--ckpt_path=A/checkpoints/last.ckpt"):
        cli("run", source, "--trainer.max_steps=8", error="OneCycleLR keeps the length")
    assert contents("A") == before
