"""Layered depth from a photo, with no Trainer."""

from functools import cached_property
from pathlib import Path

import numpy as np

from depthsuite.completion.completer import Completer
from depthsuite.completion.glass.surface import GlassMeasurer
from depthsuite.completion.working_size import shrink_photo
from depthsuite.files.depth import as_depth
from depthsuite.files.images import as_photo
from depthsuite.layered.base import LayeredNetwork
from depthsuite.layered.metric import metric_layers
from depthsuite.layered.relative import DECODED_PIXELS, EstimatedLayers, RelativeLayers
from depthsuite.runtime.hardware import Precision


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

    def __call__(self, image: np.ndarray, sparse: np.ndarray | None = None) -> EstimatedLayers:
        """The layers of one photo.

        Args:
            image: uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too.
            sparse: A sensor's (h, w) depth, as ``Completer`` takes it. With it, the layers are in its unit.
        """
        pixels = as_photo(np.asarray(image))
        photo = shrink_photo(pixels, DECODED_PIXELS)
        layers = self.relative(photo)
        if sparse is not None:
            completed = self.completer(photo, sparse)
            layers = metric_layers(layers, completed, self.glass_measurer(photo, as_depth(sparse), layers.count > 1))
        return layers.enlarged((pixels.shape[0], pixels.shape[1]))

    @cached_property
    def completer(self) -> Completer:
        """Fills in the sensor's depth. Set it to use another refiner or prior."""
        return Completer(device=str(self.device), precision=self.precision)

    @cached_property
    def glass_measurer(self) -> GlassMeasurer:
        return GlassMeasurer(None, self.device)
