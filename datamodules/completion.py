"""What the completion data sets share."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

from datamodules.augment import Augment
from datamodules.base import DataModule
from datamodules.completion_samples import CompletionSamples
from datamodules.frames import FrameRef
from datamodules.scored_area import ScoredArea
from depthsuite.batches import Split
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.segmenters import GraphSegmenter, Segmenter
from depthsuite.completion.stage1 import SegmentSource, Stage1
from depthsuite.errors import InputError
from depthsuite.priors import DEFAULT_PRIOR, Prior, make_prior
from depthsuite.runtime.code import outside_code_digest
from depthsuite.runtime.hardware import pick_device

GPU_STAGE1_BATCH_SIZE = 8


@dataclass(eq=False, kw_only=True)
class CompletionData(DataModule):
    """A completion data set. A subclass lists its ``frames``.

    Args:
        prior: A name, hub id, folder or import path, or a ``Prior``; None for methods that use none.
        segmenter: Needed by synthetic pairs, the segment-affine baseline and segment SILog.
        segment_source: What is segmented for training: the prior, the photo, or either at random.
        points: The sparse pattern of evaluation.
        crop: The training crop as (height, width); None turns augmentation off.
        zoom: The range of the training zoom.
        degrees: The largest training rotation.
        jitter: The largest change of brightness, contrast and saturation.
        train_on_truth: Read ground truth in training and validation. Otherwise ``fit`` reads none.
        validate_on_truth: Read it in validation alone, which then logs the metrics too.
        depth_range: Score only truth between these (nearest, farthest) metres.
        eval_crop: Score only (top, bottom, left, right), in pixels or in shares of the frame.
        stage1_batch_size: Photos that go through the prior at once; by default 8 on a GPU and 1 on a CPU.
        train_points: Imitate a sparse sensor on data that has dense truth. Training and validation get this
            pattern as measured points, drawn once for each frame, and no more of the truth than they otherwise read.
        flip: Mirror half of the training crops. Without it, a refiner can learn which way a sensor is misaligned.
        segment_tests: Segment the test frames too. Only segment SILog and refiners that ask for segments need it.
    """

    png_scale: ClassVar[float | None] = 1000.0

    prior: str | Prior | None = DEFAULT_PRIOR
    segmenter: Segmenter | None = field(default_factory=GraphSegmenter)
    segment_source: SegmentSource = "depth"
    points: str = "uniform:500"
    crop: tuple[int, int] | None = (228, 304)
    zoom: tuple[float, float] = (1.0, 1.5)
    degrees: float = 5.0
    jitter: float = 0.4
    train_on_truth: bool = False
    validate_on_truth: bool = False
    depth_range: tuple[float, float] | None = None
    eval_crop: tuple[float, float, float, float] | None = None
    stage1_batch_size: int | None = None
    train_points: str | None = None
    flip: bool = True
    segment_tests: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.pattern = Pattern(self.points)
        self.train_pattern = Pattern(self.train_points) if self.train_points else None
        self.scored_area = ScoredArea(self.depth_range, self.eval_crop)

    def frames(self, split: Split) -> list[FrameRef]:
        raise NotImplementedError

    def geometry(self, split: Split) -> str:
        """Names every setting that changes the pixels read from a photo's file."""
        return type(self).__name__

    def describe(self, split: Split) -> dict[str, Any]:
        return {"points": self.points, **self.scored_area.protocol()}

    def stage1_models(self) -> tuple[str | Prior | None, Segmenter | None]:
        return self.prior, self.segmenter

    def digests(self, split: Split) -> dict[str, str]:
        prior = cast(CompletionSamples, self.split(split)).prior_digest()
        return super().digests(split) | ({f"{split}_prior": prior} if prior else {})

    def reads_truth(self, split: Split) -> bool:
        if split == "predict":
            return not self.pattern.uses_sensor  # to draw the points from
        return split == "test" or self.train_on_truth or (split == "val" and self.validate_on_truth)

    def samples(self, split: Split) -> CompletionSamples:
        device = self.trainer.strategy.root_device if self.trainer else pick_device()
        prior = make_prior(self.prior, device) if self.prior else None
        fitting = split in ("train", "val")
        segmenter = self.segmenter.to(device) if self.segmenter and (fitting or self.segment_tests) else None
        with_truth = self.reads_truth(split)
        is_scored = not fitting or (split == "val" and with_truth)
        return CompletionSamples(
            frames=self._listed(split),
            seed=self.seed,
            geometry=f"{self.geometry(split)} {outside_code_digest([type(self)])}",
            stage1=Stage1(prior, segmenter, self.segment_source, "float16") if fitting else Stage1(prior, segmenter),
            # A CPU gains nothing from batches, and without them its maps do not depend on the process count.
            stage1_batch_size=self.stage1_batch_size or (1 if device.type == "cpu" else GPU_STAGE1_BATCH_SIZE),
            with_truth=with_truth,
            augment=Augment(self.crop, self.zoom, self.degrees, self.jitter, self.flip)
            if self.crop and split == "train"
            else None,
            pattern=self.pattern if is_scored else None,
            sensor=self.train_pattern if fitting else None,
            scored_area=self.scored_area if is_scored and self.scored_area.protocol() else None,
        )

    def _listed(self, split: Split) -> list[FrameRef]:
        frames = self.frames(split)[: self.limit]
        if not frames:
            root = self.arguments().get("root")
            where = f" under {root}" if root else ""
            raise InputError(f"{type(self).__name__} has no {split} frames{where}. Give it at least one.")
        name, count = Counter(frame.name for frame in frames).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} {split} frames of {type(self).__name__} are named '{name}'. Name each apart.")
        return frames
