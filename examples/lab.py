"""A network, a loss and a data set from outside the package. docs/own-method.md walks through them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from datamodules import CompletionData, Frame, FrameRef, hold_out
from depthsuite import Batch, Completion, Criterion, GlobalAffine, Refiner, Split


class Mine(Refiner):
    """Fits the prior to the points, then corrects it with a few convolutions."""

    def __init__(self, width: int = 16) -> None:
        super().__init__(width=width)
        self.fit = GlobalAffine()
        self.body = nn.Sequential(
            nn.Conv2d(5, width, 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(width, width, 5, padding=8, dilation=4),
            nn.ReLU(),
            nn.Conv2d(width, 1, 5, padding=2),
        )

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        fitted = self.fit(image, prior, sparse).depth
        has_point = sparse > 0
        # A ratio of depths has no unit, so the network works in metres and in millimetres alike.
        misfit = torch.where(has_point, sparse / fitted, 1).log()
        correction = self.body(torch.cat([image / 255, misfit, has_point.float()], 1)).float()
        return Completion(fitted * correction.exp(), extras={"correction": correction})


class Loss(Criterion):
    """The error of log depth, plus a penalty on a rough correction."""

    def __init__(self, smoothness: float = 0.1) -> None:
        super().__init__()
        self.smoothness = smoothness

    def forward(self, prediction: Completion, target: Tensor, batch: Batch) -> dict[str, Tensor]:
        valid = target > 0
        log_error = (prediction.depth / torch.where(valid, target, 1)).log().abs()
        error = (log_error * valid).sum() / valid.sum().clamp_min(1)
        correction = prediction.extras["correction"]
        roughness = (correction - F.avg_pool2d(correction, 3, stride=1, padding=1)).abs().mean()
        return {"error": error, "roughness": roughness, "total": error + self.smoothness * roughness}


@dataclass(eq=False, kw_only=True)
class Captures(CompletionData):
    """``train/*.npz`` and ``test/*.npz`` under ``root``, each with an ``image`` and its ``depth`` in metres."""

    root: str

    def frames(self, split: Split) -> list[FrameRef]:
        folder = "train" if split in ("train", "val") else "test"
        paths = sorted(Path(self.root, folder).glob("*.npz"))
        frames = [FrameRef(path.stem, path, partial(read_capture, path)) for path in paths]
        return hold_out(frames, split) if folder == "train" else frames


def read_capture(path: Path, with_truth: bool) -> Frame:
    with np.load(path) as arrays:
        frame = {"image": arrays["image"]}
        if with_truth:
            frame["depth"] = arrays["depth"]
    return frame
