"""What data modules hand to LightningModules and callbacks, and what comes back.

Depth is z along the optical axis, in metres inside data sets, and 0 where missing. Shapes are
those of a batch; one sample lacks the leading B.
"""

from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, cast

import torch
from torch import Tensor

Split = Literal["train", "val", "test", "predict"]


class Batch(TypedDict, total=False):
    """A field is absent when the data set lacks it or the stage may not read it."""

    name: list[str]
    padding: Tensor  # bool (B,): a copy that evens out the ranks' shards, never scored or written
    seed: Tensor  # int64 (B,): decides this frame's random draws
    image: Tensor  # uint8 (B, 3, H, W)
    intrinsics: Tensor  # (B, 3, 3) in pixels

    depth: Tensor  # (B, 1, H, W) ground truth
    whole_depth: Tensor  # the same, where a protocol scores only a part and ``depth`` is that part
    sparse: Tensor  # (B, 1, H, W) the points given to the method
    measured: Tensor  # (B, 1, H, W) a real sensor's points, before any thinning
    sharp: Tensor  # bool (B,): depth should choose a side at each edge, and not lie between the two
    region: Tensor  # bool (B, 1, H, W): the only pixels to sample, train and score on
    sky: Tensor  # bool (B, 1, H, W): beyond everything, and so without a depth
    objects: Tensor  # int16 (B, 1, H, W) true object ids
    glass: Tensor  # bool (B, 1, H, W): the first surface is transparent
    behind: Tensor  # (B, 1, H, W) true depth of the first opaque surface
    prior: Tensor  # (B, 1, H, W) relative disparity
    segments: Tensor  # int16 (B, 1, H, W) of the prior; 0 is a gap
    image_segments: Tensor  # the same, of the photo

    layers: Tensor  # (B, 4, H, W) ground truth, nearest first
    tuples: Tensor  # int32 (B, T, 4, 3) as (x, y, layer); see ``depthsuite.layered.tuples``
    tuples_real: Tensor  # bool (B, T)
    tuples_first: Tensor  # bool (B, T): of the subset ``layer_first`` rather than ``layer_all``


class Completion(NamedTuple):
    """A refiner's output.

    Attributes:
        depth: Float32 (B, 1, H, W), in the points' unit.
        uncertainty: The expected absolute error, in the same shape and unit.
        extras: Anything else that the refiner's loss needs, by name.
    """

    depth: Tensor
    uncertainty: Tensor | None = None
    extras: dict[str, Any] | None = None


class Layers(NamedTuple):
    """Float32 (B, 4, H, W) relative depth, nearest first, and Laplace scale; 0 where no layer."""

    depth: Tensor
    uncertainty: Tensor


class ScoredBatch(TypedDict):
    """What ``test_step`` returns. ``scores`` has an entry for each frame that is not padding."""

    prediction: Any  # a ``Completion``, or a layered network's ``Components``
    scores: list[dict[str, float]]


Prediction = TypeVar("Prediction", bound=tuple)


def frame_of(batch: Batch, index: int) -> Batch:
    """One frame, as a batch of one."""
    return cast(Batch, {name: _slice(value, index) for name, value in batch.items()})


def prediction_of(prediction: Prediction, index: int) -> Prediction:
    """One frame's prediction, as a batch of one."""
    fields: list[Any] = [_slice(value, index) for value in prediction]
    return type(prediction)(*fields)


def move(batch: Batch, device: str | torch.device) -> Batch:
    moved = {name: value.to(device) for name, value in batch.items() if isinstance(value, Tensor)}
    return cast(Batch, {**batch, **moved})


def unpadded(batch: Batch) -> list[int]:
    """The positions of the frames that are not padding."""
    return [index for index, padding in enumerate(batch["padding"].tolist()) if not padding]


def _slice(value: Any, index: int) -> Any:
    if isinstance(value, dict):
        return {name: _slice(item, index) for name, item in value.items()}
    batched = isinstance(value, list) or (isinstance(value, Tensor) and value.ndim > 0)
    return value[index : index + 1] if batched else value
