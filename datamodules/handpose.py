"""Rendered Handpose (RHD). The person is the only region sampled, trained on and scored."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.base import Split
from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.errors import InputError, reading
from depthsuite.files.images import open_image, read_photo

HOME = "It is published at https://lmb.informatik.uni-freiburg.de/resources/datasets/RenderedHandposeDataset.en.html."


@dataclass(eq=False, kw_only=True)
class RenderedHandpose(CompletionData):
    """The annotation pickles are never opened.

    Args:
        root: ``RHD_published_v2``, or the folder that holds it. A partial copy works.
    """

    root: str
    crop: tuple[int, int] | None = (320, 320)

    def frames(self, split: Split) -> list[FrameRef]:
        root, testing = Path(self.root).expanduser(), split in ("test", "predict")
        patterns = [
            f"{parent}{'evaluation' if testing else 'training'}/color/[!.]*.png" for parent in ("", "RHD_published_v2/")
        ]
        photos = sorted(path for pattern in patterns for path in root.glob(pattern))
        if not photos:
            raise not_found("Rendered Handpose", root, patterns, HOME)
        frames = [FrameRef(path.stem, path, partial(_read, path)) for path in photos]
        return frames if testing else hold_out(frames, split)

    def describe(self, split: Split) -> dict[str, Any]:
        return {**super().describe(split), "truth": "rendered, person only"}


def _read(photo: Path, with_truth: bool) -> Frame:
    mask, truth = (photo.parents[1] / kind / photo.name for kind in ("mask", "depth"))
    with reading(mask, "a mask of body parts"), open_image(mask, mask) as labels:
        frame = {"image": read_photo(photo), "region": np.atleast_3d(np.array(labels))[..., 0] > 0}
    if with_truth:
        with reading(truth, "depth in the red and green bytes"), open_image(truth, truth) as encoded:
            if encoded.mode not in ("RGB", "RGBA") or encoded.size != labels.size:
                raise InputError(
                    f"{truth} is {encoded.mode} {encoded.size}; expected RGB {labels.size}. Use the original files."
                )
            levels = np.array(encoded, np.float32)
        frame["depth"] = (256 * levels[..., 0] + levels[..., 1]) * np.float32(5 / 65535) * frame["region"]
    return frame
