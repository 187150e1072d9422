"""A split of a completion data set: frames, their stage 1, augmentation and the evaluation points."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from torch import Tensor
from torch.utils.data import default_collate, get_worker_info

from datamodules.augment import Augment
from datamodules.frames import Frame, FrameRef, checked_frame
from datamodules.samples import FrameError, NotCachedError, Prepared, Samples, map_with_progress
from datamodules.scored_area import ScoredArea
from depthsuite.batches import Batch
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.stage1 import Stage1, Stage1Entries
from depthsuite.errors import InputError
from depthsuite.runtime.digests import file_stamps, files_digest, fingerprint
from depthsuite.runtime.seeding import derive_seed

TRUTH_FIELDS = ("depth", "sky", "objects", "glass", "behind")


@dataclass(eq=False, repr=False)
class CompletionSamples(Samples):
    """Reads frames, and their stage 1 from the cache. In a loader's worker process it never runs a model.

    Attributes:
        geometry: Names every setting that changes the pixels read from a photo's file.
        stage1: Fills the cache. It stays in the main process, and its models are loaded only while it works.
        stage1_batch_size: Photos that go through the prior at once.
        pattern: Draws each frame's ``sparse``; None leaves that to the training step.
        sensor: Draws each frame's ``measured`` from its truth, the same in every epoch.
    """

    frames: list[FrameRef]
    seed: int
    geometry: str
    stage1: Stage1
    stage1_batch_size: int
    with_truth: bool
    augment: Augment | None = None
    pattern: Pattern | None = None
    sensor: Pattern | None = None
    scored_area: ScoredArea | None = None

    def __post_init__(self) -> None:
        self.names = [frame.name for frame in self.frames]
        self.entries: Stage1Entries = self.stage1.entries(self.names)

    def __getstate__(self) -> dict[str, Any]:
        """What a spawned worker gets."""
        return {name: value for name, value in vars(self).items() if name != "stage1"}

    def load(self, index: int, seed: int) -> dict[str, Any]:
        frame = self._read(index)
        frame |= self._stage1_maps(frame["image"], self.names[index])
        if "prior" in frame:
            frame["prior"] = frame["prior"].astype(np.float32)
        if self.augment:
            frame = self.augment(frame, seed)
        sample = _as_sample(frame)
        if self.pattern:
            sample["sparse"] = _draw(self.pattern, sample, self.names[index], seed)
        if self.scored_area and "depth" in sample:
            sample["whole_depth"] = sample["depth"]
            sample["depth"] = self.scored_area.of(frame["depth"])[None]
        return sample

    def stamp(self) -> str:
        files = [(str(frame.photo), file_stamps(frame.existing_files())) for frame in self.frames]
        return fingerprint(self.names, files, self.entries, self.geometry, self.with_truth)

    def prepare(self, shard: range, threads: int) -> Prepared:
        """Read every frame of ``shard``, and fill in its stage 1."""
        problems: list[str] = []

        def fill(indices: Sequence[int]) -> list[str]:
            photos = {}
            for index in indices:
                try:
                    photos[self.names[index]] = self._read(index)["image"]
                except FrameError as error:
                    problems.append(str(error))
            # After a bad frame, only the search for others is worth waiting for.
            return [] if problems else self.stage1.fill(photos, self.entries)

        size = self.stage1_batch_size
        batches = [shard[start : start + size] for start in range(0, len(shard), size)]
        filled = map_with_progress(fill, batches, threads, "Stage 1" if shard.start == 0 else None)
        return Prepared(problems, [key for keys in filled for key in keys])

    def release(self) -> None:
        self.stage1.unload()

    def digest(self, of_contents: bool) -> str:
        keys = [frame.photo for frame in self.frames if not isinstance(frame.photo, Path)]
        paths = [path for frame in self.frames for path in frame.existing_files()]
        files = files_digest(paths) if of_contents else [path.stat().st_size for path in paths]
        return fingerprint(self.names, keys, files)

    def prior_digest(self) -> str | None:
        return fingerprint(sorted(set(self.entries.priors.values()))) if self.entries.priors else None

    def _read(self, index: int) -> Frame:
        frame = self.frames[index]
        try:
            needs_truth = self.with_truth or self.sensor is not None
            fields = checked_frame(frame.read(needs_truth), frame.name, needs_truth)
        except (InputError, OSError) as error:
            message = str(error)
            raise FrameError(message if frame.name in message else f"'{frame.name}': {message}") from error
        if self.sensor:
            points = _draw(self.sensor, _as_sample(fields), frame.name, derive_seed(frame.name))
            fields["measured"] = points[0].numpy()
            if not self.with_truth:
                fields = {field: values for field, values in fields.items() if field not in TRUTH_FIELDS}
        return fields

    def _stage1_maps(self, photo: np.ndarray, name: str) -> Frame:
        maps = self.entries.load(photo, name)
        if maps is None and get_worker_info() is None:
            self.stage1.fill({name: photo}, self.entries)
            maps = self.entries.load(photo, name)
        if maps is None:
            raise NotCachedError(f"The stage 1 of '{name}' is not in the cache. Call the data module's setup first.")
        return maps


def _as_sample(frame: Frame) -> dict[str, Any]:
    """The frame with its channels first."""
    sample: dict[str, Any] = {field: values[None] for field, values in frame.items()}
    sample["image"] = frame["image"].transpose(2, 0, 1)
    if "intrinsics" in frame:
        sample["intrinsics"] = frame["intrinsics"]
    return sample


def _draw(pattern: Pattern, sample: dict[str, Any], name: str, seed: int) -> Tensor:
    """The sample's (1, H, W) points."""
    batch = cast(Batch, default_collate([{**sample, "name": name, "seed": seed}]))
    return pattern.for_frame(batch)[0]
