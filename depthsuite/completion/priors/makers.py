"""Priors that run through their makers' own ONNX files or packages."""

from functools import cached_property
from importlib import import_module
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.completion.priors.base import REMEDY, Prior, invert
from depthsuite.errors import InputError, reading
from depthsuite.hub import model_file
from depthsuite.resizing import resize, size_of


def _optional(module: str, install: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This prior needs '{module}' ({error}). Run: pip install {install}") from error


class Metric3dPrior(Prior):
    """Metric3D V2's ONNX export, which normalises its input itself.

    Its depth is for a focal length of 1000. The true one would only scale it, so none is needed.
    """

    CANVAS = 616, 1064
    MEAN_COLOUR = 123.675, 116.28, 103.53

    def files(self, name: str | None) -> list:
        return [model_file(self.source, "onnx/model.onnx", REMEDY)]

    @cached_property
    def model(self) -> Any:
        runtime = _optional("onnxruntime", "onnxruntime")
        providers = ["CUDAExecutionProvider"] * (self.device.type == "cuda") + ["CPUExecutionProvider"]
        (path,) = self.files(None)
        with reading(path, "an ONNX model"):
            return runtime.InferenceSession(path, providers=providers)

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        scale = min(limit / side for limit, side in zip(self.CANVAS, size_of(images), strict=True))
        height, width = (int(side * scale) for side in size_of(images))
        top, left = (self.CANVAS[0] - height) // 2, (self.CANVAS[1] - width) // 2
        window = ..., slice(top, top + height), slice(left, left + width)
        canvas = torch.tensor(self.MEAN_COLOUR).view(1, 3, 1, 1).repeat(len(images), 1, *self.CANVAS)
        canvas[window] = resize(images, (height, width)).cpu()
        depth = self.model.run(None, {self.model.get_inputs()[0].name: canvas.numpy()})[0]
        depth = torch.from_numpy(depth).reshape(len(images), 1, *depth.shape[-2:])
        return invert(F.interpolate(depth, self.CANVAS, mode="bilinear")[window]).to(self.device)


class UniDepthPrior(Prior):
    """UniDepth V2, whose ``infer`` takes 0..255 and does its own padding and resizing."""

    def files(self, name: str | None) -> list:
        return [model_file(self.source, name, REMEDY) for name in ("config.json", "model.safetensors")]

    @cached_property
    def model(self) -> Any:
        models = _optional("unidepth.models", "git+https://github.com/lpiccinelli-eth/UniDepth")
        return models.UniDepthV2.from_pretrained(str(self.files(None)[0].parent)).to(self.device).eval()

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        return invert(self.model.infer(images)["depth"])
