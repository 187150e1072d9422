"""Your own photos with layered truth."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import albumentations as A
import numpy as np

from datamodules.base import DataModule
from datamodules.folder import FOLDERS
from datamodules.frames import held_out_positions, not_found
from datamodules.layered import DenseLayerSamples, square_crops
from datamodules.samples import FrameError, Prepared, Samples, map_with_progress
from depthsuite.batches import Split
from depthsuite.captures.pairing import files_by_name, only_file
from depthsuite.completion.working_size import shrink_photo
from depthsuite.errors import InputError
from depthsuite.files.depth import DEPTH_SUFFIXES
from depthsuite.files.images import PHOTO_SUFFIXES, read_photo
from depthsuite.files.layers import read_layer_maps, read_layer_stack
from depthsuite.layered.decoding import MAX_LAYERS
from depthsuite.layered.relative import DECODED_PIXELS, enlarge_layers
from depthsuite.nn.resizing import PATCH, check_same_view
from depthsuite.runtime.digests import file_stamps, files_digest, fingerprint
from depthsuite.scenes.render import nearest_layers


@dataclass(eq=False, kw_only=True)
class LayeredFolder(DataModule):
    """Photos and their true layers, paired by name.

    The truth of ``rgb/NAME.jpg`` is ``layers/NAME.npy``, shaped (layers, height, width), or else the depth maps in
    ``layers/NAME/``, one a layer. ``fit`` holds 5% of the frames out for validation; ``test`` and ``predict`` use
    them all, and ``predict`` needs no truth.

    Args:
        root: Holds ``rgb/`` and ``layers/``.
        photos: The photos' folder, below ``root`` or absolute, if it has another name.
        layers: The same, for the truth.
        scale: Steps per metre in files of whole numbers.
        crop: The side of the square that training and validation see, a multiple of 14.
        augment: Crop training photos at random and flip them. Otherwise they are cropped at the centre.
    """

    root: str | Path = field(kw_only=False)
    photos: str | None = None
    layers: str = "layers"
    scale: float | None = None
    crop: int = 294
    augment: bool = True
    batch_size: int = 4

    def __post_init__(self) -> None:
        if self.scale is not None and not self.scale > 0:
            raise InputError(f"scale is {self.scale}; expected steps per metre above 0, such as 1000 for millimetres.")
        if self.crop < PATCH or self.crop % PATCH:
            raise InputError(f"crop is {self.crop}; expected a multiple of {PATCH}, such as 294.")
        super().__post_init__()

    def samples(self, split: Split) -> Samples:
        photos = self._photos()
        names = list(photos)
        transform = None
        if split in ("train", "val"):
            names = [names[position] for position in held_out_positions(names, split)]
            transform = square_crops(self.crop, at_random=self.augment and split == "train")
        names = names[: self.limit]
        truth = None if split == "predict" else self._truth(names)
        files = [only_file(photos, name, "photo") for name in names]
        return _FolderSamples(names, files, truth, self.scale, self.seed, transform, split != "train")

    def describe(self, split: Split) -> dict[str, Any]:
        settings = {"photos": self.photos, "truth_folder": self.layers, "scale": self.scale}
        return {"root": str(self._root().resolve()), **{name: value for name, value in settings.items() if value}}

    def _root(self) -> Path:
        return Path(self.root).expanduser()

    def _photos(self) -> dict[str, list[Path]]:
        names = [self.photos] if self.photos else FOLDERS["photos"]
        for name in names:
            folder = self._root() / Path(name).expanduser()
            if folder.is_dir() and (photos := files_by_name(folder, PHOTO_SUFFIXES, [self._root() / self.layers])):
                return photos
        raise not_found("photo", self._root(), [f"{name}/*" for name in names], "--data.photos names another folder.")

    def _truth(self, names: list[str]) -> list["_Truth"]:
        folder = self._root() / Path(self.layers).expanduser()
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder; expected the true layers there. Name their folder with --data.layers, "
                "or use 'predict', which needs none."
            )
        files = files_by_name(folder, DEPTH_SUFFIXES)
        maps: dict[str, list[Path]] = {}
        for name, paths in files.items():
            maps.setdefault(name.rpartition("/")[0], []).extend(paths)
        stacks = {name: path for name, paths in files.items() for path in paths if path.suffix.lower() == ".npy"}
        return [_Truth(folder / name, stacks.get(name), maps.get(name, [])) for name in names]


@dataclass(frozen=True)
class _Truth:
    """The files that were found for one frame: a stack or maps, and never both if all is well."""

    stem: Path
    stack: Path | None
    maps: list[Path]

    def files(self) -> list[Path]:
        return [self.stack, *self.maps] if self.stack else self.maps

    def read(self, scale: float | None) -> np.ndarray:
        if self.stack and self.maps:
            raise InputError(f"Both {self.stack} and {self.stem}/ hold one photo's layers. Keep one.")
        if self.stack:
            return read_layer_stack(self.stack, scale)
        if self.maps:
            return read_layer_maps(self.maps, scale)
        raise InputError(
            f"A photo has no layers; expected {self.stem}.npy, or depth maps in {self.stem}/. Add or rename them."
        )


class _FolderSamples(DenseLayerSamples):
    def __init__(
        self,
        names: list[str],
        photos: list[Path],
        truth: list[_Truth] | None,
        scale: float | None,
        seed: int,
        transform: A.Compose | None,
        with_tuples: bool,
    ) -> None:
        super().__init__(names, seed, transform, with_tuples)
        self.photos = photos
        self.truth = truth
        self.scale = scale

    def load(self, index: int, seed: int) -> dict[str, Any]:
        try:
            if self.truth is None:
                return {"image": self._photo(index).transpose(2, 0, 1)}
            return super().load(index, seed)
        except InputError as error:
            raise FrameError(str(error)) from error

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        assert self.truth is not None
        photo = self._photo(index)
        size = photo.shape[0], photo.shape[1]
        stored = self.truth[index].read(self.scale)[:MAX_LAYERS]
        check_same_view(size, (stored.shape[1], stored.shape[2]), f"The truth {self.truth[index].stem}")
        return photo, nearest_layers(enlarge_layers(stored, size), MAX_LAYERS)

    def prepare(self, shard: range, threads: int) -> Prepared:
        found = map_with_progress(self._problem, shard, threads, "Checking" if shard.start == 0 else None)
        return Prepared([problem for problem in found if problem])

    def stamp(self) -> str | None:
        return fingerprint(type(self).__name__, file_stamps(self._files()), self.scale, self.truth is None)

    def digest(self, of_contents: bool) -> str:
        files = self._files()
        return fingerprint(self.names, files_digest(files) if of_contents else [path.stat().st_size for path in files])

    def _files(self) -> list[Path]:
        return [*self.photos, *(path for truth in self.truth or () for path in truth.files())]

    def _photo(self, index: int) -> np.ndarray:
        return shrink_photo(read_photo(self.photos[index]), DECODED_PIXELS)

    def _problem(self, index: int) -> str | None:
        try:
            if self.truth is None:
                self._photo(index)
            else:
                self.read(index)
        except InputError as error:
            return str(error)
        return None
