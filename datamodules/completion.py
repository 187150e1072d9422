"""What the completion data sets share: stage 1, augmentation and the evaluation points."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
from torch.utils.data import default_collate

from datamodules.augment import Augment
from datamodules.base import DataModule, Samples, Split
from datamodules.frames import FrameRef
from depthsuite.batches import Batch
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.segmenters import Segmenter
from depthsuite.completion.stage1 import SegmentSource, Stage1
from depthsuite.errors import InputError
from depthsuite.priors import DEFAULT_PRIOR, make_prior
from depthsuite.runtime.digests import file_stamps, fingerprint
from depthsuite.runtime.progress import progress
from depthsuite.runtime.threads import map_on_helpers


class CompletionSamples(Samples):
    def __init__(
        self,
        frames: list[FrameRef],
        seed: int,
        geometry: str,
        stage1: Stage1,
        with_truth: bool,
        augment: Augment | None,
        pattern: Pattern | None,
    ) -> None:
        super().__init__([frame.name for frame in frames], seed)
        self.frames, self.stage1, self.with_truth = frames, stage1, with_truth
        self.geometry, self.augment, self.pattern = geometry, augment, pattern

    def load(self, index: int, seed: int) -> dict[str, Any]:
        name, frame = self.names[index], self.frames[index].read(self.with_truth)
        frame |= self.stage1(frame["image"], name)
        if "prior" in frame:
            frame["prior"] = frame["prior"].astype(np.float32)
        if self.augment:
            frame = self.augment(frame, seed)
        sample: dict[str, Any] = {field: values[None] for field, values in frame.items()}
        sample["image"] = frame["image"].transpose(2, 0, 1)
        if "intrinsics" in frame:
            sample["intrinsics"] = frame["intrinsics"]
        if self.pattern:
            batch = cast(Batch, default_collate([{**sample, "name": name, "seed": seed}]))
            sample["sparse"] = self.pattern.for_frame(batch)[0]
        return sample

    def prepare(self, share: range, threads: int) -> None:
        """Fill the stage-1 cache. An index of its keys spares later runs from decoding each photo."""
        frames, cache = [self.frames[i] for i in share], self.stage1.cache
        photos = [file_stamps([f.photo]) if isinstance(f.photo, Path) else f.photo for f in frames]
        settings = [self.stage1.keys(frame.name, frame.name) for frame in frames]
        index = fingerprint(photos, settings, self.geometry)

        def fill(frame: FrameRef) -> list[str]:
            photo = frame.read(False)["image"]
            self.stage1(photo, frame.name)
            return list(self.stage1.keys(photo, frame.name).values())

        def fill_all() -> dict[str, np.ndarray]:
            with closing(map_on_helpers(fill, frames, threads)) as filled:
                done = progress(filled, "Stage 1", len(frames), show=share.start == 0)
                keys = " ".join(key for frame_keys in done for key in frame_keys)
            return {"keys": np.frombuffer(keys.encode(), np.uint8)}

        keys = cache.fetch(index, fill_all)["keys"].tobytes().decode().split()
        if not all(key in cache for key in keys):
            fill_all()


@dataclass(eq=False, kw_only=True)
class CompletionData(DataModule):
    """A completion data set. A subclass lists its ``frames``.

    Args:
        prior: A name, hub id or folder; None for methods that use none.
        segmenter: Needed by synthetic pairs, the segment-affine baseline and segment SILog.
        segment_source: What is segmented for training: the prior, the photo, or either at random.
        points: The sparse pattern of ``test`` and ``predict``.
        crop: The training crop as (height, width); None turns augmentation off.
        zoom: The range of the training zoom.
        degrees: The largest training rotation.
        jitter: The largest change of brightness, contrast and saturation.
        train_on_truth: Read ground truth in training and validation. Otherwise ``fit`` reads none.
        validate_on_truth: Read it in validation alone, for callbacks that watch progress.
    """

    # Steps per metre of the 16-bit PNGs that ``predict`` writes; None writes .npy.
    png_scale: ClassVar[float | None] = 1000.0
    zip_predictions: ClassVar[bool] = False

    prior: str | None = DEFAULT_PRIOR
    segmenter: Segmenter | None = None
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
        return {"points": self.points}

    def samples(self, split: Split) -> CompletionSamples:
        frames = self.frames(split)[: self.limit]
        if not frames:
            raise InputError(f"The {split} split of {type(self).__name__} is empty. Give it at least one frame.")
        device = str(self.trainer.strategy.root_device) if self.trainer else None
        prior = make_prior(self.prior, device) if self.prior else None
        if split in ("test", "predict"):
            stage1 = Stage1(prior, self.segmenter)
            with_truth = split == "test" or not self.pattern.uses_sensor
            return CompletionSamples(frames, self.seed, self.geometry(split), stage1, with_truth, None, self.pattern)
        stage1 = Stage1(prior, self.segmenter, self.segment_source, "float16")
        with_truth = self.train_on_truth or (split == "val" and self.validate_on_truth)
        augment = Augment(self.crop, self.zoom, self.degrees, self.jitter) if self.crop and split == "train" else None
        return CompletionSamples(frames, self.seed, self.geometry(split), stage1, with_truth, augment, None)
