"""Dense depth from a photo and sparse points, with no Trainer."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import cv2
import numpy as np
import torch
from torch import Tensor

from depthsuite.batches import Completion
from depthsuite.completion.agreement import agreement
from depthsuite.completion.edges import snap_edges
from depthsuite.completion.full_size import enlarge, enlarge_along_edges, enlarge_mask, restore_detail
from depthsuite.completion.glass.surface import GlassMeasurer, GlassSurface, as_mask
from depthsuite.completion.refiner import Refiner, as_completion, checked
from depthsuite.completion.segmenters import GraphSegmenter, Segmenter, depth_picture
from depthsuite.completion.working_size import resize_intrinsics, shrink_photo, shrink_points
from depthsuite.errors import InputError
from depthsuite.files.depth import as_depth
from depthsuite.files.images import as_photo
from depthsuite.layered.relative import RelativeLayers
from depthsuite.nn.resizing import Size, check_same_view, resize_sparse, size_of
from depthsuite.priors import DEFAULT_PRIOR, Prior, make_prior
from depthsuite.runtime.hardware import Precision, pick_device
from depthsuite.runtime.specs import Spec, build
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.sources import open_weights

Edges = Literal["mean", "sharp"]

DEFAULT_REFINER = "refiner"
GLASS_DETECTOR = "compact_layers"
DETECTOR_PIXELS = 160_000  # no fewer than it looks at
OVERRULED = 0.1  # a reading is overruled if the result differs from it by more than this share
MAX_CLOUD_UNCERTAINTY = 0.05  # as a share of the depth
SKY = 1.5  # nothing is known about a pixel that is this many times as far as the farthest point


@dataclass(frozen=True)
class CompletedDepth:
    """Float32 (H, W) maps at the photo's size, in the unit of the points.

    Attributes:
        depth: Finite and positive everywhere.
        uncertainty: The expected absolute error; None for a refiner that predicts none.
        agreement: How well the points fit this photo, from 0 to 1. Below 0.35 they plainly belong to another view.
            It is 1 where nothing speaks against them: few points, one plane, or a refiner that uses no prior.
        overruled: The share of the points that the result does not follow to within 10%.
        surfaces: Depth for a point cloud, if it was asked for: with sharp edges, and 0 on the sky and where
            it is uncertain.
    """

    depth: np.ndarray
    uncertainty: np.ndarray | None
    agreement: float = 1.0
    overruled: float = 0.0
    surfaces: np.ndarray | None = None


class Completer:
    """``Completer()(image, sparse).depth`` fills in a sparse depth map.

    Args:
        prior: A name, hub id, folder or import path, or a ``Prior``. By default the one that ``ckpt_path``
            was trained with, and without a checkpoint, ``compact``.
        ckpt_path: A refiner's checkpoint; by default the shipped one.
        device: By default CUDA, if there is one.
        precision: Of the prior; ``auto`` is bfloat16 where the hardware has it.
        compile: Run the prior and the refiner as one ``torch.compile`` graph, which a GPU replays
            as a CUDA graph. The first call at each size then takes minutes.
        refiner: A network to run a copy of: as it is, or with the weights of ``ckpt_path``.
        edges: Where a pixel could be on either of two surfaces, ``mean`` lies between them, which minimises
            RMSE, and ``sharp`` chooses one.
        glass: Find glass, and return its depth instead of what the sensor saw through it. A checkpoint
            of a refiner of glass replaces the shipped one.
    """

    def __init__(
        self,
        prior: str | Prior | None = None,
        ckpt_path: str | Path | None = None,
        device: str | None = None,
        precision: Precision = "auto",
        compile: bool = False,
        refiner: Refiner | None = None,
        edges: Edges = "mean",
        glass: bool | str | Path = False,
    ) -> None:
        if edges not in get_args(Edges):
            raise InputError(f"edges is {edges!r}; expected 'mean' or 'sharp'.")
        self.edges = edges
        self.device = pick_device(device)
        checkpoint = open_weights(ckpt_path) if ckpt_path else None
        self.refiner = _load_refiner(refiner, checkpoint).to(self.device)
        self._further_inputs = self.refiner.further_inputs()
        self.segmenter = _choose_segmenter(self.refiner, checkpoint)
        if self.segmenter:
            self.segmenter.to(self.device)
        self.prior: Prior | None = None
        if self.refiner.needs_prior or self.segmenter:
            self.prior = make_prior(prior or _trained_prior(checkpoint), self.device, precision)
        self._infer: Callable[[Tensor, Tensor, dict[str, Tensor], str | None], tuple[Completion, Tensor]]
        self._infer = self._both_stages
        if compile:
            self._compile()
        self.glass = glass
        self._precision = precision

    @torch.no_grad()
    def __call__(
        self,
        image: np.ndarray,
        sparse: np.ndarray,
        keep_measured: bool = False,
        name: str | None = None,
        intrinsics: np.ndarray | None = None,
        surfaces: bool = False,
        glass_mask: np.ndarray | None = None,
    ) -> CompletedDepth:
        """Complete one frame.

        Args:
            image: uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too.
            sparse: (h, w) depth in any unit, at any resolution of the same view. Missing values
                are 0, negative, NaN, infinite, masked, 65535, or 1e9 and more.
            keep_measured: Copy the measured pixels into the result exactly, except on glass.
            name: The frame's name, for a prior that is a folder of maps.
            intrinsics: The photo's (3, 3) camera matrix, for a refiner that asks for it.
            surfaces: Also return ``surfaces``.
            glass_mask: (h, w), true on glass, at any resolution of the same view. It replaces the detection,
                and needs no ``glass=True``.
        """
        photo = as_photo(np.asarray(image))
        measured = as_depth(sparse)
        size = photo.shape[0], photo.shape[1]
        check_same_view(size, (measured.shape[0], measured.shape[1]), "The depth")
        if not measured.any():
            raise InputError("The sparse depth has no points: no value is positive and finite. Give at least one.")
        small_photo = shrink_photo(photo)
        small_points = shrink_points(measured, size)
        glass = self._find_glass(small_photo, small_points, glass_mask)
        pixels = torch.from_numpy(small_photo).to(self.device).permute(2, 0, 1)[None]
        points = torch.from_numpy(small_points).to(self.device)[None, None]
        camera = self._camera_input(intrinsics, size, size_of(pixels))
        completion, prior = self._infer(pixels, points, camera | self._edge_input(self.edges), name)
        refined = _as_map(completion.depth)
        if not np.isfinite(refined).all():
            raise InputError(
                "The result is not finite. Check the prior's and the refiner's weights, and the depth's range."
            )
        uncertainty = None if completion.uncertainty is None else _as_map(completion.uncertainty)

        def at_full_size(small: np.ndarray, edges: Edges) -> np.ndarray:
            if edges == "sharp":
                small = snap_edges(small, small_photo)
            depth = enlarge_along_edges(small, small_photo, photo, sharp=edges == "sharp")
            if depth.shape != small.shape and measured.size > small.size:
                dense = enlarge(measured, size, cv2.INTER_NEAREST_EXACT) if _is_dense(measured) else None
                restore_detail(
                    depth, _placed(measured, size) if dense is None else dense, _differs(small, small_points)
                )
            if keep_measured:
                placed = _placed(measured, size)
                depth = np.where(placed > 0, placed, depth)
            if glass:
                glass.paste_depth(depth)
            return depth

        depth = at_full_size(refined.copy(), self.edges)
        cloud_depth = None
        if surfaces:
            if self.edges == "sharp":
                cloud_depth = depth.copy()
            elif ask_for_sharp := self._edge_input("sharp"):
                sharp = self._refine(pixels, prior, points, camera | ask_for_sharp)
                cloud_depth = at_full_size(_as_map(sharp.depth), "sharp")
            else:
                cloud_depth = at_full_size(refined.copy(), "sharp")
        if glass:
            glass.paste_depth(refined)
            if uncertainty is not None:
                glass.paste_uncertainty(uncertainty)
        if cloud_depth is not None:
            cloud_depth[enlarge_mask(_unsure(refined, uncertainty, small_points), size)] = 0
        return CompletedDepth(
            depth,
            None if uncertainty is None else enlarge(uncertainty, size),
            agreement=agreement(_as_map(prior), small_points),
            overruled=float(_differs(refined, small_points).sum() / np.count_nonzero(small_points)),
            surfaces=cloud_depth,
        )

    @cached_property
    def glass_detector(self) -> RelativeLayers:
        return RelativeLayers(GLASS_DETECTOR, str(self.device), self._precision)

    @cached_property
    def glass_measurer(self) -> GlassMeasurer:
        return GlassMeasurer(None if isinstance(self.glass, bool) else self.glass, self.device)

    def _find_glass(self, photo: np.ndarray, points: np.ndarray, mask: np.ndarray | None) -> GlassSurface | None:
        if mask is not None:
            return self.glass_measurer(photo, points, as_mask(mask, (photo.shape[0], photo.shape[1])))
        if not self.glass:
            return None
        layers = self.glass_detector(shrink_photo(photo, DETECTOR_PIXELS))
        return self.glass_measurer(photo, points, layers.count > 1)

    def _both_stages(
        self, pixels: Tensor, points: Tensor, further: dict[str, Tensor], name: str | None
    ) -> tuple[Completion, Tensor]:
        """The refiner's output, and the prior that it was given."""
        prior = self.prior(pixels, name) if self.prior else torch.zeros_like(points)
        return self._refine(pixels, prior, points, further), prior

    def _refine(self, pixels: Tensor, prior: Tensor, points: Tensor, further: dict[str, Tensor]) -> Completion:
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

    def _edge_input(self, edges: Edges) -> dict[str, Tensor]:
        if edges == "sharp" and "sharp" in self._further_inputs:
            return {"sharp": torch.ones(1, dtype=torch.bool, device=self.device)}
        return {}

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


def _as_map(values: Tensor) -> np.ndarray:
    """A float32 (H, W) copy, since a compiled graph reuses the memory of its outputs."""
    return values[0, 0].float().cpu().numpy().copy()


def _is_dense(measured: np.ndarray) -> bool:
    return 2 * int(np.count_nonzero(measured)) > measured.size


def _placed(measured: np.ndarray, size: Size) -> np.ndarray:
    return resize_sparse(torch.from_numpy(measured), size).numpy()


def _differs(depth: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where the depth overrules a point."""
    return (points > 0) & (abs(depth - points) > OVERRULED * points)


def _unsure(depth: np.ndarray, uncertainty: np.ndarray | None, points: np.ndarray) -> np.ndarray:
    """The pixels that a cloud leaves out."""
    unsure = depth > SKY * points.max()
    return unsure if uncertainty is None else unsure | (uncertainty > MAX_CLOUD_UNCERTAINTY * depth)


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
