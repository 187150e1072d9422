"""StarryGazer in a stock Trainer."""

from functools import partial
from pathlib import Path

import pytest
import torch
from lightning import Callback
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau, StepLR
from torch.utils.data import DataLoader

from callbacks import FrameScores, Previews
from datamodules import NYU, KittiDC, LayeredDepthSyn, RenderedHandpose
from depthsuite import Completion, GuidedRefiner, InputError, Linear, PlainRefiner, SegmentAffine
from depthsuite.records.settings import differences
from depthsuite.runtime.specs import describe
from depthsuite.weights.sources import open_weights
from lightning_modules import StarryGazer
from tests.support import outside
from tests.support.runs import config


def small(**options):
    return StarryGazer(GuidedRefiner([[8, 16]]), **{"points": "uniform:60", **options})


class Watch(Callback):
    def __init__(self):
        self.seeds, self.rates = [], []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.seeds.append(batch["seed"].tolist())
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])


def test_the_modules_defaults_are_the_recipes():
    recipe = config("fit", "--config=starrygazer/nyu", "--data.root=/nyu")
    module = StarryGazer()
    assert differences({"model": describe(module)}, recipe) == {"model.points": ("auto", "uniform:500")}
    assert module.gradient_clip == recipe["trainer"]["gradient_clip_val"]


@pytest.mark.parametrize(
    ("data", "recipe"),
    [
        (NYU, "starrygazer/nyu"),
        (KittiDC, "starrygazer/kitti"),
        (RenderedHandpose, "starrygazer/handpose"),
        (LayeredDepthSyn, "seegroup/syn"),
    ],
)
def test_the_data_modules_defaults_are_the_recipes(data, recipe):
    assert not differences({"data": describe(data("/data"))}, config("fit", f"--config={recipe}", "--data.root=/data"))


@pytest.mark.parametrize("network", [partial(GuidedRefiner, [[8, 16]]), partial(PlainRefiner, [8, 16])])
def test_the_loss_falls(trainer, scenes, network):
    torch.manual_seed(0)
    module, data = StarryGazer(network(), points="uniform:60", lr=0.005), scenes()
    before = trainer().validate(module, data, verbose=False)[0]["val/loss"]
    trainer(max_steps=40, limit_val_batches=0).fit(module, data)
    assert trainer().validate(module, data, verbose=False)[0]["val/loss"] < 0.97 * before


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        (small, {"segmenter": None}, "synthetic pairs needs segments"),
        (small, {"prior": None}, "needs a prior"),
        (partial(small, targets=["truth"]), {}, "train_on_truth"),
        (partial(small, targets=["held_out"]), {}, "real sparse depth"),
        (partial(small, points="sensor"), {}, "real sparse depth"),
    ],
)
def test_a_mismatch_is_reported_before_stage_1(trainer, scenes, tmp_path, monkeypatch, module, options, message):
    monkeypatch.setenv("DEPTHSUITE_CACHE", str(tmp_path / "cache"))
    with pytest.raises(InputError, match=message):
        trainer(max_steps=1).fit(module(), scenes(scenes=(50, 2, 3), **options))
    assert len(list(Path("cache").glob("*/scenes/*/*"))) == 1


def test_validation_on_truth_logs_metrics_pictures_and_the_rate(trainer, scenes):
    module, calls = small(), []
    module.network.register_forward_hook(lambda network, inputs, output: calls.append(network.training))
    stopping = EarlyStopping("val/rmse", min_delta=100, patience=1)
    fit = trainer(
        max_epochs=9, logger=TensorBoardLogger("logs"), log_every_n_steps=1, callbacks=[stopping, Previews(1)]
    )
    fit.fit(module, scenes(validate_on_truth=True))
    assert fit.global_step == calls.count(True) == 6
    tags = EventAccumulator(fit.logger.log_dir).Reload().Tags()
    assert {"val/rmse", "val/rel", "val/loss", "train/loss", "train/lr"} <= set(tags["scalars"])
    assert tags["images"] == ["pictures/val/000000"]


def own_loader(scenes, fields=("image", "prior", "sparse", "depth"), change=lambda frame: frame):
    samples = scenes().samples("test")
    return DataLoader([change({name: samples[index][name] for name in fields}) for index in range(3)], batch_size=2)


