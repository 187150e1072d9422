"""Numbered scenes, each rendered once and then read from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass

from depthsuite.cache import ArrayCache, fingerprint
from depthsuite.scenes.render import RENDERER_VERSION, Scene, SceneKind, render_scene

EVERYDAY_KINDS: tuple[SceneKind, ...] = (*("room",) * 7, "street", "street", "tabletop")
GLASS_KINDS: tuple[SceneKind, ...] = ("glass_room", "glass_tabletop")

# Seeds of different splits never meet, so test scenes are unseen whatever the counts.
_FIRST_SEED = {"train": 0, "val": 10**8, "test": 2 * 10**8}


@dataclass(frozen=True)
class SceneLibrary:
    """Scene ``i`` of a split has the kind ``kinds[i % len(kinds)]``."""

    split: str
    kinds: Sequence[SceneKind]
    size: tuple[int, int]

    def key(self, index: int) -> str:
        return fingerprint(RENDERER_VERSION, *self._arguments(index))

    def __getitem__(self, index: int) -> Scene:
        cache = ArrayCache("scenes")
        return Scene(**cache.fetch(self.key(index), lambda: vars(render_scene(*self._arguments(index)))))

    def _arguments(self, index: int) -> tuple[int, SceneKind, tuple[int, int]]:
        height, width = self.size
        return _FIRST_SEED[self.split] + index, self.kinds[index % len(self.kinds)], (height, width)
