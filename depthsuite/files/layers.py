"""True layers on disk: one .npy stack, or a depth map for each layer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from depthsuite.errors import InputError
from depthsuite.files.arrays import open_npy
from depthsuite.files.depth import as_depth, read_depth_and_kind
from depthsuite.files.images import check_size

MOST_STORED_LAYERS = 16  # an array with more most likely has its layers on the last axis
_STACK = "a .npy array of depths shaped (layers, height, width)"


def read_layer_stack(path: Path, scale: float | None) -> np.ndarray:
    """Float32 (L, H, W) metres from one file, as ``nearest_first`` orders them.

    Args:
        scale: Steps per metre, which a file of whole numbers needs.
    """
    stored = open_npy(path, path, _STACK)
    if stored.ndim != 3 or not stored.size or len(stored) > MOST_STORED_LAYERS or stored.dtype.kind not in "fiu":
        raise InputError(
            f"{path} holds {stored.dtype} shaped {stored.shape}; expected {_STACK}, with at most "
            f"{MOST_STORED_LAYERS} layers. Put the layers on the first axis."
        )
    check_size(stored.shape[1:], path)
    layers = np.stack([as_depth(layer, path) for layer in stored])
    if stored.dtype.kind != "f":
        layers /= _required(scale, path)
    return nearest_first(layers)


def read_layer_maps(paths: Sequence[Path], scale: float | None) -> np.ndarray:
    """The same from a depth map for each layer, in any order."""
    maps = []
    for path in paths:
        depth, whole_numbers = read_depth_and_kind(path)
        maps.append(depth / _required(scale, path) if whole_numbers else depth)
        if depth.shape != maps[0].shape:
            raise InputError(
                f"{path} is shaped {depth.shape} and {paths[0]} is shaped {maps[0].shape}; expected one size for "
                "all of a photo's layers. Export them at the same size."
            )
    return nearest_first(np.stack(maps))


def nearest_first(layers: np.ndarray) -> np.ndarray:
    """(L, H, W) depths with each pixel's sorted, and its missing ones, which are 0, last."""
    ordered = np.sort(np.where(layers > 0, layers, np.inf), axis=0)
    return np.nan_to_num(ordered, posinf=0)


def _required(scale: float | None, path: Path) -> np.float32:
    if scale is None:
        raise InputError(
            f"{path} holds whole numbers, and scores are in metres. Give its steps per metre, "
            "such as --data.scale 1000 for millimetres."
        )
    return np.float32(scale)
