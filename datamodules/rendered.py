"""Rendered scenes for completion: the data set that needs no download."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef
from depthsuite.batches import Split
from depthsuite.scenes import SceneKind
from depthsuite.scenes.library import EVERYDAY_KINDS, SceneLibrary


@dataclass(eq=False, kw_only=True)
class RenderedScenes(CompletionData):
    """Procedural rooms, streets and close-ups, rendered once into the cache.

    Args:
        scenes: How many to use for training, validation and testing.
        kinds: Cycled through; repeat one to get more of it.
        size: (height, width).
        first_scene: Where the training scenes start, so that a refiner can avoid its prior's.
    """

    png_scale: ClassVar[float | None] = 256.0
    is_benchmark = True

    scenes: tuple[int, int, int] = (200, 10, 30)
    kinds: tuple[SceneKind, ...] = EVERYDAY_KINDS
    size: tuple[int, int] = (228, 304)
    first_scene: int = 0

    def frames(self, split: Split) -> list[FrameRef]:
        library = SceneLibrary(split, self.kinds, self.size)
        first = self.first_scene if split == "train" else 0
        return [
            FrameRef(f"{index:06d}", library.key(index), partial(_read, library, index))
            for index in range(first, first + library.count(self.scenes))
        ]

    def describe(self, split: Split) -> dict[str, Any]:
        scenes = SceneLibrary(split, self.kinds, self.size).describe()
        return {**super().describe(split), "truth": "rendered", "scenes": scenes}


def _read(library: SceneLibrary, index: int, with_truth: bool) -> Frame:
    scene = library[index]
    frame = {"image": scene.image, "intrinsics": scene.intrinsics}
    if with_truth:
        frame |= {"depth": scene.layers[0], "sky": scene.layers[0] == 0, "objects": scene.object_ids}
    if with_truth and any(kind.startswith("glass") for kind in library.kinds):
        behind = scene.layers.max(0)
        frame |= {"glass": behind > scene.layers[0], "behind": behind}
    return frame
