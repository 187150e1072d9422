"""Dense depth from a photo and sparse points, with no Trainer."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from depthsuite.batches import Completion
from depthsuite.completion.refiner import Refiner, as_completion, checked
from depthsuite.completion.segmenters import GraphSegmenter, Segmenter, depth_picture
from depthsuite.completion.working_size import resize_intrinsics, shrink_photo
from depthsuite.errors import InputError
from depthsuite.files.depth import as_depth
from depthsuite.files.images import as_photo
from depthsuite.nn.resizing import Size, check_same_view, resize, resize_sparse, size_of
from depthsuite.priors import DEFAULT_PRIOR, Prior, make_prior
from depthsuite.runtime.hardware import Precision, pick_device
from depthsuite.runtime.specs import Spec, build
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.sources import open_weights

DEFAULT_REFINER = "refiner"


@dataclass(frozen=True)
class CompletedDepth:
    """Float32 (H, W) maps at the photo's size, in the unit of the points.

    Attributes:
        depth: Finite and positive everywhere.
        uncertainty: The expected absolute error; None for a refiner that predicts none.
    """

    depth: np.ndarray
    uncertainty: np.ndarray | None


class Completer:
    """``Completer(prior="compact")(image, sparse).depth`` fills in a sparse depth map.

    Args:
        prior: A name, hub id, folder or import path, or a ``Prior``. By default the one that ``ckpt_path``
            was trained with, and without a checkpoint, Depth Anything V2 Small.
        ckpt_path: A refiner's checkpoint; by default the shipped one.
        device: By default CUDA, if there is one.
        precision: Of the prior; ``auto`` is bfloat16 where the hardware has it.
        compile: Run the prior and the refiner as one ``torch.compile`` graph, which a GPU replays
            as a CUDA graph. The first call at each size then takes minutes.
        refiner: A network to run a copy of: as it is, or with the weights of ``ckpt_path``.
    """

    def __init__(
        self,
        prior: str | Prior | None = None,
        ckpt_path: str | Path | None = None,
        device: str | None = None,
        precision: Precision = "auto",
        compile: bool = False,
        refiner: Refiner | None = None,
    ) -> None:
        self.device = pick_device(device)
        checkpoint = open_weights(ckpt_path) if ckpt_path else None
        self.refiner = _load_refiner(refiner, checkpoint).to(self.device)
        self._further_inputs = self.refiner.further_inputs()
        self.segmenter = _choose_segmenter(self.refiner, checkpoint)
        self.prior: Prior | None = None
        if self.refiner.needs_prior or self.segmenter:
            self.prior = make_prior(prior or _trained_prior(checkpoint), self.device, precision)
        self._infer: Callable[[Tensor, Tensor, dict[str, Tensor], str | None], Completion] = self._both_stages
        if compile:
            self._compile()

    @torch.no_grad()
    def __call__(
        self,
        image: np.ndarray,
        sparse: np.ndarray,
        keep_measured: bool = False,
        name: str | None = None,
        intrinsics: np.ndarray | None = None,
    ) -> CompletedDepth:
        """Complete one frame.

        Args:
            image: uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too.
            sparse: (h, w) depth in any unit, at any resolution of the same view. Missing values
                are 0, negative, NaN or infinite.
            keep_measured: Copy the measured pixels into the result exactly.
            name: The frame's name, for a prior that is a folder of maps.
            intrinsics: The photo's (3, 3) camera matrix, for a refiner that asks for it.
        """
        photo = as_photo(np.asarray(image))
        measured = torch.from_numpy(as_depth(np.asarray(sparse)))
        size = photo.shape[0], photo.shape[1]
        check_same_view(size, size_of(measured), "The depth")
        if not measured.any():
            raise InputError("The sparse depth has no points: no value is positive and finite. Give at least one.")
        pixels = torch.from_numpy(shrink_photo(photo)).to(self.device).permute(2, 0, 1)[None]
        points = resize_sparse(measured, size_of(pixels)).to(self.device)[None, None]
        completion = self._infer(pixels, points, self._camera_input(intrinsics, size, size_of(pixels)), name)

        def enlarge(values: Tensor) -> Tensor:
            return resize(values, size)[0, 0].cpu()

        depth = enlarge(completion.depth)
        if not depth.isfinite().all():
            raise InputError(
                "The result is not finite. Check the prior's and the refiner's weights, and the depth's range."
            )
        if keep_measured:
            measured = resize_sparse(measured, size)
            depth = torch.where(measured > 0, measured, depth)
        uncertainty = None if completion.uncertainty is None else enlarge(completion.uncertainty).numpy()
        return CompletedDepth(depth.numpy(), uncertainty)

    def _both_stages(self, pixels: Tensor, points: Tensor, further: dict[str, Tensor], name: str | None) -> Completion:
        prior = self.prior(pixels, name) if self.prior else torch.zeros_like(points)
        if self.segmenter:
            segments = self.segmenter(depth_picture(prior[0, 0].cpu().numpy()))
            further = {**further, "segments": torch.from_numpy(segments).to(self.device)[None, None]}
        return as_completion(checked(self.refiner, self.refiner(pixels, prior, points, **further), points))

    def _compile(self) -> None:
        if self.prior and self.prior.traceable and not self.segmenter:
            self.prior.load()
            graph = torch.compile(self._both_stages, mode="reduce-overhead", dynamic=False)
            # Each new name would compile the graph again, and a traceable prior ignores it.
            self._infer = lambda pixels, points, further, name: graph(pixels, points, further, None)
        else:
            self.refiner.compile(mode="reduce-overhead", dynamic=False)

    def _camera_input(self, intrinsics: np.ndarray | None, size: Size, working_size: Size) -> dict[str, Tensor]:
        if intrinsics is None and self._further_inputs.get("intrinsics"):
            raise InputError(
                f"{type(self.refiner).__name__} needs the camera's intrinsics. Pass intrinsics=, or give --intrinsics."
            )
        if intrinsics is None or "intrinsics" not in self._further_inputs:
            return {}
        if np.shape(intrinsics) != (3, 3):
            raise InputError(f"The intrinsics are shaped {np.shape(intrinsics)}; expected a (3, 3) camera matrix.")
        matrix = resize_intrinsics(np.asarray(intrinsics), size, working_size)
        return {"intrinsics": torch.from_numpy(matrix).to(self.device)[None]}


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
            stacklevel=3,
        )
    return checkpoint.header.prior or DEFAULT_PRIOR
