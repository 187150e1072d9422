"""What recipes, flags and checkpoints add up to."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from depthsuite.records.settings import flatten
from experiments.configs import shipped
from experiments.training.arguments import SECTIONS, SINGLE_SETTINGS
from experiments.training.layering import nest
from tests.support import outside, trees
from tests.support.runs import config, plan, results, scores

BASELINES = ("linear", "nearest", "global_affine", "segment_affine", "local_fit")
WHOLE_RECIPES = [name for name in shipped("recipes") if name != "starrygazer/base" and not name.startswith("baselines")]


def settings(*args):
    return flatten(config(*args))


@pytest.fixture(scope="module")
def trained(recipes, tmp_path_factory):
    """A run of a user's module, on few frames and many points."""
    from experiments.main import main

    folder = tmp_path_factory.mktemp("trained")
    own = f"--model={outside.HERE}.Doubled", "--data.limit=3", "--data.points=uniform:1500", "--variant=mine"
    assert main(["run", f"--config={recipes['starrygazer']}", *own, f"--run_dir={folder}"]) == 0
    return folder


@pytest.mark.parametrize("recipe", WHOLE_RECIPES)
def test_every_shipped_recipe_parses(recipe):
    needs_root = any(word in recipe for word in ("nyu", "kitti", "handpose", "folder", "paper"))
    root = ["--data.root=x"] if needs_root else []
    assert settings("fit", f"--config={recipe}", *root)["model"].startswith("lightning_modules.")


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("data", ["nyu", "kitti", "handpose", "folder"])
def test_a_baseline_is_a_fragment_and_has_a_short_name(data, baseline):
    short = settings("test", f"--config=baselines/{data}_{baseline}", "--data.root=x")
    assert short == settings("test", f"--config=starrygazer/{data}", f"--config=baselines/{baseline}", "--data.root=x")
    assert short["model.network"].lower() == f"depthsuite.{baseline.replace('_', '')}"


def test_flags_in_every_spelling(cli):
    Path("trainer.yaml").write_text("max_steps: 7")
    found = settings(
        "fit",
        *("--model.init_args.network.class_path", "PlainRefiner", "--model.network.widths", "[4, 8]"),
        *("-c", "starrygazer/small", "--trainer", "trainer.yaml", "--variant", "[a: 1]", "--study=0.10"),
        *("--model.optimizer", "torch.optim.SGD", "--model.optimizer.momentum=0.9", "--model.optimizer.lr=1e-2"),
        *("--model.criterion.rmse=0", "--model.pairs={gaps: mask}", "--data.segmenter=null"),
        *("--trainer.callbacks+=Latency", "--trainer.callbacks+=Previews", "--trainer.callbacks.count", "1"),
    )
    expected = {
        "model.network": "depthsuite.PlainRefiner",
        "model.network.widths": [4, 8],
        "model.lr": 0.01,
        "model.optimizer.momentum": 0.9,
        "model.optimizer.weight_decay": 0,
        "model.criterion.rmse": 0,
        "model.criterion.gradient": 1.5,
        "model.pairs.gaps": "mask",
        "data.segmenter": None,
        "trainer.max_steps": 7,
        "variant": "[a: 1]",
        "study": "0.10",
    }
    assert {key: found[key] for key in expected} == expected
    assert [callback["init_args"] for callback in found["trainer.callbacks"]] == [{"frames": 10}, {"count": 1}]


def test_a_printed_config_is_a_recipe(cli):
    flags = "--config=seegroup/rendered_counted", "--model.criterion.coverage=0"
    Path("printed.yaml").write_text(cli("fit", *flags, "--print_config"))
    assert config("fit", "--config=printed.yaml") == config("fit", *flags)


def test_help_lists_options_and_a_class_settings(cli):
    assert "--trainer.max_steps" in cli("fit", "--help")
    assert "--model.criterion" in cli("test", "--model.help", "StarryGazer").replace("init_args.", "")


def test_the_quick_check_of_flags_knows_every_one():
    options = plan("fit", "--config=starrygazer/small").cli.config
    assert {key.partition(".")[0] for key in options.keys()} - {"config"} == {*SECTIONS, *SINGLE_SETTINGS}  # noqa: SIM118


NAMES = st.sampled_from("abc")
SPECS = st.recursive(
    st.integers() | st.lists(st.integers()),
    lambda inner: st.fixed_dictionaries({"class_path": NAMES, "init_args": st.dictionaries(NAMES, inner, min_size=1)}),
)


@given(st.dictionaries(NAMES, SPECS, min_size=1))
def test_nesting_undoes_flattening(content):
    assert nest(flatten(content)) == content