@pytest.mark.parametrize("target", ["pairs", "truth", "held_out"])
def test_a_users_loader_needs_only_the_maps(trainer, scenes, target):
    module = StarryGazer(GuidedRefiner([[8, 16]]), targets=[target])
    loader = own_loader(scenes)
    fit = trainer(max_steps=2, callbacks=[Previews(), FrameScores()])
    fit.fit(module, loader, loader)
    assert fit.callback_metrics["val/rmse"] > 0
    own, ours = fit.test(module, loader, verbose=False)[0], trainer().test(module, scenes(), verbose=False)[0]
    assert own["test/rmse"] == pytest.approx(ours["test/rmse"], rel=1e-4)
    assert len(Path("frames.csv").read_text().splitlines()) == 4


def test_a_users_loader_gets_the_default_segments(trainer, scenes):
    own, ours = (trainer().test(StarryGazer(SegmentAffine()), data)[0] for data in (own_loader(scenes), scenes()))
    assert own["test/rmse"] == pytest.approx(ours["test/rmse"], rel=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame | {"image": frame["image"] / 255}, "expected 0..255"),
        (lambda frame: frame | {"image": frame["image"].transpose(1, 2, 0)}, "channels first"),
        (lambda frame: frame | {"depth": frame["depth"][0]}, r"depth is shaped \(2, 42, 56\)"),
        (lambda frame: tuple(frame.values()), "expected a dict"),
        (lambda frame: {"image": frame["image"], "depth": frame["depth"]}, "needs points"),
    ],
)
def test_a_wrong_batch_is_explained(trainer, scenes, change, message):
    with pytest.raises(InputError, match=message):
        trainer().test(StarryGazer(Linear()), own_loader(scenes, change=change))


def test_torchs_seed_alone_decides_the_order(trainer, scenes):
    orders = []
    for seed in (1, 2, 1):
        torch.manual_seed(seed)
        watch = Watch()
        trainer(max_steps=2, limit_val_batches=0, callbacks=[watch]).fit(small(), scenes())
        orders.append(watch.seeds)
    assert orders[0] == orders[2] != orders[1]


@pytest.mark.parametrize("stop", [{"max_epochs": 1}, {"max_steps": 4}])
def test_epochs_with_workers_resume_at_the_right_samples(trainer, scenes, stop):
    def fit(ckpt_path=None, **length):
        watch = Watch()
        fitting = trainer(limit_val_batches=0, callbacks=[watch], **length)
        fitting.fit(small(), scenes(workers=1), ckpt_path=ckpt_path)
        fitting.save_checkpoint("last.ckpt")
        return watch.seeds

    torch.manual_seed(0)
    whole = fit(max_epochs=3)
    first = fit(**stop)
    torch.manual_seed(1)  # the checkpoint's order goes on
    rest = fit("last.ckpt", max_epochs=3)
    assert len(rest) >= 3 and first + rest == whole[: len(first + rest)]


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ({"optimizer": torch.optim.SGD, "lr": 0.4, "scheduler": partial(StepLR, step_size=2)}, [0.4, 0.4, 0.04]),
        ({"optimizer": partial(torch.optim.Adam, lr=0.2), "scheduler": partial(StepLR, step_size=9)}, [0.2] * 3),
        (
            {"optimizer": lambda groups: torch.optim.SGD(groups, 0.3), "scheduler": lambda opt: StepLR(opt, 9)},
            [0.3] * 3,
        ),
        ({"scheduler": partial(OneCycleLR, max_lr=1, pct_start=2 / 3, cycle_momentum=False)}, [0.04, 1, 4e-6]),
    ],
)
def test_the_optimiser_and_scheduler_are_arguments(trainer, scenes, options, rates):
    watch = Watch()
    trainer(max_steps=3, limit_val_batches=0, callbacks=[watch]).fit(small(**options), scenes())
    assert watch.rates == pytest.approx(rates)


def test_a_plateau_scheduler_counts_validations(trainer, scenes):
    watch = Watch()
    scheduler = partial(ReduceLROnPlateau, patience=0, threshold=0.9)
    fit = trainer(max_steps=8, val_check_interval=2, check_val_every_n_epoch=None, callbacks=[watch])
    fit.fit(small(scheduler=scheduler), scenes())
    assert watch.rates == pytest.approx([1e-3] * 4 + [1e-4] * 2 + [1e-5] * 2)


def test_two_rates_are_refused():
    with pytest.raises(InputError, match="one place"):
        small(lr=0.1, optimizer=partial(torch.optim.SGD, lr=0.2))


def test_a_loss_gets_extras_and_the_points_that_the_network_got(trainer, scenes):
    seen = []

    def loss(prediction, target, batch):
        seen.append((set(prediction.extras), int(batch["sparse"][0].count_nonzero())))
        return outside.log_l1(prediction, target, batch)

    trainer(max_steps=1, limit_val_batches=0).fit(
        StarryGazer(outside.Small(), points="uniform:7", criterion=loss), scenes()
    )
    assert seen == [({"correction"}, 7)]


