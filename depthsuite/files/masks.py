"""Pictures and arrays that mark pixels."""

from pathlib import Path

import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.files.arrays import open_npy
from depthsuite.files.images import IMAGE_ERRORS, check_size, open_image

_ACCEPTED = "a mask: a picture that is black or transparent where nothing is marked, or an (H, W) .npy"
_HALF = 127


def read_mask(path: Path) -> np.ndarray:
    """Bool (H, W), as the file stores it."""
    if path.suffix.lower() == ".npy":
        values = open_npy(path, path, _ACCEPTED).squeeze()
        if values.ndim != 2 or values.dtype.kind not in "buif":
            raise InputError(f"{path} holds {values.dtype} {values.shape}; expected {_ACCEPTED}.")
        check_size(values.shape, path)
        return np.asarray(values > 0.5)
    with reading(path, _ACCEPTED, *IMAGE_ERRORS), open_image(path, path) as image:
        colours = np.asarray(image.convert("RGBA"))
        opaque = colours[..., 3] > _HALF
        if not opaque.all():
            return opaque
        # A JPEG is never quite black beside an edge.
        not_black = colours[..., :3].max(2) > (_HALF if image.format == "JPEG" else 0)
        if image.mode == "P" and not_black.all():  # labels, shown through a colour map
            return np.asarray(image) > 0
        return not_black
