"""Fill in sparse depth, for a pair of files, two folders, or photos and their COLMAP model.

The result has the photo's size and the sparse depth's unit.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import add_hardware, add_sensor_options, check_sensor_options, existing, positive


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=existing, help="a photo, or a folder of them")
    add("sparse", type=existing, help="a depth map, a u,v,depth list or 3D points; a folder of them; a COLMAP model")
    add("--out", type=Path, required=True, help="a file, whose suffix is the format, or a folder")
    add(
        "--prior",
        help="a model's name, hub id, folder or class, depth:PATH or disparity:PATH (default: compact)",
    )
    add("--ckpt_path", help="a refiner that you trained (default: the shipped one)")
    add(
        "--format",
        choices=("png", "pgm", "tiff", "npy", "npz", "pfm", "exr"),
        help="in a folder (default: the input's)",
    )
    add("--scale", type=positive, help="steps per metre in 16-bit files, to convert between them and metres")
    add("--edges", choices=("mean", "sharp"), default="mean", help="sharp puts each pixel on one surface")
    add("--keep_measured", action="store_true", help="keep the measured pixels exactly")
    add_hardware(parser)
    add_sensor_options(parser)

    add = parser.add_argument_group("glass").add_argument
    add("--glass", action="store_true", help="find glass, and give its depth instead of what lies behind it")
    add(
        "--glass_mask",
        type=existing,
        help="your own mask of the glass, or a folder with one for each photo",
    )
    add("--glass_ckpt", help="a refiner of glass that you trained (default: the shipped one)")

    add = parser.add_argument_group("further results").add_argument
    add("--preview", action="store_true", help="also write NAME_preview.png, with a colour bar")
    add("--uncertainty", action="store_true", help="also write the expected error as NAME_uncertainty.npy")
    add("--cloud", action="store_true", help="also write a coloured NAME.ply, in the camera's frame")
    add("--whole_cloud", action="store_true", help="put every pixel in a cloud, even the sky and uncertain ones")
    add("--merge", type=Path, metavar="FILE.ply", help="also write one cloud of all frames, in the world's frame")
    add("--poses", type=existing, help="for --merge: a folder of 4x4 matrices, TUM's groundtruth.txt or a .log")
    add("--voxel", type=positive, help="for --merge: the spacing of its points (default: the median depth / 200)")
    add("--supervision", choices=("3dgs", "nerfstudio"), help="with a COLMAP model, also write that trainer's PNGs")


def run(options: Namespace) -> int:
    error = options.parser.error
    if options.image.is_dir() != options.sparse.is_dir():
        error("give two files or two folders")
    check_sensor_options(options)
    if options.glass_ckpt and not (options.glass or options.glass_mask):
        error("--glass_ckpt needs --glass or --glass_mask")
    if (options.poses or options.voxel) and not options.merge:
        error("--poses and --voxel need --merge")
    if options.merge and (options.merge.suffix.lower() != ".ply" or not options.image.is_dir()):
        error("--merge takes a .ply file to write, and needs folders of frames")
    from experiments.commands.complete.work import FileCompleter

    return FileCompleter(options).run()