@pytest.mark.parametrize(
    ("forward", "criterion", "message"),
    [
        (lambda image, prior, sparse: sparse, None, "returned a Tensor; expected Completion"),
        (lambda image, prior, sparse: Completion(sparse[:, 0]), None, "shaped like the sparse map"),
        (lambda image, sparse, prior: Completion(sparse), None, "'sparse' where 'prior' is passed"),
        (lambda image, prior, sparse: Completion(sparse), torch.nn.L1Loss(), r"takes \(input, target\)"),
        (lambda image, prior, sparse: Completion(sparse), outside.LearnedLoss, "expected an instance"),
        (lambda image, prior, sparse, depth: Completion(depth), None, "can ask for: segments, intrinsics"),
        (
            lambda image, prior, sparse: Completion(sparse),
            lambda prediction, target, batch: target,
            "expected a scalar",
        ),
    ],
)
def test_a_wrong_network_or_loss_is_explained(trainer, scenes, forward, criterion, message):
    network = outside.Small()
    network.forward = forward
    with pytest.raises(InputError, match=message):
        trainer(max_steps=1).fit(StarryGazer(network, criterion=criterion), scenes())


@pytest.mark.parametrize("target", ["pairs", "truth", "held_out"])
def test_a_degenerate_batch_gives_finite_gradients_in_mixed_precision(target):
    torch.manual_seed(0)
    depth = torch.rand(3, 1, 24, 32) * 300
    batch = {
        "image": torch.zeros(3, 3, 24, 32, dtype=torch.uint8),
        "prior": torch.ones_like(depth),
        "segments": torch.zeros_like(depth, dtype=torch.int16),
        "depth": depth * torch.tensor([0, 1, 1]).view(3, 1, 1, 1),
        "measured": torch.zeros_like(depth),
    }
    module = small(targets=[target])
    with torch.autocast("cpu", torch.bfloat16):
        module.loss(batch).backward()
    assert all(value.grad.isfinite().all() for value in module.parameters())


def test_added_parts_start_without_changing_the_depth(trainer, scenes):
    first = trainer(max_steps=2, limit_val_batches=0)
    first.fit(small(), scenes())
    first.save_checkpoint("plain.ckpt")
    grown = StarryGazer(GuidedRefiner([[8, 16]], context=True), weights="plain.ckpt")
    frame = next(iter(first.datamodule.val_dataloader()))
    frame["sparse"] = torch.where(frame["prior"] > frame["prior"].median(), 1 / frame["prior"], 0)
    assert torch.equal(grown(frame).depth, first.lightning_module(frame).depth)


def test_a_plain_network_gains_the_parts_of_its_starting_weights(trainer, scenes):
    first = trainer(max_steps=1, limit_val_batches=0)
    first.fit(StarryGazer(GuidedRefiner([[8, 16]], context=True), points="uniform:60"), scenes())
    first.save_checkpoint("full.ckpt")
    second = trainer(max_steps=1, limit_val_batches=0)
    second.fit(small(weights="full.ckpt"), scenes())
    second.save_checkpoint("tuned.ckpt")
    trained = second.lightning_module.network.state_dict()
    assert trained.keys() == first.lightning_module.network.state_dict().keys()
    torch.testing.assert_close(StarryGazer.load_from_checkpoint("tuned.ckpt").network.state_dict(), trained)
    torch.testing.assert_close(open_weights("tuned.ckpt").build(GuidedRefiner).state_dict(), trained)
    resumed = trainer(max_steps=2, limit_val_batches=0)
    resumed.fit(small(), scenes(), ckpt_path="tuned.ckpt")
    assert resumed.global_step == 2


def test_a_run_resumes_without_a_part_that_its_starting_weights_have_gained_since(trainer, scenes):
    def train(module, path, steps=2, **resuming):
        run = trainer(max_steps=steps, limit_val_batches=0)
        run.fit(module, scenes(), **resuming)
        run.save_checkpoint(path)
        return module.network.state_dict()

    train(small(), "start.ckpt")
    tuned = train(small(weights="start.ckpt"), "tuned.ckpt")
    train(StarryGazer(GuidedRefiner([[8, 16]], context=True), points="uniform:60"), "start.ckpt")
    torch.testing.assert_close(StarryGazer.load_from_checkpoint("tuned.ckpt").network.state_dict(), tuned)
    assert train(small(weights="start.ckpt"), "resumed.ckpt", steps=3, ckpt_path="tuned.ckpt").keys() == tuned.keys()
