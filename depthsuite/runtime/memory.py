"""Running out of memory, as an error that says what helps."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from depthsuite.errors import InputError

# PyTorch has no error class for the CPU's memory, only this text.
_CPU_ALLOCATOR_FAILED = "DefaultCPUAllocator"


@contextmanager
def explaining_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"The GPU ran out of memory. {advice}") from error
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and _CPU_ALLOCATOR_FAILED not in str(error):
            raise
        raise InputError(f"The machine ran out of memory. {advice}") from error
