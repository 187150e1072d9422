"""Dense depth from a photo and sparse points, with no Trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from depthsuite.completion.agreement import agreement
from depthsuite.completion.frame import SparseFrame, overruled
from depthsuite.completion.full_size import enlarge, enlarge_mask
from depthsuite.completion.glass.surface import GlassMeasurer, GlassSurface, as_mask
from depthsuite.completion.refiner import Refiner
from depthsuite.completion.stages import Stages
from depthsuite.completion.working_size import WORKING_PIXELS, shrink_photo
from depthsuite.errors import InputError
from depthsuite.files.depth import is_reading
from depthsuite.layered.relative import RelativeLayers
from depthsuite.nn.resizing import size_of
from depthsuite.priors import Prior
from depthsuite.runtime.hardware import Precision, pick_device
from depthsuite.stacks import Array, Stack, as_array, is_stack
from depthsuite.weights.sources import open_weights

Edges = Literal["mean", "sharp"]

GLASS_DETECTOR = "compact_layers"
DETECTOR_PIXELS = 160_000  # no fewer than it looks at
MAX_CLOUD_UNCERTAINTY = 0.05  # as a share of the depth
MAX_GLASS_UNCERTAINTY = 0.25  # glass that is roughly placed is of more use than a gap
SKY = 1.5  # nothing is known about a pixel that is this many times as far as the farthest point


@dataclass(frozen=True)
class CompletedDepth:
    """Float32 (H, W) maps at the photo's size, in the unit of the points.

    For a batch, every field has a leading axis for it. For tensors, every field is a tensor on their device.

    Attributes:
        depth: Finite and positive everywhere.
        uncertainty: The expected absolute error; None for a refiner that predicts none.
        agreement: How well the points fit this photo, from 0 to 1. Below 0.35 they plainly belong to another view.
            It is 1 where nothing speaks against them: few points, one plane, or a refiner that uses no prior.
        overruled: The share of the points that the result does not follow to within 10%.
        surfaces: Depth for a point cloud, if it was asked for: with sharp edges, and 0 on the sky and where
            it is uncertain.
        glass: Bool, the pixels that were taken for glass, if it was looked for.
    """

    depth: np.ndarray
    uncertainty: np.ndarray | None
    agreement: float = 1.0
    overruled: float = 0.0
    surfaces: np.ndarray | None = None
    glass: np.ndarray | None = None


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
        if not isinstance(glass, bool | str | Path):
            raise InputError(
                f"glass is a {type(glass).__name__}; expected a bool. Give a mask as the call's glass_mask."
            )
        self.edges = edges
        self.glass = glass
        self.device = pick_device(device)
        self.precision = precision
        self.stages = Stages(prior, refiner, open_weights(ckpt_path) if ckpt_path else None, self.device, precision)
        if compile:
            self.stages.compile()

    @property
    def refiner(self) -> Refiner:
        return self.stages.refiner

    @property
    def prior(self) -> Prior | None:
        return self.stages.prior

    @cached_property
    def glass_detector(self) -> RelativeLayers:
        return RelativeLayers(GLASS_DETECTOR, str(self.device), self.precision)

    @cached_property
    def glass_measurer(self) -> GlassMeasurer:
        return GlassMeasurer(None if isinstance(self.glass, bool) else self.glass, self.device)

    @torch.no_grad()
    def __call__(
        self,
        image: Any,
        sparse: Any,
        keep_measured: bool = False,
        name: Any = None,
        intrinsics: Any = None,
        surfaces: bool = False,
        glass_mask: Any = None,
    ) -> CompletedDepth:
        """Complete one frame or a batch, given as NumPy arrays or as tensors.

        Args:
            image: uint8 (H, W, 3); grey, RGBA, 16-bit and float photos work too. A tensor or a batch may have
                its channels first. In a batch, each of the other arrays has a leading axis too.
            sparse: (h, w) depth in any unit, at any resolution of the same view. Missing values
                are 0, negative, NaN, infinite, masked, 65535, or 1e9 and more.
            keep_measured: Copy the measured pixels into the result exactly, except on glass.
            name: The frame's name, for a prior that is a folder of maps.
            intrinsics: The photo's (3, 3) camera matrix, for a refiner that asks for it.
            surfaces: Also return ``surfaces``.
            glass_mask: (h, w), true on glass, at any resolution of the same view. It replaces the detection,
                and needs no ``glass=True``.
        """
        if not is_stack(image):
            return self._complete(SparseFrame(image, sparse), keep_measured, name, intrinsics, surfaces, glass_mask)
        stack = Stack(image)
        points = stack.depth_maps(sparse)
        needs_arrays = surfaces or self.edges == "sharp" or self.glass or glass_mask is not None
        fits_networks = stack.is_plain(WORKING_PIXELS) and size_of(points) == stack.size and self.stages.takes_batches
        if fits_networks and not needs_arrays and intrinsics is None:
            parts = [self._on_device(stack.photos[at], points[at], keep_measured) for at in stack.parts(self.device)]
            return _joined(stack, parts)
        names = stack.each(name, "names", own_axes=0)
        cameras = stack.each(intrinsics, "camera matrices", own_axes=2)
        if glass_mask is not None and np.ndim(glass_mask) > 2:
            glass_mask = stack.maps(glass_mask, "glass mask")
        masks = stack.each(glass_mask, "masks", own_axes=2)
        parts = []
        for index, photo in enumerate(stack.photos):
            frame = SparseFrame(as_array(photo), as_array(points[index]))
            result = self._complete(frame, keep_measured, names[index], cameras[index], surfaces, masks[index])
            parts.append({key: np.asarray(value)[None] for key, value in vars(result).items() if value is not None})
        return _joined(stack, parts)

    def _complete(
        self,
        frame: SparseFrame,
        keep_measured: bool,
        name: str | None,
        intrinsics: np.ndarray | None,
        surfaces: bool,
        glass_mask: np.ndarray | None,
    ) -> CompletedDepth:
        glass = self._find_glass(frame, glass_mask)
        pixels = torch.from_numpy(frame.small_photo).to(self.device).permute(2, 0, 1)[None]
        points = torch.from_numpy(frame.small_points).to(self.device)[None, None]
        camera = self.stages.camera_input(intrinsics, frame.size, size_of(pixels))
        is_sharp, ask_for_sharp = self.edges == "sharp", self.stages.sharp_input()
        completion, prior = self.stages.run(pixels, points, camera | ask_for_sharp if is_sharp else camera, name)
        refined = _as_map(completion.depth)
        _check_finite(refined)
        uncertainty = None if completion.uncertainty is None else _as_map(completion.uncertainty)

        depth = frame.at_full_size(refined, is_sharp, keep_measured)
        cloud_depth = None
        if surfaces and is_sharp:
            cloud_depth = depth.copy()
        elif surfaces:
            sharp = self.stages.refine(pixels, prior, points, camera | ask_for_sharp) if ask_for_sharp else completion
            cloud_depth = frame.at_full_size(_as_map(sharp.depth), True, keep_measured)
        if glass:
            for values in (refined, depth, cloud_depth):
                if values is not None:
                    glass.paste_depth(values)
            if uncertainty is not None:
                glass.paste_uncertainty(uncertainty)
        if cloud_depth is not None:
            cloud_depth[enlarge_mask(_unsure(refined, uncertainty, frame.small_points, glass), frame.size)] = 0
        on_glass = None
        if self.glass or glass_mask is not None:
            on_glass = glass.mask_at(frame.size) if glass else np.zeros(frame.size, bool)
        return CompletedDepth(
            depth,
            None if uncertainty is None else enlarge(uncertainty, frame.size),
            agreement=agreement(_as_map(prior), frame.small_points),
            overruled=_overruled_share(refined, frame.small_points),
            surfaces=cloud_depth,
            glass=on_glass,
        )

    def _on_device(self, photos: Tensor, sparse: Tensor, keep_measured: bool) -> dict[str, Array]:
        """The fields of the result, for (B, H, W, 3) photos and (B, H, W) points that need no resizing."""
        points = sparse.to(self.device, torch.float32)
        points = torch.where(is_reading(points, sparse.is_floating_point()), points, 0)
        completion, prior = self.stages.run(photos.to(self.device).permute(0, 3, 1, 2), points[:, None], {}, None)
        depth = completion.depth[:, 0].float()
        # Only the checks and the two scores read copies on the CPU.
        depths, priors, given = (as_array(maps) for maps in (depth, prior[:, 0], points))
        _check_finite(depths)
        result: dict[str, Array] = {
            "depth": torch.where(points > 0, points, depth) if keep_measured else depth.clone(),
            "agreement": np.array(list(map(agreement, priors, given))),
            "overruled": np.array(list(map(_overruled_share, depths, given))),
        }
        if completion.uncertainty is not None:
            result["uncertainty"] = completion.uncertainty[:, 0].float().clone()
        return result

    def _find_glass(self, frame: SparseFrame, mask: np.ndarray | None) -> GlassSurface | None:
        if mask is not None:
            mask = as_mask(mask, frame.size)
        elif self.glass:
            mask = self.glass_detector(shrink_photo(frame.small_photo, DETECTOR_PIXELS)).count > 1
        return None if mask is None else self.glass_measurer(frame.small_photo, frame.small_points, mask)


def _joined(stack: Stack, parts: Sequence[dict[str, Array]]) -> CompletedDepth:
    joined = {key: stack.join([part[key] for part in parts]) for key in parts[0]}
    joined.setdefault("uncertainty", None)
    return CompletedDepth(**joined)


def _as_map(values: Tensor) -> np.ndarray:
    """A float32 (H, W) copy, since a compiled graph reuses the memory of its outputs."""
    return values[0, 0].float().cpu().numpy().copy()


def _check_finite(depth: np.ndarray) -> None:
    if not np.isfinite(depth).all():
        raise InputError(
            "The result is not finite. Check the prior's and the refiner's weights, and the depth's range."
        )


def _overruled_share(depth: np.ndarray, points: np.ndarray) -> float:
    return float(overruled(depth, points).sum() / np.count_nonzero(points))


def _unsure(
    depth: np.ndarray, uncertainty: np.ndarray | None, points: np.ndarray, glass: GlassSurface | None
) -> np.ndarray:
    """The pixels that a cloud leaves out."""
    unsure = depth > SKY * points.max()
    if uncertainty is None:
        return unsure
    on_glass = glass.mask_at((depth.shape[0], depth.shape[1])) if glass else False
    return unsure | (uncertainty > np.where(on_glass, MAX_GLASS_UNCERTAINTY, MAX_CLOUD_UNCERTAINTY) * depth)
