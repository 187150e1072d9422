"""Any depth model of the transformers library."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from depthsuite.errors import InputError, reading
from depthsuite.nn.attention import attend
from depthsuite.nn.enlarging import read_out
from depthsuite.nn.resizing import PATCH, Size, imagenet_normalise, network_size, resize, size_of
from depthsuite.priors.base import REMEDY, Prior, invert
from depthsuite.runtime.hardware import autocast, lower_weights
from depthsuite.weights.hub import model_file

DEPTH_ANYTHING_SHORT_SIDE = 518

# Families whose own post-processing returns depth; DPT's kind depends on its backbone.
_PREDICT_DEPTH = frozenset({"zoedepth", "depth_pro", "glpn"})
_KNOWN_FAMILIES = _PREDICT_DEPTH | {"depth_anything", "dpt"}
# The coarsest fusion block of a DPT has no incoming path, so some files leave out the unit for one.
_NEVER_RUN = "neck.fusion_stage.layers.0.residual_layer1."


class TransformersPrior(Prior):
    """A depth model in transformers' format, named by its hub id or folder."""

    traceable = True
    batched = True

    def files(self, name: str | None) -> list[Path]:
        return self._files

    @cached_property
    def _files(self) -> list[Path]:
        return [model_file(self.source, name, REMEDY) for name in ("config.json", "model.safetensors")]

    @cached_property
    def model(self) -> Any:
        folder = self._files[0].parent
        from transformers import AttentionInterface, AutoModelForDepthEstimation
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        with reading(folder, "a transformers depth model", RuntimeError, SafetensorError):
            model, report = AutoModelForDepthEstimation.from_pretrained(
                folder, use_kernels=False, dtype=torch.float32, output_loading_info=True
            )
        if missing := [name for name in report["missing_keys"] if not name.startswith(_NEVER_RUN)]:
            raise InputError(f"'{self.source}' lacks {len(missing)} of its model's tensors. {REMEDY}")
        if model.config.model_type not in _KNOWN_FAMILIES:
            raise InputError(
                f"'{self.source}' is a {model.config.model_type} model, whose kind of output is not "
                "known. Save its maps, and use --prior depth:FOLDER or disparity:FOLDER."
            )
        if model.config.model_type == "depth_anything":
            AttentionInterface.register("depthsuite", _attention)
            model.backbone.set_attn_implementation("depthsuite")
            lower_weights(self.dtype, model.backbone, model.neck)
        if model.config.model_type == "zoedepth":  # its head works in metres, and so stays in float32
            lower_weights(self.dtype, model.backbone)
            model.backbone.forward = autocast(self.device, self.dtype)(model.backbone.forward)
        return model.eval().to(self.device, memory_format=torch.channels_last)

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        return AutoImageProcessor.from_pretrained(model_file(self.source, "preprocessor_config.json", REMEDY).parent)

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        family = self.model.config.model_type
        if family == "depth_anything":
            return self._depth_anything(images)
        photos = list(images.round().byte().cpu())
        inputs = self._processor(images=photos, return_tensors="pt").to(self.device)
        if family == "dpt" and getattr(self.model.config.backbone_config, "model_type", None) == "dinov2":
            return self._dpt_dinov2(inputs["pixel_values"], size_of(images))
        sizes = {"target_sizes": [size_of(images)] * len(images)}
        if family == "zoedepth":  # removes its reflection padding only when given these
            sizes["source_sizes"] = sizes["target_sizes"]
        outputs = self._processor.post_process_depth_estimation(self.model(**inputs), **sizes)
        maps = torch.stack([output["predicted_depth"] for output in outputs])[:, None]
        return invert(maps) if family in _PREDICT_DEPTH else maps

    def _dpt_dinov2(self, pixels: Tensor, size: Size) -> Tensor:
        """DINOv2's depth heads predict metres. Their processor pads the photo evenly, and never crops that off."""
        depth = resize(self.model(pixels).predicted_depth[:, None], size_of(pixels))
        if not self._processor.do_resize:
            top = (depth.shape[-2] - size[0]) // 2
            left = (depth.shape[-1] - size[1]) // 2
            depth = depth[..., top : top + size[0], left : left + size[1]]
        return invert(depth)

    def _depth_anything(self, images: Tensor) -> Tensor:
        # The stock processor would shrink a 256x1216 crop to 112x518; the authors' rule does not.
        height, width = network_size(size_of(images), DEPTH_ANYTHING_SHORT_SIDE)
        pixels = imagenet_normalise(resize(images, (height, width), "bicubic"))
        model = self.model
        head = model.head
        with autocast(self.device, self.dtype):
            fused = model.neck(model.backbone(pixels).feature_maps, height // PATCH, width // PATCH)
            features = head.conv1(fused[head.head_in_index])
            raw = read_out(features, hidden=head.conv2, output=head.conv3, size=(height, width))
        maps = head.activation2(raw)
        return invert(maps) if model.config.depth_estimation_type == "metric" else maps


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, *, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """``attend`` as transformers calls it."""
    return attend(query, key, value, scaling).transpose(1, 2), None
