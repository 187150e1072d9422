"""Numbered scenes, each rendered once and then read from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass

from depthsuite.runtime.cache import ArrayCache
from depthsuite.runtime.digests import fingerprint
from depthsuite.scenes.render import RENDERER_VERSION, Scene, SceneKind, render_scene

EVERYDAY_KINDS: tuple[SceneKind, ...] = (*("room",) * 7, "street", "street", "tabletop")
GLASS_KINDS: tuple[SceneKind, ...] = ("glass_room", "glass_tabletop")

# Seeds of different splits never meet, so test scenes are unseen whatever the counts.
_PLACE = {"train": 0, "val": 1, "test": 2, "predict": 2}
_SEEDS_A_SPLIT = 10**8


@dataclass(frozen=True)
class SceneLibrary:
    """Scene ``i`` of a split has the kind ``kinds[i % len(kinds)]``. ``predict`` has the test scenes."""

    split: str
    kinds: Sequence[SceneKind]
    size: tuple[int, int]

    def count(self, counts: Sequence[int]) -> int:
        """This split's entry among the (training, validation, test) numbers of scenes."""
        return counts[_PLACE[self.split]]

    def describe(self) -> str:
        return f"v{RENDERER_VERSION} {self.size[1]}x{self.size[0]} {','.join(self.kinds)}"

    def key(self, index: int) -> str:
        return fingerprint(RENDERER_VERSION, *self._arguments(index))

    def __getitem__(self, index: int) -> Scene:
        cache = ArrayCache("scenes")
        return Scene(**cache.fetch(self.key(index), lambda: vars(render_scene(*self._arguments(index)))))

    def _arguments(self, index: int) -> tuple[int, SceneKind, tuple[int, int]]:
        height, width = self.size
        return _PLACE[self.split] * _SEEDS_A_SPLIT + index, self.kinds[index % len(self.kinds)], (height, width)
