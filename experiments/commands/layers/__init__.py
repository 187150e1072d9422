"""Estimate the depth layers behind glass, for a photo or a folder.

For each photo it writes NAME_layers.npy and NAME_uncertainty.npy, shaped (4, H, W), NAME_count.png
and NAME_preview.png. Depth is relative, or with --sparse in the sensor's unit.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import add_hardware, add_sensor_options, check_sensor_options, existing, positive


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=existing, help="a photo, or a folder of them")
    add("--out", type=Path, required=True, help="the folder to write to")
    add("--ckpt_path", help="a checkpoint, or compact_layers (default: the authors' 4.3 GB release)")
    add("--sparse", type=existing, help="a sensor's depth, in any form that 'complete' takes, or a folder of them")
    add("--scale", type=positive, help="steps per metre in 16-bit files, to get metres")
    add_hardware(parser)
    add_sensor_options(parser)
    # The options of 'complete' that its readers of frames look at.
    parser.set_defaults(cloud=False, merge=None, poses=None, supervision=None, glass_mask=None)


def run(options: Namespace) -> int:
    check_sensor_options(options)
    if options.sparse and options.sparse.is_dir() != options.image.is_dir():
        options.parser.error("give two files or two folders")
    for name in ("scale", "intrinsics", "orientation"):
        if getattr(options, name) and not options.sparse:
            options.parser.error(f"--{name} needs --sparse")
    from experiments.commands.layers.work import FileLayers

    return FileLayers(options).run()
