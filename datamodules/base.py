"""What every data module shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Sampler

from datamodules.loader import make_loader
from datamodules.order import EvaluationOrder, TrainingOrder
from datamodules.preparation import Preparation
from datamodules.samples import FrameError, Samples
from depthsuite.batches import Split
from depthsuite.errors import InputError
from depthsuite.interfaces import DataSource, Method
from depthsuite.runtime.cores import own_cores
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.specs import build, describe
from depthsuite.weights.sources import open_weights

SPLITS: dict[str, tuple[Split, ...]] = {
    "fit": ("train", "val"),
    "validate": ("val",),
    "test": ("test",),
    "predict": ("predict",),
}
# Stored as absolute paths, so that a checkpoint finds its data from any working folder.
PATH_ARGUMENTS = ("root", "real_root", "intrinsics", "extrinsics")
MOST_PREPARING_THREADS = 8
MOST_WORKERS = 12


@dataclass(eq=False, kw_only=True)
class DataModule(DataSource, LightningDataModule):
    """Loaders whose order and random draws follow from the seed and the step. A subclass implements ``samples``.

    Args:
        batch_size: Training samples a step, on each device.
        eval_batch_size: Frames a step otherwise. Above 1, they must have one size.
        workers: Loader processes for each device; by default, what the cores allow.
        limit: Use only the first so many frames of each split.
        seed: Decides the evaluation points and tuples. It is apart from the training seed, so
            that runs are compared on the same points.
    """

    batch_size: int = 8
    eval_batch_size: int = 1
    workers: int | None = None
    limit: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__init__()
        for name in ("batch_size", "eval_batch_size", "limit"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InputError(f"{name} is {getattr(self, name)}; expected at least 1.")
        self.splits: dict[Split, Samples] = {}
        # Splits that the next ``setup`` prepares beside its own, as the test frames are before a long training.
        self.also_prepare: tuple[Split, ...] = ()
        self._order_seed: int | None = None
        self._resumed_batches = 0
        self.save_hyperparameters(describe(self.arguments()), logger=False)

    def samples(self, split: Split) -> Samples:
        raise NotImplementedError

    def describe(self, split: Split) -> dict[str, Any]:
        """What else, besides the frames' names and the seed, must match for two scores to be compared."""
        return {}

    def protocol(self, split: Split) -> dict[str, Any]:
        frames = fingerprint(self.split(split).names)[:12]
        return {"data": type(self).__name__, "frames": frames, "seed": self.seed, **self.describe(split)}

    def digests(self, split: Split) -> dict[str, str]:
        return {f"{split}_frames": self.split(split).digest(of_contents=split != "train")}

    def split(self, split: Split) -> Samples:
        """Its samples, listed once."""
        if split not in self.splits:
            self.splits[split] = self.samples(split)
        return self.splits[split]

    def arguments(self) -> dict[str, Any]:
        return with_absolute_paths(super().arguments())

    def setup(self, stage: str) -> None:
        splits = dict.fromkeys((*SPLITS[stage], *self.also_prepare))
        self.also_prepare = ()
        if stage == "fit":
            self._resumed_batches = 0
            self._order_seed = self._shared_seed()
        self.splits |= {split: self.samples(split) for split in splits}
        method = self.trainer.lightning_module if self.trainer else None
        if isinstance(method, Method):
            for split in splits:
                check_fit(method, split, self.splits[split])
        prepared = [self.splits[split] for split in splits]
        Preparation(self.rank, self.world_size, min(self._own_cores() + 1, MOST_PREPARING_THREADS)).run(prepared)
        for samples in prepared:
            samples.release()

    def train_dataloader(self) -> DataLoader:
        seed = torch.initial_seed() if self._order_seed is None else self._order_seed
        order = TrainingOrder(
            self.splits["train"], self.world_size, self.rank, seed, self.batch_size, self._batches_done
        )
        return self._loader("train", order, self.batch_size)

    def val_dataloader(self) -> DataLoader:
        return self._evaluation_loader("val")

    def test_dataloader(self) -> DataLoader:
        return self._evaluation_loader("test")

    def predict_dataloader(self) -> DataLoader:
        return self._evaluation_loader("predict")

    def state_dict(self) -> dict[str, Any]:
        return {"order_seed": self._order_seed, "batches_done": self._batches_done()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._order_seed = state_dict["order_seed"]
        # Workers may start to load before the Trainer has restored its own step.
        self._resumed_batches = state_dict["batches_done"]

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: str | Path, **replacements: Any) -> Self:  # type: ignore[override]
        """The data module that a checkpoint was trained on. ``replacements`` stand in for saved arguments."""
        saved = open_weights(checkpoint_path).header.config.get("data")
        if saved is None:
            raise InputError(f"{checkpoint_path} does not say what it was trained on. Build the data module yourself.")
        return build(saved, cls, **replacements)

    @property
    def rank(self) -> int:
        return self.trainer.global_rank if self.trainer else 0

    @property
    def world_size(self) -> int:
        return self.trainer.world_size if self.trainer else 1

    def _shared_seed(self) -> int:
        """PyTorch's seed, however it was set. Unseeded ranks each have their own, so they take the first's."""
        return self.trainer.strategy.broadcast(torch.initial_seed()) if self.trainer else torch.initial_seed()

    def _batches_done(self) -> int:
        trained = self.trainer.global_step * self.trainer.accumulate_grad_batches if self.trainer else 0
        return max(trained, self._resumed_batches)

    def _own_cores(self) -> int:
        return own_cores(self.world_size, self.trainer.num_nodes if self.trainer else 1)

    def _evaluation_loader(self, split: Split) -> DataLoader:
        return self._loader(
            split, EvaluationOrder(self.splits[split], self.world_size, self.rank), self.eval_batch_size
        )

    def _loader(self, split: Split, order: Sampler, batch_size: int) -> DataLoader:
        device = self.trainer.strategy.root_device.type if self.trainer else "cpu"
        workers = self.workers
        if workers is None and device != "cpu":
            workers = min(max(self._own_cores() - 1, 1), MOST_WORKERS)  # one core drives the GPU
        # On a CPU there are none by default: the model needs the cores.
        return make_loader(self.splits[split], order, batch_size, workers or 0, split == "train", device == "cuda")


def check_fit(method: Method, split: Split, samples: Samples) -> None:
    """Raise if the samples lack what ``method`` needs. One readable frame tells, before any long work."""
    for index in range(len(samples)):
        try:
            fields = samples[index].keys()
        except FrameError:
            continue  # it is named later, with all the others
        method.check_fields(split, fields)
        return


def with_absolute_paths(arguments: Mapping[str, Any]) -> dict[str, Any]:
    paths = {
        name: value for name, value in arguments.items() if name in PATH_ARGUMENTS and isinstance(value, str | Path)
    }
    return {**arguments, **{name: str(Path(value).expanduser().absolute()) for name, value in paths.items()}}
