"""Another method's saved predictions, scored as if they were a model's."""

from pathlib import Path

import torch

from depthsuite.batches import Batch, Completion
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.completion.networks.baselines import Baseline
from depthsuite.errors import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES, read_depth
from depthsuite.interfaces import as_data_source
from lightning_modules.starrygazer import StarryGazer

# A prediction this many times the truth, either way, is taken to be in another unit.
WRONG_UNIT_RATIO = 3


class _NoNetwork(Baseline):
    needs_prior = False


class SavedPredictions(StarryGazer):
    """Reads one map for each test frame, paired by name.

    Args:
        folder: The maps, at the size of the protocol's truth.
        scale: Steps per metre in 16-bit files; by default, the data set's own.
    """

    def __init__(self, folder: str, scale: float | None = None) -> None:
        super().__init__(_NoNetwork())
        self.folder = folder
        self.scale = scale
        self.files = files_by_name(Path(folder).expanduser(), DEPTH_SUFFIXES)

    def forward(self, batch: Batch) -> Completion:
        scale = self.scale or as_data_source(self.trainer.datamodule).steps_per_metre()  # type: ignore[attr-defined]
        maps = []
        for name, truth in zip(batch["name"], batch["depth"][:, 0], strict=True):
            path = only_file(self.files, name, f"prediction in {self.folder}")
            depth = torch.from_numpy(read_depth(path, scale)).to(truth)
            if depth.shape != truth.shape:
                raise InputError(
                    f"{path} is {depth.shape[1]}x{depth.shape[0]}; this protocol scores "
                    f"{truth.shape[1]}x{truth.shape[0]}. Save the prediction at that size."
                )
            ratio = (depth / truth)[(truth > 0) & (depth > 0)].median()
            if ratio > WRONG_UNIT_RATIO or ratio < 1 / WRONG_UNIT_RATIO:
                raise InputError(
                    f"{path} is {ratio:.3g} times the truth, so its unit is wrong. Save floats in "
                    "metres, or give the steps per metre of 16-bit files with --scale."
                )
            maps.append(depth)
        return Completion(torch.stack(maps)[:, None])
