"""One cloud from many frames, thinned to a point in each voxel."""

import threading

import numpy as np

from depthsuite.errors import InputError

_AXIS_BITS = 21  # three indices share one 64-bit key
_REACH = 2 ** (_AXIS_BITS - 1)
_LEAST_BACKLOG = 500_000


class VoxelCloud:
    """The mean position and colour in each voxel. Memory grows with the voxels, however many points are added.

    Several threads may add to it.

    Args:
        voxel: A voxel's side, in the points' unit.
    """

    def __init__(self, voxel: float) -> None:
        self.voxel = voxel
        self._origin: np.ndarray | None = None
        self._keys = [np.zeros(0, np.int64)]
        self._sums = [np.zeros((0, 7))]  # of x, y, z, red, green, blue and 1; the first entry is thinned
        self._lock = threading.Lock()

    def add(self, positions: np.ndarray, colours: np.ndarray) -> None:
        """Add (N, 3) positions with uint8 (N, 3) colours."""
        if not len(positions):
            return
        voxels = np.floor(positions / self.voxel)
        with self._lock:
            if self._origin is None:
                self._origin = voxels[0]
            voxels = voxels - self._origin
            if abs(voxels).max() >= _REACH:
                raise InputError(f"The scene is over {_REACH:,} voxels of {self.voxel:g} wide. Give a larger --voxel.")
            x, y, z = (voxels + _REACH).astype(np.int64).T
            self._keys.append(x << 2 * _AXIS_BITS | y << _AXIS_BITS | z)
            self._sums.append(np.column_stack([positions, colours, np.ones(len(positions))]))
            # Thinning only once the backlog is as large as the cloud keeps the time proportional to the points.
            if sum(map(len, self._keys[1:])) > max(len(self._keys[0]), _LEAST_BACKLOG):
                self._thin()

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) positions and uint8 (N, 3) colours."""
        with self._lock:
            self._thin()
            means = self._sums[0][:, :6] / self._sums[0][:, 6:]
        return means[:, :3], means[:, 3:].round().astype(np.uint8)

    def _thin(self) -> None:
        keys, voxel_of = np.unique(np.concatenate(self._keys), return_inverse=True)
        sums = np.column_stack([np.bincount(voxel_of, column, len(keys)) for column in np.concatenate(self._sums).T])
        self._keys, self._sums = [keys], [sums]
