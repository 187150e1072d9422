"""The work of ``depthsuite complete``."""

import math
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depthsuite.captures.cameras import Camera, transform
from depthsuite.captures.merging import VoxelCloud
from depthsuite.captures.pairing import find_photos, only_file
from depthsuite.completion.agreement import LEAST_AGREEMENT
from depthsuite.completion.completer import GLASS_DETECTOR, CompletedDepth, Completer
from depthsuite.completion.glass.surface import DEFAULT_GLASS_REFINER
from depthsuite.completion.stages import DEFAULT_REFINER
from depthsuite.completion.working_size import WORKING_PIXELS, shrink_photo, shrink_points
from depthsuite.drawing.pictures import completion_sheet
from depthsuite.errors import InputError
from depthsuite.files.atomic import refuse_overwrite
from depthsuite.files.clouds import refuse_other_cloud, write_cloud
from depthsuite.files.depth import DEPTH_SUFFIXES, INTEGER_SUFFIXES, write_depth
from depthsuite.files.images import write_picture
from depthsuite.files.masks import read_mask
from depthsuite.nn.resizing import check_same_view
from depthsuite.runtime.digests import file_stamps
from depthsuite.runtime.threads import on_network_thread
from depthsuite.weights.sources import locate_weights
from experiments.commands.complete import outputs
from experiments.commands.complete.frames import PhotoWithPoints, disagreement, read_frame
from experiments.commands.complete.sources import ColmapSource, open_source
from experiments.commands.jobs import Job, OutputFolder, run_jobs

JUDGED_FRAMES = 9  # of a folder, evenly spaced
VOXELS_PER_DEPTH = 200  # the default voxel is 1 cm for a scene that is 2 m away
FLOAT32_VOXELS = 2**17  # this far from the origin, float32 still has 64 steps in a voxel
NEAREST_MARGIN = 2  # splatting's inverse depth has room for surfaces this much nearer than any point
EXTRAS = {"preview": "_preview.png", "cloud": ".ply", "uncertainty": "_uncertainty.npy"}
# These options don't change a frame's files, so a change in them redoes nothing.
NOT_SETTINGS = ("run", "parser", "force", "merge", "voxel", "poses")


@dataclass(frozen=True)
class _Counts:
    """What became of one frame's points."""

    read: int
    used: int
    overruled: int
    agreement: float
    glass_share: float | None


