"""Choosing the device and the precision."""

import time
from collections.abc import Callable
from typing import Literal

import torch
from torch import nn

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
    """Whether the device has bfloat16 in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def pick_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """The type to run a network in. ``auto`` is bfloat16 where that is fast."""
    if precision == "auto":
        return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """A region of mixed precision if ``dtype`` is bfloat16, and of plain float32 otherwise."""
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def lower_weights(dtype: torch.dtype, *parts: nn.Module) -> None:
    """Store matrices and filters as ``dtype``, for inference. Autocast would convert them at every call."""
    for part in parts:
        for layer in part.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                layer.to(dtype)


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
