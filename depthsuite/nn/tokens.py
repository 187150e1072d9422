"""A frozen backbone's tokens, computed once for each image."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from depthsuite.runtime.cache import ArrayCache, Arrays
from depthsuite.runtime.digests import fingerprint


def cached_tokens(encode: Callable[[Tensor], list[Tensor]], model: str, images: Tensor) -> list[Tensor]:
    """``encode(images)`` through the disk cache. On a CPU the backbone is most of a training step.

    Args:
        encode: Maps (B, 3, H, W) images to a list of (B, C, h, w) token maps.
        model: Names the backbone's weights.
        images: (B, 3, H, W), without augmentation, or no image would come twice.
    """

    @torch.no_grad()
    def compute(image: Tensor) -> Arrays:
        maps = torch.cat(encode(image[None]))
        return {"tokens": maps.permute(0, 2, 3, 1).half().cpu().numpy()}  # (maps, h, w, C)

    cache = ArrayCache("tokens")
    per_image = []
    for image in images:
        key = fingerprint(model, image.cpu().numpy())
        per_image.append(cache.fetch(key, partial(compute, image))["tokens"])
    stacked = torch.from_numpy(np.stack(per_image, axis=1))  # (maps, B, h, w, C)
    return list(stacked.to(images.device).float().permute(0, 1, 4, 2, 3))
