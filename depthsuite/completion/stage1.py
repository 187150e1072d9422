"""Stage 1's fixed part: each photo's prior and segments, computed once and cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import cv2
import numpy as np

from depthsuite.completion.segmenters import Segmenter, depth_picture
from depthsuite.priors import Prior
from depthsuite.runtime.cache import ArrayCache, Arrays
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.threads import on_network_thread

SegmentSource = Literal["depth", "image", "mixed"]


@dataclass(frozen=True)
class Stage1Entries:
    """Finds a photo's maps in the cache. It holds no model, so loader processes can share it.

    Attributes:
        priors: For each frame's name, a hash of the prior; empty without one.
        segmenter: A hash of the segmenter, if there is one.
    """

    priors: dict[str, str]
    segmenter: str | None
    source: SegmentSource
    dtype: str

    def keys(self, photo: np.ndarray | str, name: str) -> dict[str, str]:
        """The cache key of each ``Batch`` field that this stage gives."""
        if not self.priors and not self.segmenter:
            return {}
        content = fingerprint(photo)
        keys = {}
        if self.priors:
            keys["prior"] = fingerprint(content, self.priors[name], self.dtype)
        if self.priors and self.segmenter and self.source != "image":
            keys["segments"] = fingerprint(keys["prior"], self.segmenter)
        if self.segmenter and self.source != "depth":
            keys["image_segments"] = fingerprint(content, self.segmenter)
        return keys

    def load(self, photo: np.ndarray, name: str) -> Arrays | None:
        """The (H, W) maps of a uint8 (H, W, 3) photo; None if any is missing or damaged."""
        maps = {}
        for field, key in self.keys(photo, name).items():
            values = _load_map(key)
            if values is None:
                return None
            maps[field] = values
        return maps


@dataclass(frozen=True)
class Stage1:
    """Computes the maps. Entries are keyed by the photo's pixels, the models' contents and their settings.

    Attributes:
        dtype: Of the stored prior. float16 packs into a fifth of the space; float32 makes a test give
            exactly what ``Completer`` does.
    """

    prior: Prior | None
    segmenter: Segmenter | None
    source: SegmentSource = "depth"
    dtype: str = "float32"

    def entries(self, names: Sequence[str]) -> Stage1Entries:
        """The reader of the frames with these names."""
        priors: dict[str, str] = {}
        if self.prior and self.prior.batched:
            priors = dict.fromkeys(names, fingerprint(self.prior.identity()))
        elif self.prior:
            priors = {name: fingerprint(self.prior.identity(name)) for name in names}
        segmenter = fingerprint(self.segmenter.identity()) if self.segmenter else None
        return Stage1Entries(priors, segmenter, self.source, self.dtype)

    def fill(self, photos: dict[str, np.ndarray], entries: Stage1Entries) -> list[str]:
        """Store whatever these uint8 (H, W, 3) photos, by name, still lack. Returns all of their keys."""
        keys = {name: entries.keys(photo, name) for name, photo in photos.items()}
        priors = self._priors(photos, keys) if self.prior else {}
        for name, own in keys.items():
            for field in own.keys() - {"prior"}:
                if self.segmenter and _load_map(own[field]) is None:
                    picture = depth_picture(priors[name]) if field == "segments" else photos[name]
                    _store_map(own[field], np.asarray(self.segmenter(picture), np.int16))
        return [key for own in keys.values() for key in own.values()]

    def __call__(self, photo: np.ndarray, name: str) -> Arrays:
        """The (H, W) maps of one photo."""
        entries = self.entries([name])
        self.fill({name: photo}, entries)
        return entries.load(photo, name) or {}

    def unload(self) -> None:
        """Free the models' memory. They load again if they are needed."""
        for model in (self.prior, self.segmenter):
            if model:
                model.unload()

    def _priors(self, photos: dict[str, np.ndarray], keys: dict[str, dict[str, str]]) -> Arrays:
        """Photos of one size go through a prior that allows it as one batch."""
        assert self.prior
        priors = {}
        batches: dict[object, list[str]] = {}
        for name, photo in photos.items():
            stored = _load_map(keys[name]["prior"])
            if stored is not None:
                priors[name] = stored
            else:
                batches.setdefault(photo.shape if self.prior.batched else name, []).append(name)
        for names in batches.values():
            batch = np.stack([photos[name] for name in names])
            for name, disparity in zip(
                names, on_network_thread(partial(self.prior.of_photos, batch, names[0])), strict=True
            ):
                priors[name] = disparity.astype(self.dtype)
                _store_map(keys[name]["prior"], priors[name])
        return priors


def _store_map(key: str, values: np.ndarray) -> None:
    """The bits of a 16-bit map are packed as a PNG, which loses nothing. The entry's name is the map's type."""
    stored = cv2.imencode(".png", values.view(np.uint16))[1] if values.itemsize == 2 else values
    ArrayCache("stage1").store(key, {values.dtype.name: stored})


def _load_map(key: str) -> np.ndarray | None:
    entry = ArrayCache("stage1").load(key)
    if entry is None:
        return None
    ((dtype, stored),) = entry.items()
    if stored.dtype == dtype:
        return stored
    bits = cv2.imdecode(stored, cv2.IMREAD_UNCHANGED)
    return None if bits is None else bits.view(dtype)
