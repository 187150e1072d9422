"""The interface of every prior."""

from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from depthsuite.errors import InputError
from depthsuite.nn.resizing import resize, size_of
from depthsuite.runtime.code import outside_code_digest
from depthsuite.runtime.digests import files_digest
from depthsuite.runtime.hardware import Precision, pick_device, pick_dtype
from depthsuite.runtime.specs import Configurable, describe

REMEDY = "To run without it, use --prior compact (--data.prior compact in a recipe)."


class Prior(Configurable):
    """A monocular model. Whatever it predicts, callers get relative disparity.

    A subclass implements ``predict``, and names the ``files`` that it reads. If it has a ``model``, that is
    best a ``cached_property`` that loads it onto ``self.device``: a run whose stage 1 is cached never will.

    Args:
        source: Where its weights are: what follows the colon in a name such as ``compact:mine.safetensors``.
    """

    traceable: ClassVar[bool] = False  # plain PyTorch, so that it can join a compiled graph
    batched: ClassVar[bool] = False  # it ignores the frame's name, and so can take several photos at once

    source = ""
    device = torch.device("cpu")
    precision: Precision = "auto"

    def __init__(self, source: str = "") -> None:
        self.source = source

    def files(self, name: str | None) -> list[Path]:
        """The files that decide the result for the frame ``name``."""
        return []

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        """(B, 1, h, w) disparity, covering all of float (B, 3, H, W) ``images`` in 0..255."""
        raise NotImplementedError

    @property
    def dtype(self) -> torch.dtype:
        return pick_dtype(self.device, self.precision)

    def to(self, device: str | torch.device | None = None, precision: Precision | None = None) -> Self:
        """Run on ``device`` from now on: by default CUDA, if there is one."""
        placement = pick_device(device), precision or self.precision
        if placement == (self.device, self.precision):
            return self
        self.device, self.precision = placement
        self.unload()
        for value in vars(self).values():
            if isinstance(value, torch.nn.Module):
                value.to(self.device)
        return self

    def load(self) -> None:
        """Load the model now, so that a failure is reported once rather than for each frame."""
        getattr(self, "model", None)

    def unload(self) -> None:
        """Free a ``model`` that is a cached property. It loads again on its next use."""
        if hasattr(type(self), "model"):
            vars(self).pop("model", None)

    def identity(self, name: str | None = None) -> tuple:
        """Changes whenever the result for an unchanged photo could."""
        spec, files = describe(self), self.files(name)
        if files:  # their contents count, and not where they lie
            spec["init_args"].pop("source", None)
        return spec, outside_code_digest([type(self)]), self.precision, files_digest(files)

    @torch.no_grad()
    def __call__(self, images: Tensor, name: str | None = None) -> Tensor:
        """Float32 (B, 1, H, W) disparity of unknown scale and shift, at most 1."""
        images = images.to(self.device).float().contiguous(memory_format=torch.channels_last)
        disparity = self.predict(images, name)
        if disparity.shape[:-2] != (len(images), 1):
            raise InputError(
                f"{type(self).__name__}.predict returned the shape {tuple(disparity.shape)}; expected (B, 1, h, w)."
            )
        disparity = resize(disparity, size_of(images))
        return disparity / disparity.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-20)

    def of_photo(self, photo: np.ndarray, name: str | None = None) -> np.ndarray:
        """The (H, W) disparity of a uint8 (H, W, 3) photo."""
        return self.of_photos(photo[None], name)[0]

    def of_photos(self, photos: np.ndarray, name: str | None = None) -> np.ndarray:
        """The same, with a batch axis in front of both."""
        disparity = self(torch.from_numpy(photos).permute(0, 3, 1, 2), name)[:, 0].cpu().numpy()
        if not np.isfinite(disparity).all():
            raise InputError(
                f"The prior '{self.source or type(self).__name__}' gave NaN or infinity. Check its weights."
            )
        return disparity


def invert(depth: Tensor) -> Tensor:
    """Depth as disparity. A depth of 0, NaN or infinity is taken as infinitely far."""
    return torch.where(depth > 0, 1 / depth.float(), 0)


def import_optional(module: str, package: str) -> Any:
    """A module that only some priors need. ``package`` is what pip calls it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This prior needs '{module}' ({error}). Run: pip install {package}") from error
