"""Rendered Handpose (RHD). The person is the only region sampled, trained on and scored."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.completion import CompletionData
from datamodules.frames import Frame, FrameRef, hold_out, not_found
from depthsuite.batches import Split
from depthsuite.errors import InputError, reading
from depthsuite.files.images import IMAGE_ERRORS, open_image, read_photo

HOME = "It is published at https://lmb.informatik.uni-freiburg.de/resources/datasets/RenderedHandposeDataset.en.html."
METRES_A_STEP = np.float32(5 / 65535)  # of depth's 16 bits, whose high byte is red and low byte green


@dataclass(eq=False, kw_only=True)
class RenderedHandpose(CompletionData):
    """The annotation pickles are never opened.

    Args:
        root: ``RHD_published_v2``, or the folder that holds it. A partial copy works.
    """

    is_benchmark = True

    root: str | Path = field(kw_only=False)
    crop: tuple[int, int] | None = (320, 320)

    def frames(self, split: Split) -> list[FrameRef]:
        root = Path(self.root).expanduser()
        testing = split in ("test", "predict")
        folder = "evaluation" if testing else "training"
        patterns = [f"{parent}{folder}/color/[!.]*.png" for parent in ("", "RHD_published_v2/")]
        photos = sorted(path for pattern in patterns for path in root.glob(pattern))
        if not photos:
            raise not_found("Rendered Handpose", root, patterns, HOME)
        frames = [FrameRef(path.stem, path, partial(_read, path), _mask_and_truth(path)) for path in photos]
        return frames if testing else hold_out(frames, split)

    def describe(self, split: Split) -> dict[str, Any]:
        return {**super().describe(split), "truth": "rendered, person only"}


def _mask_and_truth(photo: Path) -> tuple[Path, Path]:
    return photo.parents[1] / "mask" / photo.name, photo.parents[1] / "depth" / photo.name


def _read(photo: Path, with_truth: bool) -> Frame:
    mask, truth = _mask_and_truth(photo)
    with reading(mask, "a mask of body parts", *IMAGE_ERRORS), open_image(mask, mask) as labels:
        frame = {"image": read_photo(photo), "region": np.atleast_3d(np.array(labels))[..., 0] > 0}
    if with_truth:
        with reading(truth, "depth in the red and green bytes", *IMAGE_ERRORS), open_image(truth, truth) as encoded:
            if encoded.mode not in ("RGB", "RGBA") or encoded.size != labels.size:
                raise InputError(
                    f"{truth} is {encoded.mode} {encoded.size}; expected RGB {labels.size}. Use the original files."
                )
            levels = np.array(encoded, np.float32)
        frame["depth"] = (256 * levels[..., 0] + levels[..., 1]) * METRES_A_STEP * frame["region"]
    return frame
