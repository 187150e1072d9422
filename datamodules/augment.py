"""Training augmentation that keeps depth geometrically right.

albumentations transforms the photo and three anchor points. The affine map recovered from the
anchors then moves every other field in the way that suits it, and is folded into the intrinsics,
so depth values never change.
"""

import random

import albumentations as A
import cv2
import numpy as np
import torch

from datamodules.frames import Frame
from depthsuite.nn.resizing import scatter_points

_ANCHORS = np.array([[0, 0], [100, 0], [0, 100]], np.float32)
SMOOTH_RATIO = 1.06  # a 3x3 window whose depths span more than this holds an edge
JITTER_SHARE = 0.8


class Augment:
    """Zoom, rotation within +-``degrees``, a crop to (height, width), a flip and colour jitter."""

    def __init__(
        self, crop: tuple[int, int], zoom: tuple[float, float], degrees: float, jitter: float, flip: bool = True
    ) -> None:
        self.crop = crop[0], crop[1]
        self.transform = A.Compose(
            [
                A.Affine(
                    scale=zoom, keep_ratio=True, rotate=(-degrees, degrees), border_mode=cv2.BORDER_REPLICATE, p=1
                ),
                A.RandomCrop(*crop, pad_if_needed=True, border_mode=cv2.BORDER_REPLICATE),
                A.HorizontalFlip(p=0.5 if flip else 0),
                A.ColorJitter(jitter, jitter, jitter, 0, p=JITTER_SHARE if jitter else 0),
            ],
            keypoint_params=A.KeypointParams("xy", remove_invisible=False),
            strict=True,
        )

    def __call__(self, frame: Frame, seed: int) -> Frame:
        self.transform.set_random_state(np.random.default_rng(seed), random.Random(seed))
        result = self.transform(image=frame["image"], keypoints=_ANCHORS)
        matrix = cv2.getAffineTransform(_ANCHORS, np.asarray(result["keypoints"], np.float32))
        moved = {field: self._move(field, values, matrix) for field, values in frame.items() if field != "image"}
        return {"image": result["image"], **moved}

    def _move(self, field: str, values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        def warp(plane: np.ndarray, interpolation: int, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
            return cv2.warpAffine(plane, matrix, self.crop[::-1], flags=interpolation, borderMode=border)

        if field == "intrinsics":
            # A flipped photo shows a mirrored world, through a camera whose fx stays positive.
            mirror = np.diag([np.sign(matrix[0, 0]), 1, 1])
            return (np.vstack([matrix, (0, 0, 1)]) @ values @ mirror).astype(np.float32)
        if field == "prior":
            return warp(values, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
        if field == "measured":
            return self._move_points(values, matrix)
        nearest = warp(values.astype(np.float32), cv2.INTER_NEAREST)
        if field in ("depth", "behind"):
            # Interpolate along surfaces, but never across an edge or into a hole.
            window = np.ones((3, 3), np.uint8)
            smooth = cv2.dilate(values, window) < SMOOTH_RATIO * cv2.erode(values, window)
            inside = warp(smooth.astype(np.float32), cv2.INTER_NEAREST) > 0
            return np.where(inside, warp(values, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE), nearest)
        return nearest.astype(values.dtype)

    def _move_points(self, sparse: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """By coordinate. Only the part that the crop shows is searched, since a sensor's map may be dense."""
        height, width = self.crop
        crop_corners = np.array([(x, y, 1) for x in (-1, width) for y in (-1, height)]).T
        corners = cv2.invertAffineTransform(matrix) @ crop_corners
        left, top = corners.min(1).clip(0).astype(int)
        right, bottom = (corners.max(1) + 1).clip(0).astype(int)
        rows, columns = np.nonzero(sparse[top:bottom, left:right] > 0)
        rows, columns = rows + top, columns + left
        x, y = torch.from_numpy(np.rint(matrix @ [columns, rows, np.ones_like(rows)]))
        return scatter_points(y, x, torch.from_numpy(sparse[rows, columns]), self.crop).numpy()
