"""A split of a completion data set: frames, their stage 1, augmentation and the evaluation points."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from torch.utils.data import default_collate

from datamodules.augment import Augment
from datamodules.frames import Frame, FrameRef, checked_frame
from datamodules.samples import FrameError, Samples, visit_frames
from depthsuite.batches import Batch
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.stage1 import Stage1
from depthsuite.errors import InputError
from depthsuite.runtime.digests import file_stamps, files_digest, fingerprint


@dataclass(eq=False, repr=False)
class CompletionSamples(Samples):
    """Datasets of every completion data module.

    Attributes:
        geometry: Names every setting that changes the pixels read from a photo's file.
        pattern: Draws each frame's ``sparse``; None leaves that to the training step.
    """

    frames: list[FrameRef]
    seed: int
    geometry: str
    stage1: Stage1
    with_truth: bool
    augment: Augment | None = None
    pattern: Pattern | None = None

    def __post_init__(self) -> None:
        self.names = [frame.name for frame in self.frames]

    def load(self, index: int, seed: int) -> dict[str, Any]:
        name = self.names[index]
        frame = self._read(index)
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

    def prepare(self, shard: range, threads: int) -> list[str]:
        """Read every frame, and fill the stage-1 cache. A list of its keys spares later runs from doing so."""
        cache = self.stage1.cache
        receipt = fingerprint([self._stamp(index) for index in shard], self.geometry, self.with_truth)
        if receipt in cache and all(key in cache for key in cache.load(receipt)["keys"].tobytes().decode().split()):
            return []
        keys: list[str] = []
        failed: list[int] = []

        def fill(index: int) -> None:
            try:
                photo = self._read(index)["image"]
            except FrameError:
                failed.append(index)
                raise
            if not failed:  # after a bad frame, only the search for others is worth waiting for
                self.stage1(photo, self.names[index])
                keys.extend(self.stage1.keys(photo, self.names[index]).values())

        problems = visit_frames(fill, shard, threads, "Stage 1" if shard.start == 0 else None)
        if not problems:
            cache.store(receipt, {"keys": np.frombuffer(" ".join(keys).encode(), np.uint8)})
        return problems

    def digest(self, of_contents: bool) -> str:
        keys = [frame.photo for frame in self.frames if not isinstance(frame.photo, Path)]
        paths = [path for frame in self.frames for path in frame.existing_files()]
        files = files_digest(paths) if of_contents else [path.stat().st_size for path in paths]
        return fingerprint(self.names, keys, files)

    def prior_digest(self) -> str | None:
        prior = self.stage1.prior
        return fingerprint([prior.identity(name) for name in self.names]) if prior else None

    def _read(self, index: int) -> Frame:
        frame = self.frames[index]
        try:
            return checked_frame(frame.read(self.with_truth), frame.name, self.with_truth)
        except (InputError, OSError) as error:
            message = str(error)
            raise FrameError(message if frame.name in message else f"'{frame.name}': {message}") from error

    def _stamp(self, index: int) -> tuple:
        """Changes whenever the frame's files or its stage 1 do, without reading them."""
        frame = self.frames[index]
        return str(frame.photo), file_stamps(frame.existing_files()), self.stage1.keys(frame.name, frame.name)
