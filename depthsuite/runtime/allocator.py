"""Keeps freed memory for the next step, in a process that is ours."""

import ctypes
import platform

# The names and numbers of glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
KEPT_BYTES = 512 * 2**20
LARGEST_REUSED_BLOCK = 32 * 2**20  # the most that glibc accepts


def keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system, and the next one pays for fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BLOCK)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
