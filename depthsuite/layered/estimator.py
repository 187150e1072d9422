"""Layered depth from a photo, with no Trainer."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from depthsuite.completion.completer import Completer
from depthsuite.completion.working_size import shrink_photo
from depthsuite.files.depth import as_depth
from depthsuite.files.images import as_photo
from depthsuite.layered.base import LayeredNetwork
from depthsuite.layered.metric import metric_layers
from depthsuite.layered.relative import DECODED_PIXELS, EstimatedLayers, RelativeLayers
from depthsuite.runtime.hardware import Precision
from depthsuite.stacks import Stack, as_array, is_stack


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
        self.relative = RelativeLayers(ckpt_path, device, precision, network)
        self.network = self.relative.network
        self.device = self.relative.device
        self.precision = precision

    def __call__(self, image: Any, sparse: Any = None) -> EstimatedLayers:
        """The layers of one photo or a batch, given as NumPy arrays or as tensors.

        Args:
            image: uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too. A tensor or a batch may have
                its channels first.
            sparse: A sensor's (h, w) depth, as ``Completer`` takes it. With it, the layers are in its unit.
        """
        if not is_stack(image):
            return self._estimate(image, sparse)
        stack = Stack(image)
        if sparse is None and stack.is_plain(DECODED_PIXELS):
            parts = [self.relative.of_tensors(stack.photos[at]) for at in stack.parts(self.device)]
            depths, uncertainties = zip(*parts, strict=True)
            return EstimatedLayers(stack.join(depths), stack.join(uncertainties), stack.join([np.ones(len(stack))]))
        points = stack.each(None if sparse is None else stack.depth_maps(sparse), "maps", own_axes=2)
        frames = [vars(self._estimate(as_array(photo), own)) for photo, own in zip(stack.photos, points, strict=True)]
        return EstimatedLayers(**{key: stack.join([np.array([own[key] for own in frames])]) for key in frames[0]})

    def _estimate(self, image: np.ndarray, sparse: np.ndarray | None) -> EstimatedLayers:
        pixels = as_photo(np.asarray(image))
        photo = shrink_photo(pixels, DECODED_PIXELS)
        layers = self.relative(photo)
        if sparse is not None:
            completed = self.completer(photo, sparse)
            glass = self.completer.glass_measurer(photo, as_depth(sparse), layers.count > 1)
            layers = metric_layers(layers, completed, glass)
        return layers.enlarged((pixels.shape[0], pixels.shape[1]))

    @cached_property
    def completer(self) -> Completer:
        """Fills in the sensor's depth. Set it to use another refiner or prior."""
        return Completer(device=str(self.device), precision=self.precision)
