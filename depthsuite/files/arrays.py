"""NumPy's .npy and .npz files. Neither reader unpickles anything."""

import lzma
import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

from depthsuite.errors import InputError, reading

# NumPy parses a header as Python source, and uses the shape in it unchecked.
_HEADER_ERRORS = (tokenize.TokenError, SyntaxError, TypeError, OverflowError)
# zipfile raises RuntimeError for a member that is marked as encrypted, or as compressed by an unknown method.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)


def open_npy(path: Path, origin: object, expected: str) -> np.ndarray:
    """The array, mapped from the file, so that its shape can be checked before its values are read."""
    with reading(str(origin), expected, *_HEADER_ERRORS):
        return np.lib.format.open_memmap(path, mode="r")


def read_npz(path: Path, expected: str, name: str, max_pixels: int) -> np.ndarray:
    """The array called ``name``, or the only one."""
    # The member's real size is checked first, so a MemoryError comes from a header that overstates it.
    with reading(path, expected, *_ARCHIVE_ERRORS, *_HEADER_ERRORS, MemoryError), zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if len(members) == 1:
            (name,) = members
        if name not in members:
            raise InputError(f"{path} holds {list(members)}; expected one array, or one named '{name}'. Rename it.")
        if members[name].file_size > max_pixels * np.dtype(np.float64).itemsize:
            raise InputError(f"{path} is past the limit of {max_pixels // 10**6} megapixels. Shrink it first.")
        with archive.open(members[name]) as content:
            return np.lib.format.read_array(content, allow_pickle=False)