def test_a_recipes_protocol_is_its_own(cli, trained, tiny_prior, tmp_path):
    best = f"--ckpt_path={trained}/checkpoints/best.ckpt"
    trees.nyu(tmp_path / "nyu", "h5")
    cli("test", "--config=starrygazer/nyu", "--data.root=nyu", best, "--run_dir=out")
    assert (results("out")["protocol/points"], results("out")["run/prior"]) == ("uniform:500", tiny_prior)
    kitti = settings("test", "--config=starrygazer/kitti", "--data.root=x", best)
    assert (kitti["data.points"], kitti["data.limit"], kitti["model.network.passes"]) == ("sensor", None, [[8, 16]])
    assert settings("test", "--data=NYU", "--data.root=x", best)["data.limit"] is None
    assert settings("test", best)["data.limit"] == 3
    assert settings("test", best, "--data.prior=zoedepth")["data.prior"] == "zoedepth"


@pytest.mark.parametrize("file", ["checkpoints/best.ckpt", "exported.safetensors"])
def test_the_users_module_is_what_is_scored(cli, trained, recipes, file):
    cli("export", f"--ckpt_path={trained}/checkpoints/best.ckpt", "--out=exported.safetensors")
    path = trained / file if file.endswith(".ckpt") else file
    ablation = "--trainer.callbacks+=SparsityAblation", "--trainer.callbacks.patterns=[60]"
    cli("test", f"--config={recipes['starrygazer']}", f"--ckpt_path={path}", *ablation, "--run_dir=out")
    assert scores("out")["test/rel"] > 0.8
    assert results("out")["sparsity/uniform:60/model/rel"] == pytest.approx(scores("out")["test/rel"])


@pytest.mark.parametrize(
    "baseline", ["--config=baselines/rendered_linear", "--config=baselines/local_fit", "--model.network=Nearest"]
)
def test_a_trained_network_never_stands_in_for_a_baseline(cli, trained, baseline):
    cli("test", baseline, f"--run_dir={trained}", error="holds GuidedRefiner")


def test_a_subclass_may_take_a_checkpoints_weights():
    found = settings("test", "--config=starrygazer/small", f"--model={outside.HERE}.Doubled", "--ckpt_path=refiner")
    assert (found["model"], found["model.network"]) == (f"{outside.HERE}.Doubled", "depthsuite.GuidedRefiner")


def test_a_recipe_may_extend_several(cli):
    Path("mine.yaml").write_text(yaml.safe_dump({"extends": ["starrygazer/small", "baselines/linear"]}))
    assert config("test", "--config=mine.yaml") == config("test", "-c", "starrygazer/small", "-c", "baselines/linear")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("fit --config starrygazer/nyuu", "Try: starrygazer/nyu"),
        ("fit --config starrygazer/nyu", "root"),
        ("fit --config starrygazer/nyu --max_steps 5", "no option --max_steps"),
        ("fit --config starrygazer/nyu --data.root", "--data.root needs a value"),
        ("fit starrygazer/nyu", "Expected an option"),
        ("fit --config starrygazer/nyu --data.root nowhere", "no such folder"),
        ("fit --config starrygazer/small --model.point 1", "Did you mean model.points?"),
        ("fit --config starrygazer/small --trainer.typo 1", "typo"),
        ("fit --config starrygazer/small --model.lr fast", "model.lr"),
        ("fit --config starrygazer/small --model.lr 1 --model.optimizer.lr 2", "Keep one"),
        ("fit --config starrygazer/small --model.network Mine", "import path"),
        ("fit --config starrygazer/small --model.network nolab.Mine", "no module 'nolab'"),
        ("fit --config starrygazer/small --model.network SeeGroupNetwork", "subclass of depthsuite.Refiner"),
        ("fit --config starrygazer/small --data.points dots:5", "Unknown sparse pattern"),
        ("fit --config starrygazer/small --ckpt_path refiner", "use --model.weights"),
        ("fit --config starrygazer/small --model.scheduler null", "ConstantLR"),
        ("fit --config starrygazer/small --model.lr -1", "above 0"),
        ("fit --config starrygazer/small --model.network.passes [[]]", "could not be built: IndexError"),
        ("test --config baselines/rendered_linear --data.limit 1 --trainer.precision 64", "stay in float32"),
        ("test --run_dir mistyped", "no run in mistyped"),
        ("fit --config baselines/rendered_linear", "nothing to train"),
        ("test --config baselines/linear", "no model or no data"),
        ("test --config baselines/linear --config starrygazer/small", "would undo"),
        ("test --ckpt_path missing.ckpt", "not a file"),
        ("test --ckpt_path refiner", "Add --config"),
        ("test --config starrygazer/small --ckpt_path refiner --model.weights refiner", "Keep one"),
        ("test --config starrygazer/paper --data.root x", "No weights ship"),
        ("test --config seegroup/rendered --ckpt_path refiner", "Give a checkpoint of the recipe's method"),
        ("test --config starrygazer/rendered --ckpt_path compact_layers", "Give a checkpoint of the recipe's method"),
    ],
)
def test_bad_configs_are_explained(cli, args, message):
    cli(*args.split(), error=message)


def test_one_switch_shows_tracebacks(cli, monkeypatch):
    monkeypatch.setenv("DEPTHSUITE_TRACEBACK", "1")
    with pytest.raises(ValueError, match="not a file"):
        cli("test", "--ckpt_path=missing.ckpt")
