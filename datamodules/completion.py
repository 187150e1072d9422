"""What the completion data sets share."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

from datamodules.augment import Augment
from datamodules.base import DataModule
from datamodules.completion_samples import CompletionSamples
from datamodules.frames import FrameRef
from depthsuite.batches import Split
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.segmenters import GraphSegmenter, Segmenter
from depthsuite.completion.stage1 import SegmentSource, Stage1
from depthsuite.errors import InputError
from depthsuite.priors import DEFAULT_PRIOR, Prior, make_prior
from depthsuite.runtime.code import outside_code_digest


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
    """

    png_scale: ClassVar[float | None] = 1000.0
    # True where a frame's name says what it shows, so that scores on any two copies can be compared.
    is_benchmark: ClassVar[bool] = False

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

    def __post_init__(self) -> None:
        super().__post_init__()
        self.pattern = Pattern(self.points)

    def frames(self, split: Split) -> list[FrameRef]:
        raise NotImplementedError

    def geometry(self, split: Split) -> str:
        """Names every setting that changes the pixels read from a photo's file."""
        return type(self).__name__

    def describe(self, split: Split) -> dict[str, Any]:
        if self.is_benchmark:
            return {"points": self.points}
        return {"points": self.points, "content": self.split(split).digest(of_contents=True)[:12]}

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
        frames = self._listed(split)
        geometry = f"{self.geometry(split)} {outside_code_digest([type(self)])}"
        device = self.trainer.strategy.root_device if self.trainer else None
        prior = make_prior(self.prior, device) if self.prior else None
        with_truth = self.reads_truth(split)
        if split in ("test", "predict"):
            stage1 = Stage1(prior, self.segmenter)
            return CompletionSamples(frames, self.seed, geometry, stage1, with_truth, pattern=self.pattern)
        stage1 = Stage1(prior, self.segmenter, self.segment_source, "float16")
        if split == "val":
            pattern = self.pattern if with_truth else None
            return CompletionSamples(frames, self.seed, geometry, stage1, with_truth, pattern=pattern)
        augment = Augment(self.crop, self.zoom, self.degrees, self.jitter) if self.crop else None
        return CompletionSamples(frames, self.seed, geometry, stage1, with_truth, augment)

    def _listed(self, split: Split) -> list[FrameRef]:
        frames = self.frames(split)[: self.limit]
        if not frames:
            raise InputError(f"The {split} split of {type(self).__name__} is empty. Give it at least one frame.")
        name, count = Counter(frame.name for frame in frames).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} {split} frames of {type(self).__name__} are named '{name}'. Name each apart.")
        return frames
