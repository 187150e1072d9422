"""Layered depth from a photo, with no Trainer."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from depthsuite.completion.working_size import shrink_photo
from depthsuite.files.images import as_photo
from depthsuite.layered.base import LayeredNetwork
from depthsuite.nn.resizing import Size
from depthsuite.runtime.hardware import Precision, autocast, lower_weights, pick_device, pick_dtype
from depthsuite.weights.sources import AUTHORS_RELEASE, open_weights

# Decoding takes over 100 bytes a pixel, so a larger photo is decoded at this size and enlarged.
DECODED_PIXELS = 4_200_000


@dataclass(frozen=True)
class EstimatedLayers:
    """Float32 (4, H, W) maps, nearest first, with 0 where there is no layer.

    Attributes:
        depth: Relative: only its order and, for counted models, its ratios have meaning.
        uncertainty: Each layer's Laplace scale; larger is less certain.
    """

    depth: np.ndarray
    uncertainty: np.ndarray

    @property
    def count(self) -> np.ndarray:
        """uint8 (H, W) number of layers."""
        return (self.depth > 0).sum(0, dtype=np.uint8)


class LayerEstimator:
    """``LayerEstimator()(image).depth`` gives the surfaces along each pixel's ray.

    Args:
        ckpt_path: A checkpoint of ours or of the SeeGroup authors, or ``compact_layers`` for the
            shipped weights. By default the authors' release, a 4.3 GB download.
        device: By default CUDA, if there is one.
        precision: ``auto`` is bfloat16 where the hardware has it. Outputs are float32 either way.
        network: A network to run a copy of: as it is, or with the weights of ``ckpt_path``.
    """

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

    @torch.inference_mode()
    def __call__(self, image: np.ndarray) -> EstimatedLayers:
        """``image`` is uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too."""
        pixels = as_photo(np.asarray(image))
        photo = torch.from_numpy(shrink_photo(pixels, DECODED_PIXELS)).to(self.device)
        with autocast(self.device, self.dtype):
            layers = self.network.estimate(photo.permute(2, 0, 1)[None])
        size = pixels.shape[0], pixels.shape[1]
        return EstimatedLayers(*(enlarge_layers(maps[0].cpu().numpy(), size) for maps in layers))


def enlarge_layers(maps: np.ndarray, size: Size) -> np.ndarray:
    """(L, h, w) maps at ``size``. Each pixel copies one pixel, so layers never blend with each other or with 0."""
    if maps.shape[1:] == size:
        return maps
    large = np.empty((len(maps), *size), maps.dtype)
    for layer, target in zip(maps, large, strict=True):
        cv2.resize(np.ascontiguousarray(layer), size[::-1], target, interpolation=cv2.INTER_NEAREST_EXACT)
    return large
