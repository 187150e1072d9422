"""What the LightningModules share: seeded steps, optimisation, logging, and checkpoints of plain data."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from depthsuite import migration
from depthsuite.batches import Batch, Split, frame_of
from depthsuite.errors import InputError
from depthsuite.interfaces import DataSource, Method, WeightsOrigin, as_data_source
from depthsuite.metrics.dense import FrameMean
from depthsuite.nn.criterion import Criterion, Loss, LossFunction
from depthsuite.nn.optimizers import Muon
from depthsuite.nn.schedulers import WarmupStableDecay
from depthsuite.runtime.classes import constructor_parameters, find_subclass
from depthsuite.runtime.seeding import derive_seed, seeded
from depthsuite.runtime.specs import check_buildable, construct, describe
from depthsuite.weights.checkpoints import HEADER_KEY, NETWORK_PREFIX, Checkpoint, Header, read_torch_file
from depthsuite.weights.network import Network
from depthsuite.weights.sources import open_weights
from depthsuite.weights.tensors import load_exactly, with_prefix
from lightning_modules.divergence import BadSteps, DivergedError, check_weights
from lightning_modules.optimisation import OptimizerFactory, SchedulerFactory, make_optimizer, make_scheduler, own_rate
from lightning_modules.own_loaders import add_bookkeeping, check_batch
from lightning_modules.parts import check_parts
from lightning_modules.restoring import StoredLoss, build_arguments, stored_arguments

BAD_STEPS_KEY = "skipped_steps"
UNSUPPORTED_PRECISIONS = ("bf16-true", "16-true", "64-true")


class Experiment(Method, LightningModule):
    """Trains or evaluates one network. A subclass implements ``loss``.

    Args:
        weights: A checkpoint, or the name of shipped weights, to start from.
        lr: The peak learning rate.
        criterion: Called as ``criterion(prediction, target, batch)``.
        optimizer: A class such as ``torch.optim.SGD``, or a ``partial`` of one.
        scheduler: The same, for a scheduler. It steps after each batch.
    """

    network_type: ClassVar[type[Network]] = Network
    # The class that each of these arguments stands for when it is None.
    default_parts: ClassVar[Mapping[str, Any]] = {"optimizer": Muon, "scheduler": WarmupStableDecay}
    # The largest gradient norm, unless the Trainer sets one.
    gradient_clip: ClassVar[float] = 1.0

    def __init__(
        self,
        network: Network,
        weights: str | None = None,
        lr: float = 1e-3,
        criterion: LossFunction | None = None,
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(network, self.network_type):
            raise InputError(
                f"{type(self).__name__} takes a {self.network_type.__name__} instance; got {network!r:.60}."
            )
        check_parts(criterion, optimizer, scheduler, lr)
        self.network = network
        self.criterion: Any = criterion
        self.optimizer_factory = optimizer or self.default_parts.get("optimizer", Muon)
        self.scheduler_factory = scheduler or self.default_parts.get("scheduler", WarmupStableDecay)
        self.lr = self._one_rate(lr)
        self.val_loss = FrameMean()
        self.bad_steps = BadSteps()
        self._frames_seen = 0
        self.save_settings(
            network=network,
            weights=weights,
            lr=self.lr,
            criterion=criterion,
            optimizer=self.optimizer_factory,
            scheduler=self.scheduler_factory,
        )
        if weights:
            self.load_network(open_weights(weights))

    @classmethod
    def part(cls, name: str, given: Any) -> Any:
        """``given``, or else a new instance of that argument's default."""
        return cls.default_parts[name]() if given is None else given

    def loss(self, batch: Batch) -> Tensor:
        """The scalar to minimise. In validation it gets one frame at a time."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [value for value in self.parameters() if value.requires_grad]}]

    # Steps

    def complete_own_batch(self, batch: Batch, split: Split) -> None:
        """Fill in, in place, what a batch from the user's own DataLoader leaves out."""
        try:
            self.check_fields(split, batch.keys())
        except InputError as error:
            given = sorted(batch.keys() - {"name", "seed", "padding", "measured"})
            raise InputError(
                f"{error} Your loader gives {given}; the photo, prior, points and truth are called "
                "image, prior, sparse and depth."
            ) from error

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        self._start_batch(batch, "train")

    def on_validation_batch_start(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._start_batch(batch, "val")

    def on_test_batch_start(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._start_batch(batch, "test")

    def on_predict_batch_start(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._start_batch(batch, "predict")

    def _start_batch(self, batch: Any, split: Split) -> None:
        if isinstance(batch, dict) and "padding" in batch:  # from a data module of ours
            return
        check_batch(batch, check_values=self._frames_seen == 0)
        add_bookkeeping(batch, self._frames_seen, self.global_rank, self.trainer.world_size)
        self._frames_seen += len(batch["name"])
        self.complete_own_batch(batch, split)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        # Seeding each step makes dropout and synthesis repeat exactly after a resume.
        part = batch_idx % self.trainer.accumulate_grad_batches
        seed = derive_seed(str(torch.initial_seed()), self.global_step, part, self.global_rank)
        with seeded(seed, self.device):
            loss = self.loss(batch)
        self.log("train/loss", loss, prog_bar=True)
        self.log("train/lr", self.trainer.optimizers[0].param_groups[0]["lr"])
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        for index, seed in enumerate(batch["seed"].tolist()):
            frame = frame_of(batch, index)
            with seeded(seed, self.device):
                self.val_loss.update(self.loss(frame).view(1), ~frame["padding"])

    def on_validation_epoch_end(self) -> None:
        if not self.val_loss.update_called:
            return
        loss = self.val_loss.compute()
        self.val_loss.reset()
        if not loss.isfinite():
            raise DivergedError(f"At step {self.global_step}, the validation loss is {float(loss)}.")
        self.log_totals({"loss": loss}, "val")
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            for config in self.trainer.lr_scheduler_configs:
                if isinstance(config.scheduler, ReduceLROnPlateau) and not config.reduce_on_plateau:
                    config.scheduler.step(float(loss))

    def apply_criterion(self, prediction: Any, target: Tensor, batch: Batch) -> Tensor:
        """The criterion's scalar. Named terms are logged in training."""
        loss: Loss = self.criterion(prediction, target, batch)
        if isinstance(loss, Mapping) and "total" in loss:
            if self.training and self._trainer is not None:
                self.log_dict({f"train/{name}": term for name, term in loss.items() if name != "total"})
            validation_term = self.criterion.validation_term if isinstance(self.criterion, Criterion) else "total"
            loss = loss["total" if self.training else validation_term]
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            found = f"the shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else f"a {type(loss).__name__}"
            found += f" of {list(loss)}" if isinstance(loss, Mapping) else ""
            raise InputError(f"The criterion returned {found}; expected a scalar, or a dict of them with a 'total'.")
        return loss.reshape(())

    def log_totals(self, values: Mapping[str, Tensor | float], split: str) -> None:
        """Log values that are already summed over ranks. An empty subset's NaN is left out."""
        for name, value in values.items():
            if not math.isnan(value):
                self.log(f"{split}/{name}", float(value), prog_bar=name == "loss", sync_dist=True, reduce_fx="max")

    def _restart_numbering(self) -> None:
        self._frames_seen = 0

    on_test_start = on_predict_start = _restart_numbering

    def on_validation_start(self) -> None:
        self._restart_numbering()
        check_weights(self, self.global_step)

    def setup(self, stage: str) -> None:
        if self.trainer.precision in UNSUPPORTED_PRECISIONS:
            raise InputError(
                f"The precision is {self.trainer.precision}, but depth has to stay in float32. "
                "Use bf16-mixed, 16-mixed or 32-true."
            )

    # Optimisation

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        optimizer = make_optimizer(self.optimizer_factory, self.parameter_groups(), self.lr)
        scheduler = make_scheduler(self.scheduler_factory, optimizer, self.trainer.estimated_stepping_batches)
        # A plateau scheduler is stepped after each validation here, which Lightning can't do within an epoch.
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step", "reduce_on_plateau": False},
        }

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()
        elif metric is not None:  # from a subclass's own ``configure_optimizers``
            scheduler.step(metric)

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        # With float16, overflows are routine, and the scaler skips those steps itself.
        if self.trainer.precision != "16-mixed":
            self.bad_steps.screen(self)
            self.log(f"train/{BAD_STEPS_KEY}", self.bad_steps.count.float())

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        limit = self.gradient_clip if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def on_train_start(self) -> None:
        self.bad_steps.remember_statistics(self)
        try:
            check_buildable(describe(self.network))
        except InputError as error:
            warnings.warn(
                f"This run's checkpoints can't rebuild its network. {error} Give the network's constructor "
                "only numbers, text and lists, or pass the network yourself whenever you load them.",
                stacklevel=1,
            )

    def on_train_end(self) -> None:
        self.weights_origin = WeightsOrigin(step=self.global_step)
        self.bad_steps.check()
        check_weights(self, self.global_step)

    def _one_rate(self, lr: float) -> float:
        fixed = own_rate(self.optimizer_factory)
        if fixed is None:
            return lr
        if "lr" in self.given_arguments and lr != fixed:
            raise InputError(f"lr is {lr}, but the optimizer was given lr={fixed}. Set it in one place.")
        self._arguments.pop("lr", None)
        return fixed

    # Settings and checkpoints

    def save_settings(self, **resolved: Any) -> None:
        """Put the constructor's arguments in ``hparams`` as plain data, with ``resolved`` for those left None."""
        given = {name: value for name, value in self._arguments.items() if value is not None}
        unset = {name: None for name in self._arguments if name not in self.hparams}
        self.save_hyperparameters(describe(unset | resolved | given))

    def arguments(self) -> dict[str, Any]:
        return {name: self.hparams.get(name, value) for name, value in self._arguments.items()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        check_weights(self, self.global_step)
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        prior, segmenter = as_data_source(data).stage1_models()
        added = Header(**checkpoint.get(HEADER_KEY, {}))  # by callbacks
        config = {**added.config, "model": describe(self)}
        if isinstance(data, DataSource):
            config["data"] = describe(data)
        header = replace(
            added,
            network=describe(self.network),
            prior=describe(prior),
            segmenter=describe(segmenter),
            config=config,
            step=self.global_step or self.weights_origin.step,
        )
        checkpoint[HEADER_KEY] = header.plain()
        checkpoint[BAD_STEPS_KEY] = int(self.bad_steps.count)
        # A subclass that calls ``save_hyperparameters`` puts objects there, which would be pickled.
        checkpoint[self.CHECKPOINT_HYPER_PARAMS_KEY] = describe(self.hparams)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if HEADER_KEY not in checkpoint:
            return
        self.bad_steps = BadSteps(checkpoint.get(BAD_STEPS_KEY, 0))
        path = self._trainer.ckpt_path if self._trainer else None
        migration.upgrade_checkpoint(checkpoint, path)
        header = Header(**checkpoint[HEADER_KEY])
        self.weights_origin = WeightsOrigin(Path(path) if path else None, header.step, header.config)

    def load_network(self, checkpoint: Checkpoint) -> None:
        checkpoint.load_into(self.network)
        self.weights_origin = WeightsOrigin(checkpoint.path, checkpoint.header.step, checkpoint.header.config)

    def load_weights(self, checkpoint: Checkpoint, strict: bool = True) -> None:
        """Load the network's tensors and the module's own. Those of another loss than the saved one are ignored."""
        if not strict:
            state = {NETWORK_PREFIX + name: value for name, value in checkpoint.weights.items()}
            self.load_state_dict(state | checkpoint.module_weights, strict=False)
            return
        self.load_network(checkpoint)
        if isinstance(self.criterion, StoredLoss):
            self.criterion.hold(with_prefix(checkpoint.module_weights, "criterion."))
        state = self.state_dict()
        loaded = {name: value for name, value in state.items() if name.startswith((NETWORK_PREFIX, "criterion."))}
        stored = checkpoint.module_weights.items()
        stored_here = {name: value for name, value in stored if name in state or not name.startswith("criterion.")}
        load_exactly(self, loaded | stored_here, checkpoint.path)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: str | torch.device | None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **replacements: Any,
    ) -> Self:
        """The saved module, of the saved subclass, from a checkpoint or from exported weights.

        Args:
            map_location: The device to put it on; by default the CPU.
            strict: False allows missing and unexpected tensors.
            weights_only: Has no effect: the file is never unpickled.
            replacements: Constructor arguments to use in place of the saved ones.
        """
        checkpoint = open_weights(checkpoint_path)
        if "network" not in replacements:
            checkpoint.network_class(cls.network_type)
        saved = checkpoint.header.config.get("model")
        saved_class = find_subclass(saved["class_path"], Experiment) if saved else cls
        chosen: Any = saved_class if issubclass(saved_class, cls) else cls
        arguments, left_out = stored_arguments(checkpoint)
        wanted = arguments.keys() - replacements.keys()
        if chosen is not saved_class:
            wanted &= constructor_parameters(chosen).keys()
        module = construct(chosen, build_arguments({name: arguments[name] for name in wanted}, left_out) | replacements)
        if checkpoint.path.suffix == ".ckpt":
            module.on_load_checkpoint(read_torch_file(checkpoint.path))
        module.load_weights(checkpoint, strict is not False)
        return module.to(map_location or "cpu")
