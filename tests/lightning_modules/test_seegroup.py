"""SeeGroup in a stock Trainer."""

from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torch.utils.data import default_collate

from depthsuite import CompactDepth, CompactLayers, LayerEstimator, Muon, OrderedLayersLoss, SeeGroupNetwork
from depthsuite.export.safetensors import export_safetensors
from depthsuite.nn.dinov2 import Dinov2
from depthsuite.records.settings import differences
from depthsuite.runtime.specs import describe
from depthsuite.weights.checkpoints import Checkpoint, Header
from lightning_modules import SeeGroup
from tests.support import outside
from tests.support.runs import config


def tiny(**options):
    return SeeGroupNetwork("tiny", short_side=42, **options)


def test_the_defaults_are_the_recipes():
    recipe = config("fit", "--config=seegroup/syn")
    with torch.device("meta"):
        module = SeeGroup()
    assert differences({"model": describe(module)}, recipe) == {"model.pretrained": ("auto", module.pretrained)}
    assert module.gradient_clip == recipe["trainer"]["gradient_clip_val"]


@pytest.mark.parametrize("network", [tiny, lambda: tiny(outputs="counted"), outside.SmallLayers])
def test_the_loss_falls_and_validating_first_does_no_harm(trainer, glass, network):
    torch.manual_seed(0)
    module, data = SeeGroup(network(), optimizer=Muon, lr=0.005, encoder_lr=None), glass(augment=False)
    before = trainer().validate(module, data, verbose=False)[0]["val/loss"]
    fit = trainer(max_steps=30, check_val_every_n_epoch=15)
    fit.fit(module, data)
    assert fit.callback_metrics["val/loss"] < 0.99 * before
    assert "val/layer_all/pairs/all" in fit.callback_metrics


def test_pretrained_weights_never_replace_trained_ones(trainer, glass):
    start = Dinov2("tiny").state_dict()
    save_file(start, "start.safetensors")

    def drift(module):
        return float((module.network.backbone.cls_token.detach() - start["cls_token"]).abs().max())

    def fit(module, **options):
        fitting = trainer(max_steps=2, limit_val_batches=0)
        fitting.fit(module, glass(), **options)
        return fitting

    module = SeeGroup(tiny(), pretrained="start.safetensors", encoder_lr=1e-9)
    fit(module)
    assert drift(module) < 1e-6
    module.network.backbone.cls_token.data += 1
    fit(module).save_checkpoint("trained.ckpt")
    loaded, resumed = SeeGroup.load_from_checkpoint("trained.ckpt"), SeeGroup(tiny(), pretrained="start.safetensors")
    fit(loaded)
    fit(resumed, ckpt_path="trained.ckpt")
    assert [drift(own) for own in (module, loaded, resumed)] == pytest.approx([1, 1, 1], abs=1e-3)


def test_an_outside_network_gives_the_same_layers_in_the_estimator(trainer, glass):
    module, data = SeeGroup(outside.SmallLayers()), glass()
    fit = trainer(max_steps=1)
    fit.fit(module, data)
    fit.save_checkpoint("mine.ckpt")
    expected = fit.predict(module, data)[0].depth[0].numpy()
    photo = data.samples("test")[0]["image"].transpose(1, 2, 0)
    assert (LayerEstimator("mine.ckpt")(photo).depth == expected).all()
    assert (LayerEstimator(network=module.network)(photo).depth == expected).all()


def test_compact_layers_learn_on_the_prior_that_they_are_given_and_keep_it(trainer, glass):
    torch.manual_seed(0)
    prior = CompactDepth("tiny", None)
    export_safetensors(Checkpoint(Path(), prior.state_dict(), Header(describe(prior))), Path("prior.safetensors"))
    network = CompactLayers("tiny", None, width=16, blocks=1, short_side=42)
    options = {"criterion": OrderedLayersLoss(), "optimizer": Muon, "lr": 0.03, "encoder_lr": None}
    module = SeeGroup(network, pretrained="prior.safetensors", cache_tokens=True, **options)
    data = glass(augment=False)
    batch = default_collate([data.samples("train")[index] for index in range(4)])
    before = module.loss(batch).item()
    fit = trainer(max_steps=30, check_val_every_n_epoch=15)
    fit.fit(module, data)
    assert module.eval().loss(batch).item() < 0.8 * before

    fit.save_checkpoint("trained.ckpt")
    Path("prior.safetensors").unlink()
    loaded = LayerEstimator("trained.ckpt", precision="float32").network
    assert torch.allclose(loaded.prior.log_depth.weight, prior.log_depth.weight, atol=1e-3)
