"""StarryGazer's stage 2, and the ``test`` path of every completion method."""

from typing import Any, Literal, cast

import torch
from torch import Tensor

from depthsuite.batches import Batch, Completion, originals
from depthsuite.completion.losses import completion_loss
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import Refiner, complete_batch
from depthsuite.completion.synthesis.augmentation import Flaws
from depthsuite.completion.synthesis.pairs import PairSynthesizer, hold_out_points
from depthsuite.errors import InputError
from depthsuite.metrics import SegmentSILog, completion_metrics, score_images
from depthsuite.metrics.dense import ImageMean
from depthsuite.runtime.hardware import full_precision
from depthsuite.runtime.seeding import seeded
from lightning_modules.base import Experiment

Target = Literal["pairs", "held_out", "truth"]


class StarryGazer(Experiment):
    """Trains a refiner, by default on synthetic pairs and so without ground truth.

    Args:
        network: A refiner or a baseline.
        weights: A checkpoint, or the name of shipped weights, to start from.
        targets: What to learn from; several are summed. ``pairs`` is pseudo ground truth,
            ``held_out`` is real measured points hidden from the input, ``truth`` is dense truth.
        points: The sparse pattern drawn from the target in training.
        pairs: How pseudo ground truth is made.
        flaws: What is done to clean priors and targets.
        compile: Train through ``torch.compile``, which pays after a few hundred steps.
    """

    network: Refiner

    def __init__(
        self,
        network: Refiner,
        weights: str | None = None,
        targets: tuple[Target, ...] = ("pairs",),
        points: str = "uniform:500",
        pairs: PairSynthesizer | None = None,
        flaws: Flaws | None = None,
        lr: float = 1e-3,
        compile: bool = False,
    ) -> None:
        super().__init__(network, weights, lr)
        self.targets, self.pattern = targets, Pattern(points)
        self.pairs, self.flaws = pairs or PairSynthesizer(), flaws or Flaws()
        self.train_forward = torch.compile(network.forward, dynamic=False) if compile else network.forward
        self.metrics, self.segment_silog = completion_metrics(), SegmentSILog()

    def forward(self, batch: Batch) -> Completion:
        return complete_batch(self.network, batch)

    def loss(self, batch: Batch) -> Tensor:
        if "prior" not in batch:
            raise InputError("Training needs a prior. Set --data.prior, for example to compact.")
        losses = []
        for kind in self.targets:
            with torch.no_grad(), full_precision(batch["prior"]):
                prior, sparse, target = self._example(kind, batch)
            forward = self.train_forward if self.training else self.network.forward
            completion = forward(batch["image"], prior, sparse)
            has_points = (sparse > 0).any(dim=(1, 2, 3), keepdim=True)
            sky = batch["sky"] & has_points if kind == "truth" and "sky" in batch else None
            losses.append(completion_loss(completion, target * has_points, sky))
        return torch.stack(losses).sum()

    def _example(self, kind: Target, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The prior, the points and the target."""
        if kind == "held_out":
            if "measured" not in batch:
                raise InputError("The target 'held_out' needs real sparse depth, which this data lacks. Use 'pairs'.")
            return batch["prior"], *hold_out_points(batch["measured"])
        if kind == "truth" and "depth" not in batch:
            raise InputError("The target 'truth' needs ground truth. Set --data.train_on_truth true.")
        prior, target = self.flaws(batch, batch["depth"] if kind == "truth" else self.pairs(batch))
        if "region" in batch:
            target = target * batch["region"]
        if kind == "truth" and self.pattern.uses_sensor and "measured" in batch:
            return prior, self.pattern(batch["measured"], batch), target
        return prior, self.pattern(target, batch), target

    def demonstrate(self, frame: Batch) -> tuple[Batch, Completion] | None:
        with seeded(int(frame["seed"]), self.device), full_precision(frame["prior"]):
            prior, sparse, target = self._example(self.targets[0], frame)
        example: Batch = {**frame, "prior": prior, "sparse": sparse, "depth": target}
        return (example, self(example)) if sparse.any() else None

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, Any]:
        if "depth" not in batch:
            raise InputError("Testing needs ground truth, which this data lacks. Use 'predict'.")
        completion = self(batch)
        keep = originals(batch)
        depth, truth = completion.depth[keep], batch["depth"][keep]
        self.metrics.update(depth, truth)
        if "segments" in batch:
            self.segment_silog.update(depth, truth, batch["segments"][keep])
        by_metric = score_images(depth, truth)
        scores = [{name: float(values[index]) for name, values in by_metric.items()} for index in range(len(keep))]
        return {"prediction": completion, "scores": scores}

    def on_test_epoch_end(self) -> None:
        counter = cast(ImageMean, self.metrics["rmse"])
        with counter.sync_context():
            counts = {"frames": counter.images, "skipped": counter.skipped}
        self.log_totals(self.metrics.compute() | counts, "test")
        if self.segment_silog.update_called:
            self.log_totals({"silog_segment": self.segment_silog.compute()}, "test")
        self.metrics.reset()
        self.segment_silog.reset()

    def predict_step(self, batch: Batch, batch_idx: int) -> Completion:
        return self(batch)
