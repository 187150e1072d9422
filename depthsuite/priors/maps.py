"""Maps that any other model has already computed."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.errors import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES, read_map
from depthsuite.nn.resizing import check_same_view, size_of
from depthsuite.priors.base import Prior, invert


class DisparityMaps(Prior):
    """``disparity:PATH``: one file, or a folder of files named as the frames."""

    @cached_property
    def _maps(self) -> dict[str, list[Path]]:
        return files_by_name(Path(self.source).expanduser(), DEPTH_SUFFIXES)

    def files(self, name: str | None) -> list[Path]:
        path = Path(self.source).expanduser()
        if path.is_file():
            return [path]
        if name is None:
            raise InputError(f"The prior '{self.source}' is not a file, so the frame's name is needed. Pass name=.")
        return [only_file(self._maps, name, f"prior map in {self.source}")]

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        (path,) = self.files(name)
        stored = read_map(path).astype(np.float32)
        values = torch.from_numpy(np.nan_to_num(stored, nan=0, posinf=0, neginf=0))
        check_same_view(size_of(images), size_of(values), f"The prior map {path}")
        return values.to(self.device)[None, None]


class DepthMaps(DisparityMaps):
    """``depth:PATH``: the same, for maps of depth."""

    def predict(self, images: Tensor, name: str | None) -> Tensor:
        return invert(super().predict(images, name))
