"""The shipped prior, or one like it that you trained."""

from functools import cached_property
from pathlib import Path

from torch import Tensor, nn

from depthsuite.nn.resizing import network_size, resize, size_of
from depthsuite.priors.base import Prior
from depthsuite.runtime.hardware import autocast, lower_weights
from depthsuite.weights.checkpoints import read_checkpoint
from depthsuite.weights.sources import locate_weights

SHORT_SIDE = 294  # as trained


class CompactPrior(Prior):
    traceable = True
    batched = True

    def files(self, name: str | None) -> list[Path]:
        return [locate_weights(self.source)]

    @cached_property
    def model(self) -> nn.Module:
        from depthsuite.priors.compact_network import CompactDepth

        model = read_checkpoint(locate_weights(self.source)).build(CompactDepth)
        lower_weights(self.dtype, model.backbone, model.reassemble, model.fusion)
        return model.to(self.device)

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        model = self.model  # loaded outside autocast
        images = resize(images, network_size(size_of(images), SHORT_SIDE), "bicubic")
        with autocast(self.device, self.dtype):
            return (-model(images)).exp()
