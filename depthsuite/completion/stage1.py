"""Stage 1's fixed part: each photo's prior and segments, computed once and cached."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from depthsuite.completion.segmenters import Segmenter, depth_picture
from depthsuite.priors import Prior
from depthsuite.runtime.cache import ArrayCache, Arrays
from depthsuite.runtime.digests import fingerprint
from depthsuite.runtime.threads import on_network_thread

SegmentSource = Literal["depth", "image", "mixed"]


@dataclass(frozen=True)
class Stage1:
    """Entries are keyed by the photo's pixels, the model and its settings.

    Attributes:
        dtype: Of the stored prior. float16 halves a training set's cache; float32 makes a test
            give exactly what ``Completer`` does.
    """

    prior: Prior | None
    segmenter: Segmenter | None
    source: SegmentSource = "depth"
    dtype: str = "float32"

    @property
    def cache(self) -> ArrayCache:
        return ArrayCache("stage1")

    def keys(self, photo: np.ndarray | str, name: str) -> dict[str, str]:
        """The cache key of each ``Batch`` field that this stage gives."""
        content, keys = fingerprint(photo), {}
        if self.prior:
            keys["prior"] = fingerprint(content, self.prior.identity(name), self.dtype)
        if self.prior and self.segmenter and self.source != "image":
            keys["segments"] = fingerprint(keys["prior"], self.segmenter.identity())
        if self.segmenter and self.source != "depth":
            keys["image_segments"] = fingerprint(content, self.segmenter.identity())
        return keys

    def __call__(self, photo: np.ndarray, name: str) -> Arrays:
        """The (H, W) maps of a uint8 (H, W, 3) photo."""
        maps: Arrays = {}
        for field, key in self.keys(photo, name).items():
            maps[field] = self.cache.fetch(key, partial(self._compute, field, photo, name, maps))["map"]
        return maps

    def _compute(self, field: str, photo: np.ndarray, name: str, earlier: Arrays) -> Arrays:
        if field == "prior":
            assert self.prior
            return {"map": on_network_thread(partial(self.prior.of_photo, photo, name)).astype(self.dtype)}
        assert self.segmenter
        return {"map": self.segmenter(depth_picture(earlier["prior"]) if field == "segments" else photo)}
