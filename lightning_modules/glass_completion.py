"""Trains and scores the refiner for glass, on true layers seen through a simulated sensor."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor

from depthsuite.batches import Batch, Completion, ScoredBatch, Split, frame_of
from depthsuite.completion.glass.faults import GlassFaults
from depthsuite.completion.glass.network import GlassRefiner
from depthsuite.completion.losses import CompletionLoss
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import Refiner, checked, complete_batch
from depthsuite.errors import InputError
from depthsuite.nn.criterion import LossFunction
from depthsuite.runtime.hardware import full_precision
from depthsuite.runtime.seeding import seeded
from lightning_modules.base import Experiment
from lightning_modules.completion_scores import CompletionScores
from lightning_modules.optimisation import OptimizerFactory, SchedulerFactory

TRUTH_FIELDS = {"depth", "behind", "glass", "objects"}


class GlassCompletion(Experiment):
    """Learns the first surface inside a mask of glass. ``test`` gives it the true mask, and scores the glass alone.

    Args:
        network: By default ``GlassRefiner``. Any other refiner can be compared with it.
        weights: A checkpoint, or the name of shipped weights, to start from.
        points: The pattern that thins the sensor's depth in training. In a test, the data's does.
        faults: What the sensor and the mask get wrong.
        lr: The peak learning rate.
        criterion: By default ``CompletionLoss``.
        optimizer: By default ``Muon``.
        scheduler: By default ``WarmupStableDecay``.
    """

    network: Refiner
    network_type = Refiner
    default_parts: ClassVar[Mapping[str, Any]] = {
        **Experiment.default_parts,
        "network": GlassRefiner,
        "criterion": CompletionLoss,
        "faults": GlassFaults,
    }

    def __init__(
        self,
        network: Refiner | None = None,
        weights: str | None = None,
        points: str = "dense",
        faults: GlassFaults | None = None,
        lr: float = 2e-3,
        criterion: CompletionLoss | LossFunction | None = None,
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        super().__init__(
            self.part("network", network), weights, lr, self.part("criterion", criterion), optimizer, scheduler
        )
        self.pattern = Pattern(points)
        self.faults = self.part("faults", faults)
        self.scores = CompletionScores()
        self.save_settings(points=points, faults=self.faults)

    def check_fields(self, split: Split, fields: Collection[str]) -> None:
        if split == "predict":
            raise InputError("GlassCompletion has no 'predict'. Use: depthsuite complete --glass --glass_ckpt FILE.")
        if missing := TRUTH_FIELDS - set(fields):
            raise InputError(
                f"GlassCompletion needs {', '.join(sorted(missing))}, which this data lacks. Use RenderedScenes, "
                "with glass among its --data.kinds, and --data.train_on_truth true."
            )
        if self.network.needs_prior and "prior" not in fields:
            raise InputError(f"{type(self.network).__name__} needs a prior. Set --data.prior, for example to compact.")

    def loss(self, batch: Batch) -> Tensor:
        with torch.no_grad(), full_precision(batch["image"]):
            example = self._example(batch)
        sparse = example["sparse"]
        prior = example["prior"] if "prior" in example else torch.zeros_like(sparse)
        prediction = self.network(example["image"], prior, sparse, **self.network.select_inputs(example))
        return self.apply_criterion(checked(self.network, prediction, sparse), example["depth"], example)

    def demonstrate(self, frame: Batch) -> tuple[Batch, Completion] | None:
        with seeded(int(frame["seed"]), self.device), full_precision(frame["image"]):
            example = self._example(frame)
        return example, complete_batch(self.network, example)

    def test_step(self, batch: Batch, batch_idx: int) -> ScoredBatch:
        readings = []
        for index, seed in enumerate(batch["seed"].tolist()):
            with seeded(seed, self.device), full_precision(batch["image"]):
                readings.append(self.faults.readings(frame_of(batch, index)))
        # In place, so that callbacks show the points that were given and the pixels that were scored.
        batch["sparse"] = torch.cat(readings) * (batch["sparse"] > 0)
        batch["depth"] = batch["depth"] * batch["glass"]
        completion = complete_batch(self.network, batch)
        return {"prediction": completion, "scores": self.scores.update(completion.depth, batch)}

    def on_test_epoch_end(self) -> None:
        self.log_totals(self.scores.finish(), "test")

    def _example(self, batch: Batch) -> Batch:
        """The batch with the points and the mask to give the network, and with truth only inside that mask."""
        example = batch.copy()
        example.pop("sky", None)
        example["sparse"] = self.pattern(self.faults.readings(batch), batch)
        example["glass"] = self.faults.mask(batch["glass"])
        has_points = (example["sparse"] > 0).any(dim=(1, 2, 3), keepdim=True)
        example["depth"] = batch["depth"] * example["glass"] * has_points
        return example
