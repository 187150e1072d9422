"""What the shipped layered model learns from: rendered scenes, and rendered glass over NYU's training photos."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast, get_args

import cv2
import numpy as np

from datamodules.base import DataModule
from datamodules.frames import FrameRef
from datamodules.layered import DenseLayerSamples
from datamodules.nyu import NYU
from datamodules.samples import Prepared, Samples
from depthsuite.batches import Split
from depthsuite.errors import InputError
from depthsuite.layered.decoding import MAX_LAYERS
from depthsuite.layered.relative import enlarge_layers
from depthsuite.priors import Prior, make_prior
from depthsuite.runtime.cache import ArrayCache, Arrays
from depthsuite.runtime.digests import file_stamps, fingerprint
from depthsuite.runtime.progress import progress
from depthsuite.runtime.seeding import derive_seed
from depthsuite.scenes import RENDERER_VERSION, SceneKind, render_scene
from depthsuite.scenes.library import GLASS_KINDS
from depthsuite.scenes.overlays import Backdrop, OverlayKind, draw_overlay
from depthsuite.scenes.render import nearest_layers

OVERLAY_KINDS = get_args(OverlayKind)
# Of every 25 pictures.
DEFAULT_MIX: dict[SceneKind | OverlayKind, int] = {
    "glass_room": 4,
    "glass_tabletop": 4,
    "glass_front": 5,
    "glass_vessels": 3,
    "room": 1,
    "photo": 3,
    "photo_front": 3,
    "photo_panes": 1,
    "photo_vessels": 1,
}
FIRST_SEED = 10**9  # beyond those of every split of ``SceneLibrary``
# Such a share of these kinds is rendered smaller and enlarged, as a small photo is at inference.
SMALL_KINDS = (*GLASS_KINDS, "room")
SMALL_SHARE = 0.75
SMALL_SCALE = 4 / 7
SHARPENED_SHARE = 0.5  # as phones sharpen theirs
MOST_SHARPENING = 1.2
SHARPENING_PIXELS = 1.0


@dataclass(eq=False, kw_only=True)
class GlassMix(DataModule):
    """Scenes with and without glass. The depth of a photo is a prior's, and no real depth is read.

    Validation and testing draw over the training photos that ``NYU`` holds out, so its test split stays unseen.

    Args:
        root: NYU's folder. Without it, ``kinds`` may name only rendered scenes.
        scenes: How many pictures to use for training, validation and testing.
        kinds: Cycled through; repeat one to get more of it. Those named ``photo...`` need ``root``.
        size: (height, width), in multiples of 14.
        photo_prior: Gives the photos their depth. Its disparity must have no shift.
    """

    root: str | Path | None = field(default=None, kw_only=False)
    scenes: tuple[int, int, int] = (200, 25, 50)
    kinds: tuple[SceneKind | OverlayKind, ...] = tuple(Counter(DEFAULT_MIX).elements())
    size: tuple[int, int] = (224, 294)
    photo_prior: str = "compact"

    def samples(self, split: Split) -> Samples:
        counts = dict(zip(("train", "val", "test"), self.scenes, strict=True))
        part: Split = "test" if split == "predict" else split
        count = min(counts[part], self.limit or counts[part])
        height, width = self.size
        return _MixedSamples(part, self.kinds, count, (height, width), self._photos(part), self.seed)

    def describe(self, split: Split) -> dict[str, Any]:
        height, width = self.size
        return {"scenes": f"v{RENDERER_VERSION} {width}x{height} {','.join(self.kinds)}"}

    def _photos(self, split: Split) -> "_Photos | None":
        if not set(self.kinds) & set(OVERLAY_KINDS):
            return None
        if self.root is None:
            raise InputError(
                "GlassMix draws glass over NYU's training photos, and no folder was given. Set --data.root to "
                "NYU's, or list only rendered scenes in --data.kinds."
            )
        nyu = NYU(self.root, prior=None, segmenter=None)
        return _Photos(nyu.frames("train" if split == "train" else "val"), self.photo_prior)


class _Photos:
    """Real photos, each with its prior's depth, which is computed once."""

    def __init__(self, frames: list[FrameRef], prior: str) -> None:
        self.frames = frames
        self.prior: Prior = make_prior(prior)

    @cached_property
    def key(self) -> str:
        return fingerprint(file_stamps(Path(frame.photo) for frame in self.frames), self.prior.identity())

    def image(self, index: int) -> np.ndarray:
        return self.frames[index].read(False)["image"]

    def backdrop(self, index: int) -> Backdrop:
        def compute() -> Arrays:
            image = self.image(index)
            return {"image": image, "depth": 1 / self.prior.of_photo(image)}

        return Backdrop(**ArrayCache("frames").fetch(fingerprint(self.key, index), compute))


class _MixedSamples(DenseLayerSamples):
    def __init__(
        self,
        split: Split,
        kinds: tuple[SceneKind | OverlayKind, ...],
        count: int,
        size: tuple[int, int],
        photos: _Photos | None,
        seed: int,
    ) -> None:
        self.kinds = [kinds[index % len(kinds)] for index in range(count)]
        # Pictures are numbered within their kind, so that another mix finds them in the cache.
        seen: Counter[str] = Counter()
        names = []
        for kind in self.kinds:
            names.append(f"{kind}/{seen[kind]:06d}")
            seen[kind] += 1
        super().__init__(names, seed, transform=None, with_tuples=split != "train")
        self.split = split
        self.size = size
        self.photos = photos

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        photos_key = self.photos.key if self.photos and self.kinds[index] in OVERLAY_KINDS else None
        key = fingerprint(RENDERER_VERSION, self.split, self.names[index], self.size, photos_key)
        picture = ArrayCache("scenes").fetch(key, partial(self._draw, index))
        return picture["image"], nearest_layers(picture["layers"], MAX_LAYERS)

    def prepare(self, shard: range, threads: int) -> Prepared:
        for index in progress(shard, "Rendering", show=shard.start == 0):
            self.read(index)
        return Prepared()

    def release(self) -> None:
        if self.photos:
            self.photos.prior.unload()

    def _draw(self, index: int) -> Arrays:
        kind = self.kinds[index]
        seed = FIRST_SEED + derive_seed(self.split, self.names[index])
        rng = np.random.default_rng(seed)
        if kind in OVERLAY_KINDS:
            assert self.photos is not None
            behind, *others = rng.integers(len(self.photos.frames), size=3).tolist()
            images = [self.photos.image(other) for other in others]
            image, layers = draw_overlay(seed, cast(OverlayKind, kind), self.size, self.photos.backdrop(behind), images)
        else:
            is_small = kind in SMALL_KINDS and rng.random() < SMALL_SHARE
            height, width = (round(side * SMALL_SCALE) if is_small else side for side in self.size)
            scene = render_scene(seed, cast(SceneKind, kind), (height, width))
            image = cv2.resize(scene.image, self.size[::-1], interpolation=cv2.INTER_CUBIC)
            layers = enlarge_layers(scene.layers, self.size)
        if kind not in SMALL_KINDS and rng.random() < SHARPENED_SHARE:
            amount = rng.uniform(0, MOST_SHARPENING)
            image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), SHARPENING_PIXELS), -amount, 0)
        return {"image": image, "layers": layers[:MAX_LAYERS]}
