"""``hparams``, ``load_from_checkpoint``, and what a checkpoint may not make us build."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from datamodules import RenderedScenes
from depthsuite import Completer, CompletionLoss, GuidedRefiner, InputError, PairSynthesizer
from lightning_modules import SeeGroup, StarryGazer
from tests.support import outside, trees

TRAP = {"class_path": f"{outside.HERE}.Trap", "init_args": {}}


@pytest.fixture
def saved(trainer, scenes):
    def train(module, **data):
        fit = trainer(max_steps=2, limit_val_batches=0)
        fit.fit(module, scenes(**data))
        fit.save_checkpoint("saved.ckpt")
        return "saved.ckpt"

    return train


def assert_same_state(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_is_all_that_loading_needs(saved, trainer, scenes):
    module = StarryGazer(
        outside.Narrow(),
        lr=0.02,
        points="grid:4",
        pairs=PairSynthesizer(gaps="mask"),
        criterion=CompletionLoss(rmse=3),
        optimizer=partial(torch.optim.SGD, momentum=0.5),
    )
    assert (module.hparams.lr, module.hparams.points) == (0.02, "grid:4")
    path = saved(module)
    assert torch.load(path, weights_only=True)["hyper_parameters"]["lr"] == 0.02
    loaded = StarryGazer.load_from_checkpoint(path)
    assert_same_state(loaded, module)
    assert (loaded.lr, loaded.pattern.text, loaded.pairs.gaps, loaded.criterion.rmse) == (0.02, "grid:4", "mask", 3)
    assert loaded.hparams.network == module.hparams.network
    fit = trainer(max_steps=1, limit_val_batches=0)
    fit.fit(loaded, RenderedScenes.load_from_checkpoint(path))
    assert (type(fit.optimizers[0]), fit.optimizers[0].defaults["momentum"]) == (torch.optim.SGD, 0.5)
    replaced = StarryGazer.load_from_checkpoint(path, network=outside.Narrow(), points="dense")
    assert (replaced.lr, replaced.pattern.text) == (0.02, "dense")
    assert_same_state(replaced, module)


def test_a_subclass_comes_back_as_itself(saved):
    loaded = StarryGazer.load_from_checkpoint(saved(outside.Doubled(3, network=outside.Small(), lr=0.5)))
    assert (type(loaded), loaded.factor, loaded.lr) == (outside.Doubled, 3, 0.5)


def test_a_class_from_a_script_loads_where_it_is_defined(saved):
    class Local(outside.Small):
        pass

    assert type(StarryGazer.load_from_checkpoint(saved(StarryGazer(Local(2)))).network) is Local


def test_a_criterion_is_rebuilt_with_its_parameters(saved):
    module = StarryGazer(outside.Small(), criterion=outside.LearnedCriterion(0.7))
    loaded = StarryGazer.load_from_checkpoint(saved(module))
    assert (type(loaded.criterion), loaded.criterion.penalty) == (outside.LearnedCriterion, 0.7)
    assert loaded.criterion.log_scale == module.criterion.log_scale != 0


@pytest.mark.parametrize("criterion", [outside.LearnedLoss, lambda: outside.log_l1])
def test_any_other_loss_loads_for_testing_and_must_be_named_for_training(saved, trainer, scenes, criterion):
    module = StarryGazer(outside.Small(), criterion=criterion())
    path = saved(module)
    loaded = StarryGazer.load_from_checkpoint(path)
    assert_same_state(loaded, module)
    assert trainer().test(loaded, scenes(), verbose=False) == trainer().test(module, scenes(), verbose=False)
    with pytest.raises(InputError, match=r"criterion= in load_from_checkpoint"):
        trainer(max_steps=1).fit(loaded, scenes())
    assert_same_state(StarryGazer.load_from_checkpoint(path, criterion=criterion()), module)


def test_a_network_that_cannot_be_rebuilt_is_noticed_as_training_starts(saved):
    class Activated(outside.Small):
        def __init__(self, activation=nn.ReLU):
            super().__init__()

    assert type(StarryGazer.load_from_checkpoint(saved(StarryGazer(Activated(nn.ReLU)))).network) is Activated
    with pytest.warns(UserWarning, match="can't rebuild its network"):
        path = saved(StarryGazer(Activated(nn.GELU)))
    assert StarryGazer.load_from_checkpoint(path, network=Activated(nn.GELU)).lr == 1e-3


def test_completer_uses_the_trained_prior(saved):
    module = StarryGazer(GuidedRefiner([[8, 16]]))
    completer = Completer(ckpt_path=saved(module, prior=outside.Brightness(0.5)))
    assert (type(completer.prior), completer.prior.power) == (outside.Brightness, 0.5)
    photo, depth = trees.frame(0, (42, 56))
    direct = Completer(outside.Brightness(0.5), refiner=module.network)
    assert np.array_equal(completer(photo, trees.thinned(depth)).depth, direct(photo, trees.thinned(depth)).depth)
    assert module.network.training


def test_another_methods_checkpoint_is_refused():
    with pytest.raises(InputError, match="holds GuidedRefiner; expected a LayeredNetwork"):
        SeeGroup.load_from_checkpoint("refiner")


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("network", TRAP),
        ("network", {"class_path": "antigravity.fly"}),
        ("network.init_args.width", TRAP),
        ("prior", TRAP),
        ("prior", TRAP["class_path"]),
        ("segmenter", TRAP),
        ("config.model", TRAP),
        ("config.model.init_args.network", TRAP),
        ("config.model.init_args.network.init_args.width", TRAP),
        ("config.model.init_args.network.init_args.width", str(TRAP)),
        ("config.model.init_args.criterion", TRAP),
        ("config.model.init_args.criterion", TRAP["class_path"]),
        ("config.model.init_args.optimizer", TRAP),
        ("config.model.init_args.scheduler", TRAP["class_path"]),
        ("config.model.init_args", {"criterion.class_path": TRAP["class_path"]}),
        ("config.data", TRAP),
        ("config.data.init_args.segmenter", TRAP),
        ("config.trainer", {"callbacks": [TRAP], "logger": TRAP, "plugins+": TRAP, "max_steps": 3}),
    ],
)
def test_a_checkpoint_builds_nothing_but_our_subclasses(saved, cli, place, value):
    content = torch.load(saved(StarryGazer(outside.Small()), prior=outside.Brightness()))
    *parents, last = place.split(".")
    node = content["depthsuite"]
    for parent in parents:
        node = node[parent]
    node[last] = value
    content["hyper_parameters"]["_instantiator"] = TRAP["class_path"]
    torch.save(content, "bad.ckpt")
    openers = [
        lambda: StarryGazer.load_from_checkpoint("bad.ckpt"),
        lambda: Completer(ckpt_path="bad.ckpt"),
        lambda: cli("validate", "--ckpt_path=bad.ckpt", error=...),
        lambda: cli("fit", "--ckpt_path=bad.ckpt", "--trainer.max_steps=3", error=...),
        lambda: cli("export", "--ckpt_path=bad.ckpt", "--out=a.safetensors", error=...),
    ]
    for open_it in openers:
        try:
            open_it()
        except InputError:
            continue
        except TypeError:  # text where the network takes a number
            assert isinstance(value, str)
    assert not Path("sprung").exists()
