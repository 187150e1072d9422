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
        model: Names the backbone's weights.
        images: (B, 3, H, W), without augmentation, or no image would come twice.
    """

    @torch.no_grad()
    def compute(image: Tensor) -> Arrays:
        return {"tokens": torch.cat(encode(image[None])).permute(0, 2, 3, 1).half().cpu().numpy()}

    cache = ArrayCache("tokens")
    entries = [cache.fetch(fingerprint(model, image.cpu().numpy()), partial(compute, image)) for image in images]
    stacked = torch.from_numpy(np.stack([entry["tokens"] for entry in entries], axis=1))
    return list(stacked.to(images.device).float().permute(0, 1, 4, 2, 3))
