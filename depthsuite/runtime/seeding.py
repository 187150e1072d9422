"""Random draws that repeat, whatever else has been drawn."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from depthsuite.runtime.digests import fingerprint


def derive_seed(*parts: object) -> int:
    """A 32-bit seed that depends on ``parts`` alone, on every machine."""
    return int(fingerprint(*parts)[:8], 16)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Draw from ``seed`` inside the block, and leave the caller's stream as it was."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield
