"""A researcher's own classes, which tests name as ``tests.support.outside.NAME``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from datamodules import CompletionData, FrameRef
from depthsuite import Completion, Components, Criterion, GlobalAffine, GuidedRefiner, LayeredNetwork, Prior, Refiner
from lightning_modules import StarryGazer
from tests.support import trees

HERE = __name__


class Small(Refiner):
    """Has a frozen random layer, an integer buffer, tied weights and an extra output."""

    def __init__(self, width=4):
        super().__init__(width=width)
        self.fit = GlobalAffine()
        self.projection = nn.Conv2d(3, width, 1).requires_grad_(False)
        self.head = nn.Conv2d(width, 1, 3, padding=1)
        self.same_head = self.head
        self.register_buffer("large_count", torch.tensor(100_001))

    def forward(self, image, prior, sparse, segments=None):
        correction = 0.1 * self.head(self.projection(image / 255)).float()
        return Completion(self.fit(image, prior, sparse).depth * correction.exp(), extras={"correction": correction})


class Calibrated(Small):
    def forward(self, image, prior, sparse, segments, intrinsics):
        depth = super().forward(image, prior, sparse).depth
        return Completion(depth * (1 + 0.01 * (segments % 2) + 1e-4 * intrinsics[:, :1, :1, None]))


class Narrow(GuidedRefiner):
    """Takes other arguments than its base."""

    def __init__(self, width=8):
        super().__init__(passes=[[width, width]])


class Median(Refiner):
    needs_prior = False

    def forward(self, image, prior, sparse):
        median = sparse.masked_fill(sparse <= 0, torch.nan).flatten(1).nanmedian(1).values
        return Completion(median.view(-1, 1, 1, 1).expand_as(sparse))


class SmallLayers(LayeredNetwork):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 8, 2, stride=2)

    def forward(self, image):
        depth, weight = self.conv(image / 255).float().chunk(2, 1)
        return Components(depth.exp(), torch.full_like(depth, 0.3), weight_logit=weight)


def log_l1(prediction, target, batch):
    return ((prediction.depth / target.clamp_min(1e-3)).log().abs() * (target > 0)).mean()


class LearnedLoss(nn.Module):
    """Has a parameter, and none of our classes as its base."""

    def __init__(self, penalty=0.1):
        super().__init__()
        self.penalty = penalty
        self.log_scale = nn.Parameter(torch.zeros(()))

    def forward(self, prediction, target, batch):
        error = log_l1(prediction, target, batch) / self.log_scale.exp() + self.log_scale
        return error + self.penalty * prediction.extras["correction"].square().mean()


class LearnedCriterion(LearnedLoss, Criterion):
    pass


class Doubled(StarryGazer):
    def __init__(self, factor: float = 2.0, **kwargs):
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self.factor = factor

    def forward(self, batch):
        return Completion(self.factor * super().forward(batch).depth)


class Unlucky(StarryGazer):
    """Its loss is NaN in the steps from ``first`` to ``last``; with ``weights_too``, so are its weights."""

    def __init__(self, first: int = 1, last: int = 1, weights_too: bool = False, **kwargs):
        super().__init__(**kwargs)
        self.bad = range(first, last + 1)
        self.weights_too = weights_too

    def loss(self, batch):
        if not (self.training and self.global_step in self.bad):
            return super().loss(batch)
        if self.weights_too:
            next(self.parameters()).data.fill_(torch.nan)
        return super().loss(batch) * torch.nan


class Brightness(Prior):
    traceable = True

    def __init__(self, power: float = 1.0):
        self.power = power

    def predict(self, images, name):
        return (images.mean(1, keepdim=True) + 1) ** self.power


@dataclass(eq=False, kw_only=True)
class Generated(CompletionData):
    count: int = 3
    unit: float = 1.0

    def frames(self, split):
        return [FrameRef(f"{split}{index}", f"scene {index}", Reader(index, self.unit)) for index in range(self.count)]


@dataclass
class Reader:
    index: int
    unit: float

    def __call__(self, with_truth):
        image, depth = trees.frame(self.index, (42, 56))
        return {"image": image, "depth": depth.astype(np.float64) * self.unit, "intrinsics": np.diag([50.0, 50.0, 1.0])}


class Trap:
    """Leaves a file if anything builds it."""

    def __init__(self, *args, **kwargs):
        Path("sprung").touch()
