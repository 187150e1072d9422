"""The work of ``depthsuite complete``."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from depthsuite.captures.cameras import read_calibration
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.completion.completer import Completer
from depthsuite.completion.working_size import shrink_photo
from depthsuite.drawing.pictures import completion_sheet
from depthsuite.errors import InputError
from depthsuite.files.atomic import refuse_overwrite
from depthsuite.files.depth import DEPTH_SUFFIXES, INTEGER_SUFFIXES, write_depth
from depthsuite.files.images import read_photo, write_picture
from depthsuite.files.points import SPARSE_SUFFIXES, read_sparse, write_cloud
from depthsuite.nn.resizing import check_same_view
from depthsuite.runtime.digests import file_stamps
from depthsuite.runtime.threads import on_network_thread
from depthsuite.weights.sources import locate_weights
from experiments.commands.jobs import Job, find_photos, run_jobs

# Whole numbers would keep less than two digits of a depth below this.
LEAST_WHOLE_DEPTH = 100


class FileCompleter:
    """Completes files, with the options of the command line."""

    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.calibration = options.intrinsics and read_calibration(
            options.intrinsics, options.extrinsics, options.camera
        )
        self.completer = Completer(options.prior, options.ckpt_path, options.device, options.precision)

    def run(self) -> int:
        image, sparse, out = self.options.image, self.options.sparse, self.options.out
        if image.is_dir():
            return self._run_folders(image, sparse, out)
        if out.is_dir() or not out.suffix:
            out = out / f"{image.stem}{self._suffix(sparse)}"
        job = self._plan(image.stem, image, sparse, out)
        self._complete(job)
        print(f"Wrote {', '.join(map(str, job.outputs.values()))}")
        return 0

    def _run_folders(self, image: Path, sparse: Path, out: Path) -> int:
        if out.resolve() in (image.resolve(), sparse.resolve()):
            raise InputError(f"{out} is an input folder. Choose another --out.")
        photos = find_photos(image, [out, sparse])
        depths = files_by_name(sparse, SPARSE_SUFFIXES, [out, image])
        calibrations = {path.resolve() for path in (self.options.intrinsics, self.options.extrinsics) if path}
        depths = {name: paths for name, paths in depths.items() if paths[0].resolve() not in calibrations}
        if image.resolve() == sparse.resolve():
            raise InputError(
                "The photos and the depth are in one folder, where they can't be told apart. Separate them."
            )
        sources = {path.resolve() for files in (photos, depths) for paths in files.values() for path in paths}
        weights = file_stamps([locate_weights(self.options.ckpt_path or "refiner")])
        if self.completer.prior:
            self.completer.prior.load()

        def plan(name: str) -> Job:
            photo = only_file(photos, name, f"photo in {image}")
            depth = only_file(depths, name, f"depth in {sparse}")
            job = self._plan(name, photo, depth, out / f"{name}{self._suffix(depth)}")
            if clashes := sources.intersection(path.resolve() for path in job.outputs.values()):
                raise InputError(f"{min(clashes)} is an input and would be overwritten. Choose another --out.")
            return job

        settings = (weights, {key: value for key, value in vars(self.options).items() if key not in ("run", "parser")})
        return run_jobs(sorted(photos.keys() | depths.keys()), plan, self._complete, out, settings)

    def _suffix(self, sparse: Path) -> str:
        """The format asked for, or else the input's own where that is a map."""
        if self.options.format:
            return f".{self.options.format}"
        own = sparse.suffix.lower()
        return own if own in DEPTH_SUFFIXES else ".npy"

    def _plan(self, name: str, image: Path, sparse: Path, out: Path) -> Job:
        options = self.options
        if out.suffix.lower() not in DEPTH_SUFFIXES:
            raise InputError(
                f"Can't write depth as '{out.suffix}'. End --out in one of {', '.join(sorted(DEPTH_SUFFIXES))}."
            )
        extras = {"preview": "_preview.png", "cloud": ".ply", "uncertainty": "_uncertainty.npy"}
        outputs = {"depth": out} | {
            role: out.with_name(out.stem + end) for role, end in extras.items() if getattr(options, role)
        }
        inputs = [
            image,
            sparse,
            *filter(None, (options.intrinsics, options.extrinsics)),
            *(self.completer.prior.files(name) if self.completer.prior else ()),
        ]
        refuse_overwrite(outputs.values(), inputs)
        return Job(name, inputs, outputs)

    def _complete(self, job: Job) -> None:
        image, source = job.inputs[:2]
        out = job.outputs["depth"]
        scale = self.options.scale
        photo = read_photo(image)
        size = photo.shape[0], photo.shape[1]
        sparse = read_sparse(source, size, self.calibration, scale or 1)
        check_same_view(size, sparse.shape, str(source))
        points = sparse[sparse > 0]
        if not len(points):
            raise InputError(
                f"{source} has no points in the photo: no depth is positive and finite. Give at least one."
            )
        if (
            out.suffix.lower() in INTEGER_SUFFIXES
            and not scale
            and source.suffix.lower() not in INTEGER_SUFFIXES
            and np.median(points) < LEAST_WHOLE_DEPTH
        ):
            raise InputError(
                f"{source} holds values near {np.median(points):.3g}, which a 16-bit {out.suffix} would round away. "
                "Write .npy, .tiff, .pfm or .exr, or give the steps per metre, such as --scale 1000."
            )
        intrinsics = None
        if self.calibration and ("cloud" in job.outputs or "intrinsics" in self.completer.refiner.further_inputs()):
            intrinsics = self.calibration.intrinsics_for(size)
        keep_measured = self.options.keep_measured
        result = on_network_thread(lambda: self.completer(photo, sparse, keep_measured, job.name, intrinsics))
        if "uncertainty" in job.outputs:
            if result.uncertainty is None:
                raise InputError("This refiner predicts no uncertainty. Drop --uncertainty.")
            write_depth(job.outputs["uncertainty"], result.uncertainty)
        if saturated := write_depth(out, result.depth, scale or 1):
            print(f"warning: {out}: {saturated} pixels were past the 16-bit range and saturated.", file=sys.stderr)
        if intrinsics is not None and "cloud" in job.outputs:
            write_cloud(job.outputs["cloud"], result.depth, photo, intrinsics)
        if "preview" in job.outputs:
            sheet = completion_sheet(
                shrink_photo(photo), sparse, result.depth, uncertainty=result.uncertainty, height=360
            )
            write_picture(job.outputs["preview"], sheet)
