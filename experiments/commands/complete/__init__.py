"""Fill in sparse depth, for one pair of files or two folders paired by name.

The result has the photo's size and the sparse depth's unit.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import add_hardware, existing, positive


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=existing, help="a photo, or a folder of them")
    add("sparse", type=existing, help="a depth map, a u,v,depth list or 3D points, or a folder of them")
    add("--out", type=Path, required=True, help="a file, whose suffix is the format, or a folder")
    add(
        "--prior",
        help="compact, a hub id, folder or class, depth:PATH or disparity:PATH (default: Depth Anything V2 Small)",
    )
    add("--ckpt_path", help="a refiner that you trained (default: the shipped one)")
    add(
        "--format",
        choices=("png", "pgm", "tiff", "npy", "npz", "pfm", "exr"),
        help="in a folder (default: the input's)",
    )
    add("--scale", type=positive, help="steps per metre in 16-bit files, to convert between them and metres")
    add("--intrinsics", type=existing, help="a calibration file, for 3D points and --cloud")
    add("--extrinsics", type=existing, help="a lidar-to-camera transform")
    add("--camera", type=int, default=2, help="which camera of a KITTI calibration (default: 2)")
    add("--preview", action="store_true", help="also write NAME_preview.png, with a colour bar")
    add("--cloud", action="store_true", help="also write a coloured NAME.ply")
    add("--uncertainty", action="store_true", help="also write the expected error as NAME_uncertainty.npy")
    add("--keep_measured", action="store_true", help="keep the measured pixels exactly")
    add_hardware(parser)


def run(options: Namespace) -> int:
    if options.image.is_dir() != options.sparse.is_dir():
        options.parser.error("give two files or two folders")
    if (options.cloud or options.extrinsics) and not options.intrinsics:
        options.parser.error("--cloud and --extrinsics need --intrinsics")
    from experiments.commands.complete.work import FileCompleter

    return FileCompleter(options).run()
