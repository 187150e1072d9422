"""What data modules, LightningModules and callbacks may ask of each other, besides batches."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from depthsuite.batches import Batch, Completion, Layers, Split
from depthsuite.completion.segmenters import Segmenter
from depthsuite.priors import Prior
from depthsuite.runtime.specs import Configurable


class DataSource(Configurable):
    """A data module. The defaults describe one that says nothing about itself."""

    # True where a frame's name says what it shows, so that scores on any two copies can be compared.
    # Otherwise a hash of what was scored joins the protocol.
    is_benchmark: ClassVar[bool] = False
    # Steps per metre of the 16-bit PNGs that ``predict`` writes; None writes .npy.
    png_scale: ClassVar[float | None] = None
    zip_predictions: ClassVar[bool] = False
    # True where only the order of a photo's layers is scored, so that 16-bit PNGs can hold them.
    ordinal_predictions: ClassVar[bool] = False

    def stage1_models(self) -> tuple[str | Prior | None, Segmenter | None]:
        """The prior and the segmenter behind its batches."""
        return None, None

    def steps_per_metre(self) -> float:
        """Of the 16-bit depth files that go with this data."""
        return self.png_scale or 1

    def protocol(self, split: Split) -> dict[str, Any]:
        """Everything that must match for two scores on ``split`` to be compared."""
        return {}

    def digests(self, split: Split) -> dict[str, str]:
        """Hashes that change when the inputs of ``split`` do, by the inputs' names."""
        return {}


def as_data_source(datamodule: object) -> DataSource:
    return datamodule if isinstance(datamodule, DataSource) else DataSource()


@dataclass(frozen=True)
class WeightsOrigin:
    """Where a module's present weights came from.

    Attributes:
        file: None if they were trained in this process, or not at all.
        step: How many steps they were trained for, if that is known.
        config: Of the run that trained them.
    """

    file: Path | None = None
    step: int | None = None
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def is_blank(self) -> bool:
        """Whether the weights were neither loaded nor trained."""
        return self.file is None and self.step is None


class Method(Configurable):
    """A LightningModule."""

    weights_origin = WeightsOrigin()

    def check_fields(self, split: Split, fields: Collection[str]) -> None:
        """Raise an ``InputError`` if batches with only these fields won't do for ``split``."""

    def demonstrate(self, frame: Batch) -> tuple[Batch, Completion | Layers] | None:
        """A validation frame as the network sees it, and its prediction, for previews."""
        return None