class FileCompleter:
    """Completes files, with the options of the command line."""

    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.is_folder = options.image.is_dir()
        if self.is_folder and options.out.resolve() in (options.image.resolve(), options.sparse.resolve()):
            raise InputError(f"{options.out} is an input folder. Choose another --out.")
        self.source = open_source(options, lambda note: print(f"note: {note}", file=sys.stderr))
        glass = options.glass_ckpt or options.glass
        self.completer = Completer(
            options.prior, options.ckpt_path, options.device, options.precision, edges=options.edges, glass=glass
        )
        is_mask_folder = options.glass_mask and options.glass_mask.is_dir()
        self.masks = find_photos(options.glass_mask, [options.out]) if is_mask_folder else {}
        self.nearest = self.source.nearest_depth() / NEAREST_MARGIN if isinstance(self.source, ColmapSource) else 0.0
        self.merged: VoxelCloud | None = None
        self.counts: list[_Counts] = []

    def run(self) -> int:
        if self.completer.prior:
            self.completer.prior.load()
        if self.options.glass_ckpt:
            _ = self.completer.glass_measurer  # a wrong file is reported once, and not for each frame
        status = self._run_folder() if self.is_folder else self._run_pair()
        if self.counts:
            print(_summary(self.counts))
        return status

    def _run_pair(self) -> int:
        (name,) = self.source.names()
        out = self.options.out
        if out.is_dir() or not out.suffix:
            job = self._plan_in_folder(name)
            refuse_overwrite(job.outputs.values(), job.inputs)
            with OutputFolder(out).writing(job.outputs.values()):
                self._complete(job)
        else:
            job = self._plan(name, out)
            refuse_overwrite(job.outputs.values(), job.inputs)
            if "cloud" in job.outputs:
                refuse_other_cloud(job.outputs["cloud"])
            self._complete(job)
        print(f"Wrote {', '.join(map(str, job.outputs.values()))}")
        return 0

    def _run_folder(self) -> int:
        options = self.options
        sources = [options.ckpt_path or DEFAULT_REFINER]
        if options.glass or options.glass_mask:
            sources += [options.glass_ckpt or DEFAULT_GLASS_REFINER, GLASS_DETECTOR]
        weights = file_stamps(map(locate_weights, sources))
        settings = (weights, {key: value for key, value in vars(options).items() if key not in NOT_SETTINGS})
        names = self.source.names()
        status = run_jobs(
            names, self._plan_in_folder, self._complete, options.out, settings, self._survey, redo=bool(options.merge)
        )
        if options.supervision == "3dgs":
            parameters = options.out / "depth_params.json"
            with OutputFolder(options.out).writing([parameters]):
                outputs.write_splatting_parameters(parameters, names, self.nearest)
        if status and options.merge and options.merge.exists():
            print(f"note: Some frames failed, so {options.merge} is left as it was.", file=sys.stderr)
        elif self.merged and self.counts:
            _write_merged(options.merge, self.merged)
        return status

    def _survey(self, jobs: list[Job]) -> None:
        """Judge a folder as a whole from a few of its frames, before anything is written, and size the voxels."""
        options, prior = self.options, self.completer.prior
        if options.merge:
            refuse_overwrite([options.merge], [path for job in jobs for path in job.inputs])
            refuse_other_cloud(options.merge)
            if options.merge.resolve() in {path.resolve() for job in jobs for path in job.outputs.values()}:
                raise InputError(f"{options.merge} is also a frame's result. Choose another --merge.")
        scores, depths, errors = [], [], []
        for job in jobs[:: math.ceil(len(jobs) / JUDGED_FRAMES)]:
            try:
                frame = read_frame(self.source, job.name, prior)
                if prior and not options.force:
                    scores.append(frame.agreement(prior))
            except InputError as error:  # it is reported when the frame's turn comes
                errors.append(error)
                continue
            depths.append(float(np.median(frame.sparse.depth[frame.sparse.depth > 0])))
            if options.poses:
                frame.sparse.check_in_metres(options.scale, job.inputs[1], "poses are")
        if scores and np.median(scores) < LEAST_AGREEMENT:
            subject = f"The points in {options.sparse} don't fit the photos in {options.image}"
            raise disagreement(subject, float(np.median(scores)))
        if options.merge:
            if not depths:
                raise errors[0]
            self.merged = VoxelCloud(options.voxel or float(np.median(depths)) / VOXELS_PER_DEPTH)

    def _plan_in_folder(self, name: str) -> Job:
        """The format is the one asked for, or else the input's own where that is a map."""
        own = self.source.files(name)[1].suffix.lower()
        suffix = f".{self.options.format}" if self.options.format else own if own in DEPTH_SUFFIXES else ".npy"
        return self._plan(name, self.options.out / f"{name}{suffix}")

    def _plan(self, name: str, out: Path) -> Job:
        options = self.options
        if out.suffix.lower() not in DEPTH_SUFFIXES:
            raise InputError(
                f"Can't write depth as '{out.suffix}'. End --out in one of {', '.join(sorted(DEPTH_SUFFIXES))}."
            )
        paths = {role: out.with_name(out.stem + end) for role, end in EXTRAS.items() if getattr(options, role)}
        if options.supervision:
            paths[options.supervision] = options.out / options.supervision / f"{name}.png"
        prior_files = self.completer.prior.files(name) if self.completer.prior else []
        return Job(name, [*self.source.files(name), *prior_files, *self._mask_files(name)], {"depth": out} | paths)

    def _mask_files(self, name: str) -> list[Path]:
        """The frame's glass mask, if the user gave any."""
        given = self.options.glass_mask
        if not given:
            return []
        return [only_file(self.masks, name, f"mask in {given}") if self.masks else given]

    def _read_mask(self, frame: PhotoWithPoints) -> np.ndarray | None:
        """Upright. Its file lies as the sparse depth does."""
        paths = self._mask_files(frame.name)
        if not paths:
            return None
        mask, turn = read_mask(paths[0]), frame.sparse.orientation
        check_same_view(turn.stored_size(frame.size), (mask.shape[0], mask.shape[1]), str(paths[0]))
        return turn.upright(mask)

    def _complete(self, job: Job) -> None:
        options = self.options
        frame = read_frame(self.source, job.name, self.completer.prior)
        self._check_range(job, frame)
        wants_cloud = options.cloud or bool(options.merge)
        wants_camera = wants_cloud or "intrinsics" in self.completer.refiner.further_inputs()
        camera, camera_turn = None, frame.sparse.orientation
        if wants_camera:
            camera, camera_turn = self.source.camera(job.name, frame.size, camera_turn, frame.orientation)
        intrinsics = camera_turn.upright_intrinsics(camera.intrinsics, frame.size) if camera else None
        surfaces = wants_cloud and not options.whole_cloud
        points = frame.upright_points()
        mask = self._read_mask(frame)
        result = on_network_thread(
            lambda: self.completer(frame.photo, points, options.keep_measured, job.name, intrinsics, surfaces, mask)
        )
        if result.agreement < LEAST_AGREEMENT:
            subject = f"The points of {job.inputs[1]} don't fit {job.inputs[0]}"
            if not options.force and not self.is_folder:
                raise disagreement(subject, result.agreement)
            print(f"warning: {subject}: their agreement is {result.agreement:.2f}.", file=sys.stderr)
        self._write_maps(job, frame, result)
        if camera and wants_cloud:
            depth = result.depth if result.surfaces is None else result.surfaces
            self._write_points(job, camera_turn.stored(depth), camera_turn.stored(frame.photo), camera)
        used = int(np.count_nonzero(points))
        overruled = round(result.overruled * used)
        glass_share = None if result.glass is None else float(result.glass.mean())
        self.counts.append(_Counts(frame.sparse.points_read, used, overruled, result.agreement, glass_share))

    def _check_range(self, job: Job, frame: PhotoWithPoints) -> None:
        depth, scale = frame.sparse.depth, self.options.scale
        if job.outputs["depth"].suffix.lower() in INTEGER_SUFFIXES:
            outputs.check_fits_sixteen_bits(depth[depth > 0], scale, frame.sparse.whole_numbers, job.inputs[1])
        if "nerfstudio" in job.outputs:
            # Far pixels are left missing there, so only the typical depth has to fit.
            typical = np.median(depth[depth > 0], keepdims=True)
            outputs.check_fits_sixteen_bits(typical, scale or outputs.NERFSTUDIO_SCALE, False, "Its typical depth")

    def _write_maps(self, job: Job, frame: PhotoWithPoints, result: CompletedDepth) -> None:
        """Each lies as the sparse depth does, so that it matches that file and its camera pixel for pixel."""
        paths, scale = job.outputs, self.options.scale
        as_stored = frame.sparse.orientation.stored
        depth = as_stored(result.depth)
        if "uncertainty" in paths:
            if result.uncertainty is None:
                raise InputError("This refiner predicts no uncertainty. Drop --uncertainty.")
            write_depth(paths["uncertainty"], as_stored(result.uncertainty))
        if saturated := write_depth(paths["depth"], depth, scale or 1):
            warning = f"{paths['depth']}: {saturated} pixels were past the 16-bit range and saturated."
            print(f"warning: {warning}", file=sys.stderr)
        if "nerfstudio" in paths:
            outputs.write_nerfstudio(paths["nerfstudio"], depth, scale or outputs.NERFSTUDIO_SCALE)
        if "3dgs" in paths:
            outputs.write_splatting(paths["3dgs"], depth, self.nearest)
        if "preview" in paths:
            points = shrink_points(frame.upright_points(), frame.size)
            sheet = completion_sheet(
                shrink_photo(frame.photo), points, result.depth, uncertainty=result.uncertainty, height=360
            )
            write_picture(paths["preview"], sheet)

    def _write_points(self, job: Job, depth: np.ndarray, photo: np.ndarray, camera: Camera) -> None:
        if "cloud" in job.outputs:
            write_cloud(job.outputs["cloud"], outputs.coloured_points(depth, photo, camera))
        pose = self.source.world_pose(job.name)
        if self.merged and pose is not None:
            step = max(math.isqrt(depth.size // WORKING_PIXELS), 1)  # finer pixels would share their voxels
            for positions, colours in outputs.coloured_points(depth, photo, camera, step):
                self.merged.add(transform(pose, positions), colours)


def _write_merged(path: Path, cloud: VoxelCloud) -> None:
    positions, colours = cloud.points()
    # In map coordinates, such as UTM's, float32 has steps of half a metre.
    is_far = abs(positions).max(initial=0) > FLOAT32_VOXELS * cloud.voxel
    count = write_cloud(path, [(positions, colours)], double=bool(is_far))
    print(f"Wrote {path}: {count:,} points, in voxels of {cloud.voxel:.3g}")


def _summary(counts: list[_Counts]) -> str:
    shares = [frame.glass_share for frame in counts if frame.glass_share is not None]
    glass = f". Glass: {np.mean(shares):.1%} of the pixels" if shares else ""
    return (
        f"Points: {sum(frame.read for frame in counts):,} read, {sum(frame.used for frame in counts):,} used, "
        f"{sum(frame.overruled for frame in counts):,} overruled. "
        f"Agreement: {np.median([frame.agreement for frame in counts]):.2f}{glass}"
    )
