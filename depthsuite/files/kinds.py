"""What a file seems to be, for messages about files that can't be read."""

import re
from pathlib import Path

_HEAD_BYTES = 64
# A kind's name, the pattern that it starts with, and the suffixes under which we read it.
_KINDS = (
    ("a PNG image", rb"\x89PNG", ".png"),
    ("a JPEG image", rb"\xff\xd8\xff", ".jpg .jpeg"),
    ("a TIFF image", rb"II[*+]\x00|MM\x00[*+]", ".tif .tiff"),
    ("an OpenEXR image", rb"v/1\x01", ".exr"),
    ("a HEIC or AVIF photo, or a video", rb"....ftyp", ""),
    ("a JPEG XL image", rb"\xff\x0a|....JXL ", ""),
    ("a NumPy array", rb"\x93NUMPY", ".npy"),
    ("a zip archive, such as .npz or a PyTorch file", rb"PK\x03\x04", ".npz .zip .ckpt .pt .pth"),
    ("a gzip archive", rb"\x1f\x8b\x08", ""),
    ("a Python pickle, which is never loaded", rb"\x80[\x02-\x05]", ".ckpt .pt .pth .safetensors"),
    ("an HDF5 file", rb"\x89HDF", ".h5 .mat"),
    ("a MATLAB file", rb"MATLAB", ".mat"),
    ("a PLY file", rb"ply\s", ".ply"),
    ("a PCD point cloud", rb"# \.PCD|VERSION 0?\.\d", ".pcd"),
    ("a LAS or LAZ point cloud", rb"LASF", ""),
    ("an E57 point cloud", rb"ASTM-E57", ""),
    ("a ROS recording", rb"#ROSBAG|\x89MCAP", ""),
    ("an SQLite database", rb"SQLite format", ""),
    ("an old Excel or Office file", rb"\xd0\xcf\x11\xe0", ""),
    ("a PDF document", rb"%PDF", ""),
    ("a Git LFS pointer to a file that was not downloaded", rb"version https://git-lfs", ""),
    ("a web page", rb"(?i:<!doctype html|<html)", ""),
    ("UTF-16 text", rb"\xff\xfe.\x00|\xfe\xff\x00", ""),
)


def foreign_kind(path: Path) -> str | None:
    """The kind that the file's first bytes show, unless its suffix says the same or they show none."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return None
    for name, start, suffixes in _KINDS:
        if re.match(start, head, re.DOTALL):
            return None if path.suffix.lower() in suffixes.split() else name
    return None
