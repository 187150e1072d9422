"""Numbered scenes, each rendered once and then read from the cache."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from depthsuite.runtime.cache import ArrayCache, Arrays
from depthsuite.runtime.digests import fingerprint
from depthsuite.scenes.render import RENDERER_VERSION, Scene, SceneKind, render_scene

_EVERYDAY_MIX: dict[SceneKind, int] = {"room": 7, "street": 2, "tabletop": 1}  # of every ten scenes
EVERYDAY_KINDS: tuple[SceneKind, ...] = tuple(Counter(_EVERYDAY_MIX).elements())
GLASS_KINDS: tuple[SceneKind, ...] = ("glass_room", "glass_tabletop")

# Seeds of different splits never meet, so test scenes are unseen whatever the counts.
_SPLIT_INDEX = {"train": 0, "val": 1, "test": 2, "predict": 2}
_SEEDS_PER_SPLIT = 10**8


@dataclass(frozen=True)
class SceneLibrary:
    """Scene ``i`` of a split has the kind ``kinds[i % len(kinds)]``. ``predict`` has the test scenes."""

    split: str
    kinds: Sequence[SceneKind]
    size: tuple[int, int]  # height and width

    def count(self, counts: Sequence[int]) -> int:
        """This split's entry among the (training, validation, test) numbers of scenes."""
        return counts[_SPLIT_INDEX[self.split]]

    def describe(self) -> str:
        height, width = self.size
        return f"v{RENDERER_VERSION} {width}x{height} {','.join(self.kinds)}"

    def key(self, index: int) -> str:
        """The name of a scene in the cache."""
        return fingerprint(RENDERER_VERSION, *self._arguments(index))

    def __getitem__(self, index: int) -> Scene:
        def render() -> Arrays:
            return vars(render_scene(*self._arguments(index)))

        return Scene(**ArrayCache("scenes").fetch(self.key(index), render))

    def _arguments(self, index: int) -> tuple[int, SceneKind, tuple[int, int]]:
        """What ``render_scene`` takes for that scene."""
        seed = _SPLIT_INDEX[self.split] * _SEEDS_PER_SPLIT + index
        kind = self.kinds[index % len(self.kinds)]
        height, width = self.size  # it may be a list, which would give another key
        return seed, kind, (height, width)
