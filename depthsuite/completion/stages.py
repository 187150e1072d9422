"""A prior and a refiner as one function of tensors, at the working size."""

import warnings
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from depthsuite.batches import Completion
from depthsuite.completion.refiner import Refiner, as_completion, checked
from depthsuite.completion.segmenters import GraphSegmenter, Segmenter, depth_picture
from depthsuite.completion.working_size import resize_intrinsics
from depthsuite.errors import InputError
from depthsuite.nn.resizing import Size
from depthsuite.priors import DEFAULT_PRIOR, Prior, make_prior
from depthsuite.runtime.hardware import Precision
from depthsuite.runtime.specs import Spec, build
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.sources import open_weights

DEFAULT_REFINER = "refiner"


class Stages:
    """The networks of a ``Completer``, which describes the arguments.

    Photos are uint8 (B, 3, H, W), maps are (B, 1, H, W), and ``further`` holds the refiner's other inputs by name.
    """

    def __init__(
        self,
        prior: str | Prior | None,
        refiner: Refiner | None,
        checkpoint: Checkpoint | None,
        device: torch.device,
        precision: Precision,
    ) -> None:
        self.device = device
        self.refiner = _load_refiner(refiner, checkpoint).to(device)
        self.further_inputs = self.refiner.further_inputs()
        if self.further_inputs.get("glass"):
            raise InputError(
                f"{type(self.refiner).__name__} completes glass alone. Give its checkpoint as glass= or --glass_ckpt."
            )
        self.segmenter = _choose_segmenter(self.refiner, checkpoint)
        if self.segmenter:
            self.segmenter.to(device)
        self.prior: Prior | None = None
        if self.refiner.needs_prior or self.segmenter:
            self.prior = make_prior(prior or _trained_prior(checkpoint), device, precision)
        self.run: Callable[[Tensor, Tensor, dict[str, Tensor], str | None], tuple[Completion, Tensor]] = self._both

    @property
    def takes_batches(self) -> bool:
        """Whether frames need nothing but their photos and points."""
        needs_camera = self.further_inputs.get("intrinsics", False)
        return (self.prior is None or self.prior.batched) and not self.segmenter and not needs_camera

    def refine(self, pixels: Tensor, prior: Tensor, points: Tensor, further: dict[str, Tensor]) -> Completion:
        if self.segmenter:
            segments = self.segmenter(depth_picture(prior[0, 0].cpu().numpy()))
            further = {**further, "segments": torch.from_numpy(segments).to(self.device)[None, None]}
        return as_completion(checked(self.refiner, self.refiner(pixels, prior, points, **further), points))

    def compile(self) -> None:
        if self.prior and self.prior.traceable and not self.segmenter:
            self.prior.load()
            graph = torch.compile(self._both, mode="reduce-overhead", dynamic=False)
            # Each new name would compile the graph again, and a traceable prior ignores it.
            self.run = lambda pixels, points, further, name: graph(pixels, points, further, None)
        else:
            self.refiner.compile(mode="reduce-overhead", dynamic=False)

    def sharp_input(self) -> dict[str, Tensor]:
        """What asks for sharp edges in one frame; nothing, for a refiner that can't be asked."""
        if "sharp" not in self.further_inputs:
            return {}
        return {"sharp": torch.ones(1, dtype=torch.bool, device=self.device)}

    def camera_input(self, intrinsics: np.ndarray | None, size: Size, working_size: Size) -> dict[str, Tensor]:
        if intrinsics is None and self.further_inputs.get("intrinsics"):
            raise InputError(
                f"{type(self.refiner).__name__} needs the camera's intrinsics. Pass intrinsics=, or give --intrinsics."
            )
        if intrinsics is None or "intrinsics" not in self.further_inputs:
            return {}
        if np.shape(intrinsics) != (3, 3):
            raise InputError(f"The intrinsics are shaped {np.shape(intrinsics)}; expected a (3, 3) camera matrix.")
        matrix = resize_intrinsics(np.asarray(intrinsics), size, working_size)
        return {"intrinsics": torch.from_numpy(matrix).to(self.device)[None]}

    def _both(
        self, pixels: Tensor, points: Tensor, further: dict[str, Tensor], name: str | None
    ) -> tuple[Completion, Tensor]:
        """The refiner's output, and the prior that it was given."""
        prior = self.prior(pixels, name) if self.prior else torch.zeros_like(points)
        return self.refine(pixels, prior, points, further), prior


def _load_refiner(given: Refiner | None, checkpoint: Checkpoint | None) -> Refiner:
    if given is None:
        return (checkpoint or open_weights(DEFAULT_REFINER)).build(Refiner)
    refiner = deepcopy(given).eval()
    if checkpoint:
        checkpoint.load_into(refiner)
    return refiner


def _choose_segmenter(refiner: Refiner, checkpoint: Checkpoint | None) -> Segmenter | None:
    """The one that the refiner was trained with, if it asks for segments."""
    inputs = refiner.further_inputs()
    if "segments" not in inputs:
        return None
    if checkpoint and checkpoint.header.segmenter:
        return build(checkpoint.header.segmenter, Segmenter)
    trained_without = checkpoint is not None and not inputs["segments"]
    return None if trained_without else GraphSegmenter()


def _trained_prior(checkpoint: Checkpoint | None) -> str | Spec:
    if checkpoint is None:
        return DEFAULT_PRIOR
    if checkpoint.header.prior is None:
        warnings.warn(
            f"{checkpoint.path} does not say which prior it was trained with, so this uses {DEFAULT_PRIOR}. "
            "Name yours with prior= or --prior.",
            stacklevel=4,
        )
    return checkpoint.header.prior or DEFAULT_PRIOR
