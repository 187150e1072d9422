"""Reading one frame, and judging whether its points belong to its photo."""

from dataclasses import dataclass

import numpy as np

from depthsuite.captures.sparse import SparseDepth, ambiguous_orientation
from depthsuite.completion.agreement import LEAST_AGREEMENT, agreement, step_correlation
from depthsuite.completion.working_size import shrink_photo, shrink_points
from depthsuite.errors import InputError
from depthsuite.files.images import read_oriented_photo
from depthsuite.files.orientation import UPRIGHT, Orientation
from depthsuite.nn.resizing import Size
from depthsuite.priors import Prior
from depthsuite.priors.maps import DisparityMaps
from depthsuite.runtime.threads import on_network_thread
from experiments.commands.complete.sources import Source

LEAST_LEAD = 0.1  # in correlation, of one orientation over the other


@dataclass(frozen=True)
class PhotoWithPoints:
    """``photo`` is upright, and ``orientation`` is how it was turned. ``sparse`` lies as it does in its file."""

    name: str
    photo: np.ndarray
    orientation: Orientation
    sparse: SparseDepth

    @property
    def size(self) -> Size:
        return self.photo.shape[0], self.photo.shape[1]

    def upright_points(self) -> np.ndarray:
        return self.sparse.orientation.upright(self.sparse.depth)

    def agreement(self, prior: Prior) -> float:
        """As ``Completer`` would find it, without running the refiner."""
        return agreement(_disparity(prior, self.photo, self.name), shrink_points(self.upright_points(), self.size))


def read_frame(source: Source, name: str, prior: Prior | None) -> PhotoWithPoints:
    photo_path, points_path, *_ = source.files(name)
    photo, orientation = read_oriented_photo(photo_path)
    readings = source.readings(name, (photo.shape[0], photo.shape[1]), orientation)
    frames = [PhotoWithPoints(name, photo, orientation, sparse) for sparse in readings if sparse.depth.any()]
    if not frames:
        raise InputError(
            f"{points_path} has no points in {photo_path}: of {readings[0].points_read} read, none is usable. "
            "Give at least one depth that is positive and finite."
        )
    if len(frames) == 1:
        return frames[0]
    first, second = _fits(frames, prior) if prior else (0.0, 0.0)
    if abs(first - second) < LEAST_LEAD:
        raise ambiguous_orientation(photo_path, points_path, "--orientation")
    return frames[0] if first > second else frames[1]


def disagreement(subject: str, score: float) -> InputError:
    return InputError(
        f"{subject}: their agreement is {score:.2f}, and right pairs reach {LEAST_AGREEMENT}. Likely causes: the "
        "depth is of another frame; it is upside down or mirrored, or u and v are swapped; it comes from a second "
        "camera (give --depth_intrinsics); the calibration is wrong; or it holds disparity instead of depth. "
        "If the pair is right, as a mirror or a picture of a scene can be, add --force."
    )


def _fits(frames: list[PhotoWithPoints], prior: Prior) -> list[float]:
    """How well each reading of one file fits the photo."""
    frame = frames[0]
    # A prior expects the floor at the bottom, and a camera that points down may set any tag. So ask it both ways up.
    turns = [UPRIGHT] if isinstance(prior, DisparityMaps) else [UPRIGHT, frame.orientation]
    disparities = [turn.upright(_disparity(prior, turn.stored(frame.photo), frame.name)) for turn in turns]
    points = [shrink_points(reading.upright_points(), frame.size) for reading in frames]
    return [float(np.mean([step_correlation(disparity, own) for disparity in disparities])) for own in points]


def _disparity(prior: Prior, photo: np.ndarray, name: str) -> np.ndarray:
    small = shrink_photo(np.ascontiguousarray(photo))
    return on_network_thread(lambda: prior.of_photo(small, name))
