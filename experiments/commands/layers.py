"""Estimate the depth layers behind glass, for a photo or a folder.

For each photo it writes NAME_layers.npy and NAME_uncertainty.npy, shaped (4, H, W), NAME_count.png
and NAME_preview.png.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from depthsuite.errors import InputError
from experiments.commands.options import add_hardware, existing

OUTPUTS = "layers.npy", "uncertainty.npy", "count.png", "preview.png"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=existing, help="a photo, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--ckpt_path", help="a checkpoint, or compact_layers (default: the authors' 4.3 GB release)")
    add_hardware(parser)


def run(options: Namespace) -> int:
    from depthsuite.captures.pairing import find_photos, only_file
    from depthsuite.completion.working_size import shrink_photo
    from depthsuite.drawing.pictures import layers_sheet
    from depthsuite.files.atomic import refuse_overwrite
    from depthsuite.files.depth import write_depth
    from depthsuite.files.images import read_photo, write_picture
    from depthsuite.layered.estimator import DECODED_PIXELS, LayerEstimator, enlarge_layers
    from depthsuite.runtime.digests import file_stamps
    from depthsuite.runtime.threads import on_network_thread
    from depthsuite.weights.sources import AUTHORS_RELEASE, locate_weights
    from experiments.commands.jobs import Job, run_jobs

    image, out = options.image, options.out
    if out.resolve() == image.resolve():
        raise InputError(f"{out} is the input. Choose another --out.")
    photos = find_photos(image, [out]) if image.is_dir() else {image.stem: [image]}
    targets = {name: {role: out / f"{name}_{role}" for role in OUTPUTS} for name in photos}
    outputs = [path for paths in targets.values() for path in paths.values()]
    refuse_overwrite(outputs, [path for paths in photos.values() for path in paths])
    estimator = LayerEstimator(options.ckpt_path, options.device, options.precision)

    def work(job: Job) -> None:
        photo = read_photo(job.inputs[0])
        size = photo.shape[0], photo.shape[1]
        # The maps of a large photo are enlarged one at a time, which halves the memory.
        photo = shrink_photo(photo, DECODED_PIXELS)
        layers = on_network_thread(lambda: estimator(photo))
        write_depth(job.outputs["layers.npy"], enlarge_layers(layers.depth, size))
        write_depth(job.outputs["uncertainty.npy"], enlarge_layers(layers.uncertainty, size))
        write_picture(job.outputs["count.png"], enlarge_layers(layers.count[None], size)[0])
        write_picture(job.outputs["preview.png"], layers_sheet(photo, layers.depth))

    settings = file_stamps([locate_weights(options.ckpt_path or AUTHORS_RELEASE)]), options.precision
    return run_jobs(
        list(photos), lambda name: Job(name, [only_file(photos, name, "photo")], targets[name]), work, out, settings
    )
