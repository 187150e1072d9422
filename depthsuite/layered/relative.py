"""Runs a layered network on a photo, from arrays to arrays."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from depthsuite.batches import Layers
from depthsuite.layered.base import LayeredNetwork
from depthsuite.nn.resizing import Size
from depthsuite.runtime.hardware import Precision, autocast, lower_weights, pick_device, pick_dtype
from depthsuite.weights.sources import AUTHORS_RELEASE, open_weights

# Decoding takes over 100 bytes a pixel, so a larger photo is decoded at this size and enlarged.
DECODED_PIXELS = 4_200_000


@dataclass(frozen=True)
class EstimatedLayers:
    """Float32 (4, H, W) maps, nearest first, with 0 where there is no layer.

    For a batch, every field has a leading axis for it. For tensors, every field is a tensor on their device.

    Attributes:
        depth: In the sensor's unit, if its depth was given. Otherwise relative: only its order and, for
            counted models, its ratios have meaning.
        uncertainty: Each layer's Laplace scale; larger is less certain. With a sensor, the expected error in its unit.
        agreement: How well the sensor's depth fits the photo, as ``Completer`` gives it.
    """

    depth: np.ndarray
    uncertainty: np.ndarray
    agreement: float = 1.0

    @property
    def count(self) -> np.ndarray:
        """uint8 (H, W) number of layers."""
        exists: Any = self.depth > 0
        return exists.sum(-3, dtype=torch.uint8 if isinstance(exists, Tensor) else np.uint8)

    def enlarged(self, size: Size) -> "EstimatedLayers":
        return EstimatedLayers(enlarge_layers(self.depth, size), enlarge_layers(self.uncertainty, size), self.agreement)


class RelativeLayers:
    """The part of ``LayerEstimator`` that needs no sensor. It takes the same arguments."""

    def __init__(
        self,
        ckpt_path: str | Path | None = None,
        device: str | None = None,
        precision: Precision = "auto",
        network: LayeredNetwork | None = None,
    ) -> None:
        self.device = pick_device(device)
        self.dtype = pick_dtype(self.device, precision)
        if network is None:
            self.network = open_weights(ckpt_path or AUTHORS_RELEASE).build(LayeredNetwork)
        else:
            self.network = deepcopy(network).eval()
            if ckpt_path:
                open_weights(ckpt_path).load_into(self.network)
        lower_weights(self.dtype, *self.network.low_precision_modules())
        self.network.to(self.device)

    def __call__(self, photo: np.ndarray) -> EstimatedLayers:
        """The layers of a uint8 (H, W, 3) photo of at most ``DECODED_PIXELS``."""
        depth, uncertainty = self.of_tensors(torch.from_numpy(photo)[None])
        return EstimatedLayers(depth[0].cpu().numpy(), uncertainty[0].cpu().numpy())

    @torch.inference_mode()
    def of_tensors(self, photos: Tensor) -> Layers:
        """The same for (B, H, W, 3) photos, on the network's device."""
        with autocast(self.device, self.dtype):
            return self.network.estimate(photos.to(self.device).permute(0, 3, 1, 2))


def enlarge_layers(maps: np.ndarray, size: Size) -> np.ndarray:
    """(L, h, w) maps at ``size``. Each pixel copies one pixel, so layers never blend with each other or with 0."""
    if maps.shape[1:] == size:
        return maps
    large = np.empty((len(maps), *size), maps.dtype)
    for layer, target in zip(maps, large, strict=True):
        cv2.resize(np.ascontiguousarray(layer), size[::-1], target, interpolation=cv2.INTER_NEAREST_EXACT)
    return large
