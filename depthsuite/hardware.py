"""Choosing the device and the precision."""

import time
from collections.abc import Callable
from typing import Literal

import torch

from depthsuite.errors import InputError

Precision = Literal["auto", "float32", "bfloat16"]


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or CUDA if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device '{name}' is not available here. Try 'cpu'.") from error


def has_fast_bfloat16(device: torch.device) -> bool:
    """Elsewhere bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, precision: Precision = "auto") -> torch.autocast:
    lowered = has_fast_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=lowered)


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """How long ``work`` takes, including what it queued on a GPU."""
    wait = torch.cuda.synchronize if device.type == "cuda" else torch.cpu.synchronize
    wait(device)
    start = time.perf_counter()
    work()
    wait(device)
    return time.perf_counter() - start


def full_precision(tensor: torch.Tensor) -> torch.autocast:
    """A region in which depth values stay float32: bfloat16's steps are 0.4%."""
    return torch.autocast(tensor.device.type, enabled=False)
