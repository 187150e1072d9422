"""The work of ``depthsuite layers``."""

import sys
from argparse import Namespace

import numpy as np

from depthsuite.captures.pairing import find_photos, only_file
from depthsuite.completion.agreement import LEAST_AGREEMENT
from depthsuite.completion.glass.surface import DEFAULT_GLASS_REFINER
from depthsuite.completion.stages import DEFAULT_REFINER
from depthsuite.completion.working_size import shrink_photo
from depthsuite.drawing.pictures import layers_sheet
from depthsuite.errors import InputError
from depthsuite.files.atomic import refuse_overwrite
from depthsuite.files.depth import write_depth
from depthsuite.files.images import read_photo, write_picture
from depthsuite.files.orientation import UPRIGHT
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.layered.relative import DECODED_PIXELS, enlarge_layers
from depthsuite.runtime.digests import file_stamps
from depthsuite.runtime.threads import on_network_thread
from depthsuite.weights.sources import AUTHORS_RELEASE, locate_weights
from experiments.commands.complete.frames import disagreement, read_frame
from experiments.commands.complete.sources import open_source
from experiments.commands.jobs import Job, run_jobs

OUTPUTS = "layers.npy", "uncertainty.npy", "count.png", "preview.png"
# These options don't change a frame's files, so a change in them redoes nothing.
NOT_SETTINGS = ("run", "parser", "force", "image", "out", "device")


class FileLayers:
    """Estimates the layers of files, with the options of the command line."""

    def __init__(self, options: Namespace) -> None:
        self.options = options
        image, out = options.image, options.out
        if out.resolve() in {path.resolve() for path in (image, options.sparse) if path}:
            raise InputError(f"{out} is the input. Choose another --out.")
        self.photos = find_photos(image, [out]) if image.is_dir() else {image.stem: [image]}
        outputs = [out / f"{name}_{role}" for name in self.photos for role in OUTPUTS]
        refuse_overwrite(outputs, [path for paths in self.photos.values() for path in paths])
        self.source = None
        if options.sparse:
            self.source = open_source(options, lambda note: print(f"note: {note}", file=sys.stderr))
        self.estimator = LayerEstimator(options.ckpt_path, options.device, options.precision)

    def run(self) -> int:
        options = self.options
        sources = [options.ckpt_path or AUTHORS_RELEASE]
        if self.source:
            sources += [DEFAULT_REFINER, DEFAULT_GLASS_REFINER]
        chosen = {key: value for key, value in vars(options).items() if key not in NOT_SETTINGS}
        settings = file_stamps(map(locate_weights, sources)), chosen
        names = self.source.names() if self.source else list(self.photos)
        return run_jobs(names, self._plan, self._estimate, options.out, settings)

    def _plan(self, name: str) -> Job:
        inputs = self.source.files(name) if self.source else [only_file(self.photos, name, "photo")]
        return Job(name, inputs, {role: self.options.out / f"{name}_{role}" for role in OUTPUTS})

    def _estimate(self, job: Job) -> None:
        if self.source:
            frame = read_frame(self.source, job.name, self.estimator.completer.prior)
            photo, points, turn = frame.photo, frame.upright_points(), frame.sparse.orientation
        else:
            photo, points, turn = read_photo(job.inputs[0]), None, UPRIGHT
        size = turn.stored_size((photo.shape[0], photo.shape[1]))
        photo = shrink_photo(photo, DECODED_PIXELS)
        layers = on_network_thread(lambda: self.estimator(photo, points))
        if layers.agreement < LEAST_AGREEMENT and not self.options.force:
            raise disagreement(f"The points of {job.inputs[1]} don't fit {job.inputs[0]}", layers.agreement)

        def as_written(maps: np.ndarray) -> np.ndarray:
            """They lie as the sensor's depth does. Enlarging one set at a time halves a large photo's memory."""
            return enlarge_layers(np.stack([turn.stored(layer) for layer in maps]), size)

        write_depth(job.outputs["layers.npy"], as_written(layers.depth))
        write_depth(job.outputs["uncertainty.npy"], as_written(layers.uncertainty))
        write_picture(job.outputs["count.png"], as_written(layers.count[None])[0])
        write_picture(job.outputs["preview.png"], layers_sheet(photo, layers.depth))
