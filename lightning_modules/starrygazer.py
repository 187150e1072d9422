"""StarryGazer's stage 2, and the ``test`` path of every completion method."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from depthsuite.batches import Batch, Completion, ScoredBatch, Split
from depthsuite.completion.losses import CompletionLoss
from depthsuite.completion.networks.guided import GuidedRefiner
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import Refiner, checked, complete_batch
from depthsuite.completion.segmenters import GraphSegmenter, depth_picture
from depthsuite.completion.synthesis.augmentation import Augmentation
from depthsuite.completion.synthesis.held_out import PointHider
from depthsuite.completion.synthesis.pairs import PairSynthesizer
from depthsuite.errors import InputError
from depthsuite.nn.criterion import LossFunction
from depthsuite.nn.fusion import fused_kernels
from depthsuite.runtime.hardware import full_precision
from depthsuite.runtime.seeding import seeded
from depthsuite.weights.checkpoints import NETWORK_PREFIX
from depthsuite.weights.tensors import with_prefix
from lightning_modules.base import Experiment
from lightning_modules.completion_scores import CompletionScores
from lightning_modules.optimisation import OptimizerFactory, SchedulerFactory

Target = Literal["pairs", "held_out", "truth"]

# What ``points="auto"`` draws without a real sensor's points, and with them for each target.
AUTO_POINTS = Pattern("uniform:500")
AUTO_SENSOR_POINTS = {"pairs": Pattern("sensor+ghosts:0.05..0.5"), "truth": Pattern("sensor")}

_REMEDIES = {
    "prior": "a prior. Set --data.prior, for example to compact.",
    "segments": "segments. Set --data.segmenter to GraphSegmenter, with a prior.",
    "intrinsics": "the camera's intrinsics, which this data lacks.",
    "measured": "real sparse depth, which this data lacks.",
    "sparse": "points, as 'sparse', which this data lacks.",
    "depth": "ground truth. To train on it, set --data.train_on_truth true; without any, use 'predict'.",
}


class StarryGazer(Experiment):
    """Trains a refiner, by default on synthetic pairs and so without ground truth.

    Args:
        network: A refiner or a baseline; by default ``GuidedRefiner``.
        weights: A checkpoint, or the name of shipped weights, to start from.
        targets: What to learn from; several are summed. ``pairs`` is pseudo ground truth,
            ``held_out`` is real measured points hidden from the input, ``truth`` is dense truth.
        points: The sparse pattern drawn from the target in training. ``auto`` follows the real
            sensor where the data has one, and is 500 uniform points where it has none.
        pairs: How pseudo ground truth is made.
        augmentation: The faults that clean priors and targets are given.
        lr: The peak learning rate.
        compile: Train through ``torch.compile``, which pays after a few hundred steps. A GPU compiles
            the whole network, and a CPU only its ``fusable`` functions.
        criterion: Called as ``criterion(prediction, target, batch)``; by default ``CompletionLoss``.
            That batch has the prior and the points that the network was given.
        optimizer: A class such as ``torch.optim.SGD``, or a ``partial`` of one; by default ``Muon``.
        scheduler: The same, stepped after each batch; by default ``WarmupStableDecay``.
        held_out: Which points that target hides.
    """

    network: Refiner
    network_type = Refiner
    default_parts: ClassVar[Mapping[str, Any]] = {
        **Experiment.default_parts,
        "network": GuidedRefiner,
        "criterion": CompletionLoss,
        "pairs": PairSynthesizer,
        "augmentation": Augmentation,
        "held_out": PointHider,
    }

    def __init__(
        self,
        network: Refiner | None = None,
        weights: str | None = None,
        targets: tuple[Target, ...] = ("pairs",),
        points: str = "auto",
        pairs: PairSynthesizer | None = None,
        augmentation: Augmentation | None = None,
        lr: float = 1e-3,
        compile: bool = False,
        criterion: CompletionLoss | LossFunction | None = None,
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
        held_out: PointHider | None = None,
    ) -> None:
        super().__init__(
            self.part("network", network), weights, lr, self.part("criterion", criterion), optimizer, scheduler
        )
        if not targets or not set(targets) <= {"pairs", "held_out", "truth"}:
            raise InputError(f"targets is {targets!r}; expected a list of some of: pairs, held_out, truth.")
        self.targets = targets
        self.pattern = None if points == "auto" else Pattern(points)
        self.pairs = self.part("pairs", pairs)
        self.augmentation = self.part("augmentation", augmentation)
        self.held_out = self.part("held_out", held_out)
        self.compile_training = compile
        self.scores = CompletionScores()
        self.save_settings(
            targets=targets,
            points=points,
            pairs=self.pairs,
            augmentation=self.augmentation,
            held_out=self.held_out,
            compile=compile,
        )

    def forward(self, batch: Batch) -> Completion:
        """Every evaluation goes through this, so a subclass that overrides it is scored by its own."""
        return complete_batch(self.network, batch)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        # The saved run may have gained parts from its starting weights.
        self.network.reconcile(with_prefix(checkpoint["state_dict"], NETWORK_PREFIX))

    def check_fields(self, split: Split, fields: Collection[str]) -> None:
        needed_by = dict.fromkeys(self.network.required_fields(), type(self.network).__name__)
        if split in ("train", "val"):
            del needed_by["sparse"]  # drawn from the target
            needed_by |= self._training_needs(fields)
        elif split == "test":
            needed_by["depth"] = "Testing"
        for field, remedy in _REMEDIES.items():
            if field in needed_by and field not in fields:
                raise InputError(f"{needed_by[field]} needs {remedy}")

    def complete_own_batch(self, batch: Batch, split: Split) -> None:
        if "sparse" in batch:
            batch.setdefault("measured", batch["sparse"])
        makes_pairs = split in ("train", "val") and "pairs" in self.targets
        if (
            (makes_pairs or "segments" in self.network.required_fields())
            and "segments" not in batch
            and "prior" in batch
        ):
            batch["segments"] = _segment(batch["prior"])
        super().complete_own_batch(batch, split)

    def loss(self, batch: Batch) -> Tensor:
        network = self._compiled_network if self.training and self.compile_training else self.network
        losses = []
        for kind in self.targets:
            with torch.no_grad(), full_precision(batch["image"]):
                example, target = self._example(kind, batch)
            image, prior, sparse = example["image"], example["prior"], example["sparse"]
            prediction = network(image, prior, sparse, **self.network.select_inputs(example))
            losses.append(self.apply_criterion(checked(self.network, prediction, sparse), target, example))
        return torch.stack(losses).sum()

    def demonstrate(self, frame: Batch) -> tuple[Batch, Completion] | None:
        with seeded(int(frame["seed"]), self.device), full_precision(frame["image"]):
            example, target = self._example(self.targets[0], frame)
        example["depth"] = target
        return (example, self(example)) if example["sparse"].any() else None

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        super().validation_step(batch, batch_idx)
        if "depth" in batch and "sparse" in batch:
            # A frame without points is skipped here: it must not end a training.
            scorable: Batch = {**batch, "depth": batch["depth"] * _has_points(batch["sparse"])}
            self.scores.update(self(scorable).depth, scorable)

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        self.log_totals(self.scores.finish(), "val")

    def test_step(self, batch: Batch, batch_idx: int) -> ScoredBatch:
        completion = self(batch)
        return {"prediction": completion, "scores": self.scores.update(completion.depth, batch)}

    def on_test_epoch_end(self) -> None:
        totals = self.scores.finish()
        if totals and totals["frames"] == 0:
            raise InputError(
                "No test frame has any truth to score. Check the truth's files, --data.depth_range and "
                "--data.eval_crop."
            )
        self.log_totals(totals, "test")

    def predict_step(self, batch: Batch, batch_idx: int) -> Completion:
        return self(batch)

    @cached_property
    def _compiled_network(self) -> Callable[..., Completion]:
        if self.device.type == "cpu":
            return fused_kernels()(self.network.__call__)
        # Of the call and not the module, which would join the state dict under a second name.
        return torch.compile(self.network.__call__, dynamic=False)

    def _training_needs(self, fields: Collection[str]) -> dict[str, str]:
        """Each field that training reads, and what reads it."""
        needed_by = {}
        if "pairs" in self.targets:
            needed_by["prior"] = "Training on synthetic pairs"
            if "image_segments" not in fields:
                needed_by["segments"] = "Training on synthetic pairs"
        if "held_out" in self.targets:
            needed_by["measured"] = "The target 'held_out'"
        if "truth" in self.targets:
            needed_by["depth"] = "The target 'truth'"
        if self.pattern and self.pattern.uses_sensor:
            needed_by["measured"] = f"The pattern '{self.pattern.text}'"
        return needed_by

    def _example(self, kind: Target, batch: Batch) -> tuple[Batch, Tensor]:
        """The batch with the prior and the points to give the network, and the (B, 1, H, W) target."""
        example = batch.copy()
        if "prior" not in example:  # the network does not read it
            example["prior"] = torch.zeros_like(batch["image"][:, :1], dtype=torch.float32)
        if kind == "held_out":
            example["sparse"], target = self.held_out(batch["measured"])
        else:
            pattern = self.pattern or (AUTO_SENSOR_POINTS[kind] if "measured" in batch else AUTO_POINTS)
            region = batch.get("region", True)

            def draw_points(target: Tensor) -> Tensor:
                real_points = kind == "truth" and pattern.uses_sensor
                return pattern(batch["measured"] if real_points else target * region, batch)

            clean = batch["depth"] if kind == "truth" else self.pairs(batch)
            example, target = self.augmentation(example, clean, draw_points)
            target = target * region
        has_points = _has_points(example["sparse"])
        sky = example.pop("sky", None)
        if sky is not None and kind == "truth":  # the sky is ground truth too
            example["sky"] = sky & has_points
        return example, target * has_points


def _has_points(sparse: Tensor) -> Tensor:
    return (sparse > 0).any(dim=(1, 2, 3), keepdim=True)


def _segment(prior: Tensor) -> Tensor:
    """The default segments of a (B, 1, H, W) prior. Our data modules compute them once, and cache them."""
    labels = [GraphSegmenter()(depth_picture(disparity)) for disparity in prior[:, 0].cpu().numpy()]
    return torch.from_numpy(np.stack(labels))[:, None].to(prior.device)
