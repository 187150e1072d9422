"""The shipped prior, or one like it that you trained."""

from functools import cached_property

from torch import Tensor, nn

from depthsuite.checkpoints import locate_weights, read_checkpoint
from depthsuite.completion.priors.base import Prior
from depthsuite.hardware import autocast, lower_weights
from depthsuite.resizing import network_size, resize, size_of

SHORT_SIDE = 294  # as trained


class CompactPrior(Prior):
    traceable = True

    def files(self, name: str | None) -> list:
        return [locate_weights(self.source)]

    @cached_property
    def model(self) -> nn.Module:
        from depthsuite.completion.compact import CompactDepth

        model = read_checkpoint(locate_weights(self.source)).build(CompactDepth)
        lower_weights(self.dtype, model.backbone, model.reassemble, model.fusion)
        return model.to(self.device)

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        model, images = (self.model, resize(images, network_size(size_of(images), SHORT_SIDE), "bicubic"))
        with autocast(self.device, self.dtype):
            return (-model(images)).exp()
