"""What data modules hand to LightningModules and callbacks, and what comes back.

Depth is z along the optical axis, in metres inside data sets, and 0 where missing. Shapes are
those of a batch; one sample lacks the leading B.
"""

from typing import Any, NamedTuple, TypedDict, TypeVar, cast

import torch
from torch import Tensor


class Batch(TypedDict, total=False):
    """A field is absent when the data set lacks it or the stage may not read it."""

    name: list[str]
    repeat: Tensor  # bool (B,): a copy that pads a rank's share, never scored or written
    seed: Tensor  # int64 (B,): decides this frame's random draws
    image: Tensor  # uint8 (B, 3, H, W)
    intrinsics: Tensor  # (B, 3, 3) in pixels

    depth: Tensor  # (B, 1, H, W) ground truth
    sparse: Tensor  # (B, 1, H, W) the points given to the method
    measured: Tensor  # (B, 1, H, W) a real sensor's points, before any thinning
    region: Tensor  # bool (B, 1, H, W): the only pixels to sample, train and score on
    sky: Tensor  # bool (B, 1, H, W): beyond everything, and so without a depth
    objects: Tensor  # int16 (B, 1, H, W) true object ids
    prior: Tensor  # (B, 1, H, W) relative disparity
    segments: Tensor  # int16 (B, 1, H, W) of the prior; 0 is a gap
    image_segments: Tensor  # the same, of the photo

    layers: Tensor  # (B, 4, H, W) ground truth, nearest first
    tuples: Tensor  # int32 (B, T, 4, 3) as (x, y, layer); see ``depthsuite.layers.tuples``
    tuples_real: Tensor  # bool (B, T)
    tuples_first: Tensor  # bool (B, T): of the subset ``layer_first`` rather than ``layer_all``


class Completion(NamedTuple):
    """Float32 (B, 1, H, W) maps in the points' unit. ``uncertainty`` is the expected |error|."""

    depth: Tensor
    uncertainty: Tensor | None = None


class Layers(NamedTuple):
    """Float32 (B, 4, H, W) relative depth, nearest first, and Laplace scale; 0 where no layer."""

    depth: Tensor
    uncertainty: Tensor


Maps = TypeVar("Maps", bound=tuple)


def frame_of(batch: Batch, index: int) -> Batch:
    """One frame, as a batch of one."""
    fields = cast(dict[str, Any], batch)
    return cast(Batch, {key: value[index : index + 1] for key, value in fields.items()})


def prediction_of(prediction: Maps, index: int) -> Maps:
    """One frame's prediction, as a batch of one."""
    fields: list[Any] = [None if maps is None else maps[index : index + 1] for maps in prediction]
    return type(prediction)(*fields)


def move(batch: Batch, device: str | torch.device) -> Batch:
    moved = {key: value.to(device) for key, value in batch.items() if isinstance(value, Tensor)}
    return cast(Batch, {**batch, **moved})


def originals(batch: Batch) -> list[int]:
    """The positions of the frames that are not padding."""
    return [index for index, repeat in enumerate(batch["repeat"].tolist()) if not repeat]
