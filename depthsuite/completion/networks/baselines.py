"""Methods with nothing to train, run through the same ``test`` path as the refiners."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Completion
from depthsuite.completion.fitting.alignment import align_globally, align_segments
from depthsuite.completion.fitting.local_fit import LocalProblem
from depthsuite.completion.refiner import Refiner


class Baseline(Refiner):
    """A method with nothing to train."""

    is_baseline = True

    def __init__(self) -> None:
        super().__init__()


class Nearest(Baseline):
    """Each pixel takes the depth of the closest point."""

    needs_prior = False

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        return _fill_each(_nearest, sparse)


class Linear(Baseline):
    """Linear interpolation over the points' triangulation, and the closest point outside it."""

    needs_prior = False

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        return _fill_each(_linear, sparse)


class GlobalAffine(Baseline):
    """The prior under one affine fit in disparity."""

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        return Completion(align_globally(prior, sparse))


class SegmentAffine(Baseline):
    """The prior under one affine fit for each of its segments."""

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor, segments: Tensor) -> Completion:  # type: ignore[override]
        return Completion(align_segments(prior, sparse, segments))


class LocalFit(Baseline):
    """The prior under a weighted fit around each pixel: the default refiner before training."""

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor) -> Completion:
        problem = LocalProblem(image, prior, sparse)
        estimate, _ = problem.baseline()
        log_depth = F.interpolate(estimate, scale_factor=2, mode="bilinear")
        return Completion(problem.to_depth(log_depth))


BASELINES: dict[str, type[Baseline]] = {
    "nearest": Nearest,
    "linear": Linear,
    "global_affine": GlobalAffine,
    "segment_affine": SegmentAffine,
    "local_fit": LocalFit,
}


def _fill_each(fill: Callable[[np.ndarray], np.ndarray], sparse: Tensor) -> Completion:
    """Run ``fill``, which completes one (H, W) array, on each map of a (B, 1, H, W) batch."""
    filled = np.stack([fill(points) for points in sparse[:, 0].cpu().numpy()])
    return Completion(torch.from_numpy(filled)[:, None].to(sparse))


def _nearest(sparse: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(sparse <= 0, return_distances=False, return_indices=True)
    return sparse[rows, columns]


def _linear(sparse: np.ndarray) -> np.ndarray:
    from scipy.interpolate import LinearNDInterpolator

    points = np.argwhere(sparse > 0)
    nearest = _nearest(sparse)
    spans_a_triangle = len(points) >= 3 and np.linalg.matrix_rank(points - points[0]) == 2
    if not spans_a_triangle:
        return nearest
    interpolated = LinearNDInterpolator(points, sparse[sparse > 0])(*np.indices(sparse.shape))
    return np.where(np.isnan(interpolated), nearest, interpolated)
