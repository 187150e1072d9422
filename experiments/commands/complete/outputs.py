"""What ``depthsuite complete`` writes besides plain depth, and whether depth fits a 16-bit file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from depthsuite.captures.cameras import Camera
from depthsuite.captures.projection import unproject
from depthsuite.errors import InputError
from depthsuite.files.atomic import write_json
from depthsuite.files.depth import MAX_STEPS, write_depth

# Whole numbers would keep less than two digits of a depth below this, or one digit when the user chose the scale.
LEAST_WHOLE_DEPTH = 100
LEAST_SCALED_DEPTH = 10
MAX_SHARE_SATURATED = 0.01
NERFSTUDIO_SCALE = 1000  # the inverse of its default depth_unit_scale_factor
SPLATTING_STEPS = 2**16  # the reference code of 3D Gaussian Splatting divides its PNGs by this


def check_fits_sixteen_bits(points: np.ndarray, scale: float | None, whole_numbers: bool, origin: Path) -> None:
    """Raise unless the (N,) points themselves, times ``scale``, can be stored as whole numbers."""
    steps = points * (scale or 1)
    times = f", times {scale:g}," if scale else ""
    if np.mean(steps > MAX_STEPS) > MAX_SHARE_SATURATED:
        raise InputError(
            f"{origin} holds values up to {points.max():.6g}, which{times} are past the {MAX_STEPS} of a 16-bit "
            "file. Write .npy, .tiff, .pfm or .exr, or give a smaller --scale; values in millimetres need none."
        )
    if not whole_numbers and np.median(steps) < (LEAST_SCALED_DEPTH if scale else LEAST_WHOLE_DEPTH):
        raise InputError(
            f"{origin} holds values near {np.median(points):.3g}, which{times} a 16-bit file would round away. "
            "Write .npy, .tiff, .pfm or .exr, or give the steps per metre, such as --scale 1000."
        )


def coloured_points(
    depth: np.ndarray, photo: np.ndarray, camera: Camera, step: int = 1
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Parts of (N, 3) positions in the camera's frame, and their colours."""
    for positions, pixels in unproject(depth, camera, step):
        yield positions, photo[pixels]


def write_nerfstudio(path: Path, depth: np.ndarray, scale: float) -> None:
    """Depth past the 16-bit range is left missing: saturated, it would supervise a wall that isn't there."""
    write_depth(path, np.where(depth * scale < MAX_STEPS, depth, 0), scale)


def write_splatting(path: Path, depth: np.ndarray, nearest: float) -> None:
    """Inverse depth, as a share of that at ``nearest``."""
    write_depth(path, nearest / depth, SPLATTING_STEPS)


def write_splatting_parameters(path: Path, names: Iterable[str], nearest: float) -> None:
    """All photos share one scale, since the reference code ignores those whose scale is far from the median."""
    write_json(path, {name: {"scale": 1 / nearest, "offset": 0.0} for name in names})
