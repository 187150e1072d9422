"""The interface of every prior."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from depthsuite.cache import file_stamps
from depthsuite.errors import InputError
from depthsuite.hardware import Precision, pick_device, pick_dtype
from depthsuite.resizing import resize, size_of

REMEDY = "To run without it, use --prior compact (--data.prior compact in a recipe)."


class Prior:
    """A monocular model. Whatever it predicts, callers get relative disparity.

    A subclass names its ``files`` and implements ``predict``. It loads its model on first use, so
    a run whose stage 1 is cached never does.
    """

    traceable: ClassVar[bool] = False  # plain PyTorch, so that it can join a compiled or exported graph

    def __init__(self, family: str, source: str, device: str | None, precision: Precision) -> None:
        self.family, self.source = family, source
        self.device, self.precision = pick_device(device), precision
        self.dtype = pick_dtype(self.device, precision)

    def files(self, name: str | None) -> list:
        """The files that decide the result for the frame ``name``."""
        raise NotImplementedError

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        """(B, 1, h, w) disparity, covering all of float (B, 3, H, W) ``images`` in 0..255."""
        raise NotImplementedError

    def load(self) -> None:
        """Load the model now, so that a failure is reported once rather than for each frame."""
        getattr(self, "model", None)

    def identity(self, name: str | None = None) -> tuple:
        """Changes whenever the result for an unchanged photo could."""
        return self.family, self.precision, file_stamps(self.files(name))

    @torch.no_grad()
    def __call__(self, images: Tensor, name: str | None = None) -> Tensor:
        """Float32 (B, 1, H, W) disparity of unknown scale and shift, at most 1."""
        images = images.to(self.device).float().contiguous(memory_format=torch.channels_last)
        disparity = resize(self.predict(images, name), size_of(images))
        return disparity / disparity.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-20)

    def of_photo(self, photo: np.ndarray, name: str | None = None) -> np.ndarray:
        """The (H, W) disparity of a uint8 (H, W, 3) photo."""
        disparity = self(torch.from_numpy(photo).permute(2, 0, 1)[None], name)[0, 0].cpu().numpy()
        if not np.isfinite(disparity).all():
            raise InputError(f"The prior '{self.source}' gave NaN or infinity. Check its weights.")
        return disparity


def invert(depth: Tensor) -> Tensor:
    """Depth as disparity. A depth of 0, NaN or infinity is taken as infinitely far."""
    return torch.where(depth > 0, 1 / depth.float(), 0)
