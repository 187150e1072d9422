"""Metric3D V2, through its makers' ONNX export."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.errors import InputError, reading
from depthsuite.nn.resizing import resize, size_of
from depthsuite.priors.base import REMEDY, Prior, import_optional, invert
from depthsuite.weights.hub import model_file

CANVAS = 616, 1064
MEAN_COLOUR = 123.675, 116.28, 103.53


class Metric3dPrior(Prior):
    """The graph normalises its input itself.

    Its depth is for a focal length of 1000. The true one would only scale it, so none is needed.
    """

    batched = True

    def files(self, name: str | None) -> list[Path]:
        return [model_file(self.source, "onnx/model.onnx", REMEDY)]

    @cached_property
    def model(self) -> Any:
        runtime = import_optional("onnxruntime", "onnxruntime")
        errors = runtime.capi.onnxruntime_pybind11_state
        providers: list[Any] = ["CPUExecutionProvider"]
        if self.device.type == "cuda":
            if "CUDAExecutionProvider" not in runtime.get_available_providers():
                raise InputError(
                    "Metric3D was asked to run on a GPU, but this onnxruntime has only the CPU. "
                    "Run: pip uninstall onnxruntime && pip install onnxruntime-gpu"
                )
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": self.device.index or 0}))
        (path,) = self.files(None)
        with reading(path, "an ONNX model", errors.InvalidProtobuf, errors.InvalidGraph, errors.Fail):
            return runtime.InferenceSession(path, providers=providers)

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        scale = min(limit / side for limit, side in zip(CANVAS, size_of(images), strict=True))
        height, width = (int(side * scale) for side in size_of(images))
        top = (CANVAS[0] - height) // 2
        left = (CANVAS[1] - width) // 2
        window = ..., slice(top, top + height), slice(left, left + width)
        canvas = torch.tensor(MEAN_COLOUR).view(1, 3, 1, 1).repeat(len(images), 1, *CANVAS)
        canvas[window] = resize(images, (height, width)).cpu()
        # The graph is for one photo at a time.
        input_name = self.model.get_inputs()[0].name
        maps = [self.model.run(None, {input_name: one.numpy()})[0] for one in canvas.split(1)]
        depth = torch.stack([torch.from_numpy(values).reshape(1, *values.shape[-2:]) for values in maps])
        return invert(F.interpolate(depth, CANVAS, mode="bilinear")[window]).to(self.device)
