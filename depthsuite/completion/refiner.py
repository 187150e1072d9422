"""The interface of everything that completes depth."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor

from depthsuite.batches import Batch, Completion
from depthsuite.errors import InputError
from depthsuite.runtime.hardware import full_precision
from depthsuite.weights.network import Network

FIRST_INPUTS = ("image", "prior", "sparse")
FURTHER_INPUTS = ("segments", "intrinsics", "sharp", "glass")


class Refiner(Network):
    """A trained network or a training-free baseline.

    A subclass implements ``forward``. To be given ``segments`` (B, 1, H, W) or ``intrinsics`` (B, 3, 3) too,
    it adds a parameter of that name: without a default if it needs them, and with one if it can do without.
    ``sharp``, a bool for each frame, is given only to ask for depth that chooses a side at each edge.
    ``glass``, a bool (B, 1, H, W) mask, is for a refiner of glass alone.
    """

    needs_prior: ClassVar[bool] = True

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        """Complete ``sparse``.

        Args:
            image: uint8 (B, 3, H, W).
            prior: (B, 1, H, W) relative disparity, at most 1.
            sparse: (B, 1, H, W) depth in any unit, 0 where missing.
        """
        raise NotImplementedError

    def further_inputs(self) -> dict[str, bool]:
        """The inputs that ``forward`` names after the first three, and whether it needs each."""
        inputs = {}
        parameters = list(inspect.signature(self.forward).parameters.values())
        for passed, parameter in zip(FIRST_INPUTS, parameters, strict=False):
            if parameter.name != passed and parameter.name in (*FIRST_INPUTS, *FURTHER_INPUTS):
                raise InputError(
                    f"{type(self).__name__}.forward has '{parameter.name}' where '{passed}' is passed. "
                    f"Its first parameters must be: {', '.join(FIRST_INPUTS)}."
                )
        for parameter in parameters[len(FIRST_INPUTS) :]:
            variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            needed = parameter.default is parameter.empty and not variadic
            if parameter.name in FURTHER_INPUTS:
                inputs[parameter.name] = needed
            elif needed:
                raise InputError(
                    f"{type(self).__name__}.forward asks for '{parameter.name}'. After image, prior and sparse, "
                    f"a refiner can ask for: {', '.join(FURTHER_INPUTS)}."
                )
        return inputs

    def required_fields(self) -> set[str]:
        """The fields of a ``Batch`` that it can't run without."""
        required = {"image", "sparse"} | {name for name, needed in self.further_inputs().items() if needed}
        return required | {"prior"} if self.needs_prior else required

    def select_inputs(self, available: Mapping[str, Any]) -> dict[str, Tensor]:
        """The keyword arguments of ``forward`` among the ``available`` fields."""
        return {name: available[name] for name in self.further_inputs() if name in available}


def checked(refiner: Refiner, output: Any, sparse: Tensor) -> Completion:
    """``output``, once it is known to hold a depth map of the right shape."""
    depth = getattr(output, "depth", None)
    if not isinstance(depth, Tensor) or depth.shape != sparse.shape:
        found = f"depth shaped {tuple(depth.shape)}" if isinstance(depth, Tensor) else f"a {type(output).__name__}"
        raise InputError(
            f"{type(refiner).__name__}.forward returned {found}; expected Completion(depth), with depth shaped "
            f"like the sparse map: {tuple(sparse.shape)}."
        )
    return output


def as_completion(output: Any) -> Completion:
    """The maps of a refiner's output, which may be of the refiner's own type."""
    return output if isinstance(output, Completion) else Completion(output.depth, getattr(output, "uncertainty", None))


def complete_batch(refiner: Refiner, batch: Batch) -> Completion:
    """Run ``refiner`` in float32, as ``Completer`` does, after checking that it has its inputs."""
    if missing := refiner.required_fields() - batch.keys():
        raise InputError(f"{type(refiner).__name__} needs {' and '.join(sorted(missing))}, which the batch lacks.")
    sparse = batch["sparse"]
    empty = ~(sparse > 0).flatten(1).any(1)
    if "depth" in batch:  # a frame with no truth either is skipped by the metrics instead
        empty &= (batch["depth"] > 0).flatten(1).any(1)
    if empty.any():
        name = batch["name"][int(torch.nonzero(empty)[0])]
        raise InputError(f"The frame '{name}' has no points. Remove it, or use a denser --data.points.")
    prior = batch["prior"] if "prior" in batch else torch.zeros_like(sparse)
    with full_precision(sparse):
        output = refiner(batch["image"], prior, sparse, **refiner.select_inputs(batch))
    return as_completion(checked(refiner, output, sparse))
