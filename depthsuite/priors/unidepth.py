"""UniDepth V2, through its makers' package."""

from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor

from depthsuite.priors.base import REMEDY, Prior, import_optional, invert
from depthsuite.weights.hub import model_file


class UniDepthPrior(Prior):
    """Its ``infer`` takes 0..255, and does its own padding and resizing."""

    batched = True

    def files(self, name: str | None) -> list[Path]:
        return [model_file(self.source, file, REMEDY) for file in ("config.json", "model.safetensors")]

    @cached_property
    def model(self) -> Any:
        models = import_optional("unidepth.models", "git+https://github.com/lpiccinelli-eth/UniDepth")
        return models.UniDepthV2.from_pretrained(str(self.files(None)[0].parent)).to(self.device).eval()

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        return invert(self.model.infer(images)["depth"])
