"""The camera: x right, y down and z forward. Pixel centres have whole coordinates."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from depthsuite.nn.resizing import Size

_POINTS_AT_ONCE = 100_000  # OpenCV also returns a Jacobian, of 30 numbers a point
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
_ROUND_TRIP_PIXELS = 0.5
_FIELD_ANGLES = np.radians(np.arange(0, 89.9, 0.1))


@dataclass(frozen=True, eq=False)
class Camera:
    """Where a 3D point lands in a photo.

    Attributes:
        intrinsics: (3, 3) in pixels.
        size: The (height, width) of its photos, if that is known.
        distortion: In OpenCV's order: k1, k2, p1, p2, k3 and so on, or a fisheye's k1 to k4.
        fisheye: Whether the lens follows the equidistant model of Kannala and Brandt.
        pose: (4, 4) from the frame of the points to the camera's own.
    """

    intrinsics: np.ndarray
    size: Size | None = None
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))

    @property
    def is_pinhole(self) -> bool:
        return not self.fisheye and not any(self.distortion)

    def fits(self, size: Size) -> bool:
        """Whether a photo of ``size`` could be this camera's."""
        cx, cy = self.intrinsics[:2, 2]
        return self.size in (None, size) and 0 <= cx <= size[1] and 0 <= cy <= size[0]

    def sees_as(self, other: "Camera") -> bool:
        """Whether both put every point on the same pixel."""
        same_lens = (self.fisheye, self.distortion) == (other.fisheye, other.distortion)
        return (
            (same_lens or (self.is_pinhole and other.is_pinhole))
            and np.allclose(self.intrinsics, other.intrinsics)
            and np.allclose(self.pose, other.pose)
        )

    def project(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) u, v and depth of those (N, 3) points that are in front of the lens. They may be off the photo."""
        with np.errstate(invalid="ignore", over="ignore"):
            local = transform(self.pose, points)
            local = local[np.isfinite(local).all(1) & (local[:, 2] > 0)]
            rays, depth = local[:, :2] / local[:, 2:], local[:, 2]
            if not self.is_pinhole:
                seen = np.hypot(*rays.T) <= self._field_radius()
                rays, depth = rays[seen], depth[seen]
            return np.column_stack([self._pixels(rays), depth])

    def unproject(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """(N, 3) points in the camera's own frame, from (N, 2) u, v and (N,) depth. NaN where a pixel has no ray."""
        pixels = pixels.astype(float)
        rays = (pixels - self.intrinsics[:2, 2]) @ np.linalg.inv(self.intrinsics[:2, :2]).T
        if not self.is_pinhole and len(pixels):
            lens = pixels[:, None], self.intrinsics, np.array(self.distortion)
            if self.fisheye:
                rays = cv2.fisheye.undistortPoints(*lens)[:, 0]
            else:
                ideal = cv2.undistortImagePoints(*lens, None, _UNTIL_CONVERGED).reshape(-1, 2)
                rays = (ideal - self.intrinsics[:2, 2]) / self.intrinsics.diagonal()[:2]
            rays[abs(self._pixels(rays) - pixels).max(1) > _ROUND_TRIP_PIXELS] = np.nan
        return np.column_stack([rays * depth[:, None], depth])

    def _pixels(self, rays: np.ndarray) -> np.ndarray:
        """(N, 2) u and v of rays given as x / z and y / z."""
        if self.is_pinhole or not len(rays):
            return rays @ self.intrinsics[:2, :2].T + self.intrinsics[:2, 2]
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.column_stack([rays, np.ones(len(rays))])[:, None]
        lens = np.zeros(3), np.zeros(3), self.intrinsics, np.array(self.distortion)
        starts = range(0, len(points), _POINTS_AT_ONCE)
        return np.concatenate([project(points[at : at + _POINTS_AT_ONCE], *lens)[0] for at in starts]).reshape(-1, 2)

    def _field_radius(self) -> float:
        """Beyond this tangent, the distortion's polynomial turns back, and would fold points into the photo."""
        radii = np.tan(_FIELD_ANGLES)
        u = self._pixels(np.column_stack([radii, np.zeros_like(radii)]))[:, 0]
        turning = np.flatnonzero(np.diff(u) <= 0)
        return float(radii[turning[0] if len(turning) else -1])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 3) points moved by a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]
