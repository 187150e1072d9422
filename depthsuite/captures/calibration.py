"""Calibration files, and choosing the photo's camera among those in one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from depthsuite.captures.calibration_formats import (
    PINHOLE_NAMES,
    Fields,
    FormatError,
    View,
    camera_of,
    colmap_camera,
    find_views,
    numbers,
    rigid_transform,
)
from depthsuite.captures.cameras import Camera
from depthsuite.errors import InputError, reading
from depthsuite.files.orientation import Orientation
from depthsuite.files.tables import parse_table, read_text
from depthsuite.files.yaml_files import MAX_YAML_BYTES, parse_yaml_as_text
from depthsuite.nn.resizing import Size

_ACCEPTED = (
    "calibration: 'fx fy cx cy', a camera matrix, or a text file of ROS, OpenCV, Kalibr, ORB-SLAM, RealSense, "
    "Open3D, COLMAP, ScanNet or KITTI"
)
_BARE = ""  # the field of a file's bare numbers
_LIDAR_NAMES = ("tr_velo_to_cam", "tr_velo_cam", "tr")
_COLMAP_CAMERA = re.compile(r"^ *(\d+) ([A-Z_]+) (\d+) (\d+) (.*)$", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^ *([\w.]+) *=(.*)$", re.MULTILINE)
_YAML_KEY = re.compile(r"^[^#\n:]*:(?: *$| *[-+.\d\[{\"'!&])", re.MULTILINE)  # a title's colon is followed by words
_KITTI_FOLDER = re.compile(r"image_0?([0-3])")
_MAX_LISTED = 12


@dataclass(frozen=True)
class Calibration:
    """The cameras of one file.

    Attributes:
        choice: The name that the user gave the photo's camera, if any.
        extrinsics: (4, 4) from the frame of the points to the camera's, if that is known.
        flag: The option that names a camera, for messages.
    """

    path: Path
    views: list[View]
    choice: str | None = None
    extrinsics: np.ndarray | None = None
    flag: str = "--camera"

    def camera_for(self, size: Size | None, photo: Path | None = None) -> Camera:
        """The camera of a photo of ``size``, with the extrinsics in its pose."""
        view = self.view_for(size, photo)
        if self.extrinsics is None:
            return view.camera
        return replace(view.camera, pose=view.camera.pose @ view.rectification @ self.extrinsics)

    def view_for(self, size: Size | None, photo: Path | None = None) -> View:
        """It is never guessed: the choice, the size or KITTI's folder must leave one, or only equal ones."""
        choice = self.choice or self._named_by_folder(photo)
        named = [view for view in self.views if not choice or len(self.views) == 1 or _answers_to(view, choice)]
        if not named:
            raise InputError(f"{self.path} has no camera '{choice}'. Give {self.flag} {_listed(self.views)}.")
        fitting = [view for view in named if size is None or view.camera.fits(size)]
        if not fitting:
            assert size is not None
            made_for = " or ".join(list(dict.fromkeys(_made_for(view.camera) for view in named))[:_MAX_LISTED])
            raise InputError(
                f"The intrinsics in {self.path} are for {made_for}, but the image is {size[1]}x{size[0]}. "
                "Give this image's."
            )
        first, *others = [view for view in fitting if view.name == choice] or fitting
        if not all(self._equal(first, other) for other in others):
            raise InputError(
                f"{self.path} describes more than one camera that fits this image. Say which it is with "
                f"{self.flag} {_listed(fitting)}."
            )
        return first

    def orientation_for(self, size: Size, depth_turn: Orientation, photo_turn: Orientation) -> Orientation:
        """How to turn the camera's pixels upright: as the depth's, unless only the stored photo fits it."""
        fits = any(view.camera.fits(depth_turn.stored_size(size)) for view in self.views)
        return depth_turn if fits else photo_turn

    def between(self, source: View, target: View) -> np.ndarray | None:
        """(4, 4) from one camera's frame to another's, if the file chains them as Kalibr does."""
        start, end = sorted(self.views.index(view) for view in (source, target))
        forward = np.eye(4)
        for view in self.views[start + 1 : end + 1]:
            if view.from_previous is None:
                return None
            forward = view.from_previous @ forward
        return forward if self.views[start] is source else np.linalg.inv(forward)

    def _equal(self, first: View, second: View) -> bool:
        same_frame = self.extrinsics is None or np.allclose(first.rectification, second.rectification)
        return same_frame and first.camera.sees_as(second.camera)

    def _named_by_folder(self, photo: Path | None) -> str | None:
        """KITTI keeps the photos of camera 2 below image_02 or image_2."""
        if photo is None or not {"2", "3"} <= {view.name for view in self.views}:
            return None
        found = (_KITTI_FOLDER.fullmatch(folder.name) for folder in photo.absolute().parents)
        return next((match[1] for match in found if match), None)


def read_calibration(path: Path, extrinsics: Path | None = None, camera: str | int | None = None) -> Calibration:
    """Read a file's cameras, and optionally the transform from the points' frame to the camera's."""
    text = read_text(path, _ACCEPTED, MAX_YAML_BYTES)
    with naming(path):
        views = [
            View(number, colmap_camera(model, (int(height), int(width)), numbers({model: parameters}, model)))
            for number, model, width, height, parameters in _COLMAP_CAMERA.findall(text)
        ]
        fields = {} if views else _fields(text, path)
        views = views or find_views(fields)
        if not views and _BARE in fields:
            views = [View("", camera_of(numbers(fields, _BARE)))]
        if not views:
            raise FormatError(f"it has {', '.join(list(fields)[:_MAX_LISTED]) or 'nothing'}; expected {_ACCEPTED}")
        lidar = numbers(fields, *_LIDAR_NAMES)
        matrix = rigid_transform(lidar) if lidar else None
    if extrinsics:
        matrix = read_transform(extrinsics)
    return Calibration(path, views, None if camera is None else str(camera).lower(), matrix)


def read_transform(path: Path) -> np.ndarray:
    """(4, 4), from one matrix or from a rotation R and a translation T."""
    with naming(path):
        fields = _fields(read_text(path, "a transform", MAX_YAML_BYTES), path)
        if "r" in fields and "t" in fields:
            rotation = np.reshape(numbers(fields, "r", count=9), (3, 3))
            return rigid_transform(np.column_stack([rotation, numbers(fields, "t", count=3)]).ravel().tolist())
        only_name = list(fields) if len(fields) == 1 else []
        return rigid_transform(numbers(fields, *_LIDAR_NAMES, _BARE, *only_name))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Report a ``FormatError`` as the fault of the file ``path``."""
    try:
        yield
    except FormatError as error:
        raise InputError(f"Can't use {path}: {error}.") from error


def _answers_to(view: View, choice: str) -> bool:
    """``left/cam0`` answers to that, and to ``left``, ``cam0`` and ``0``."""
    parts = view.name.split("/")
    return choice in (view.name, *parts, *(re.sub(r"^\D+", "", part) for part in parts))


def _listed(views: list[View]) -> str:
    return " or ".join(view.name or "(unnamed)" for view in views[:_MAX_LISTED])


def _made_for(camera: Camera) -> str:
    cx, cy = camera.intrinsics[:2, 2]
    return f"a {camera.size[1]}x{camera.size[0]} photo" if camera.size else f"a centre at ({cx:g}, {cy:g})"


def _fields(text: str, path: Path) -> Fields:
    """The file's content by lower-case name, in whichever syntax it has."""
    if text.lstrip().startswith("<"):
        with reading(path, _ACCEPTED, ElementTree.ParseError, LookupError, RecursionError):
            content = _xml_content(ElementTree.fromstring(text.lstrip()))
    elif _YAML_KEY.search(text):
        # OpenCV's version line and its "data:[" are not valid YAML.
        text = re.sub(r"(?m)^ *%YAML.*$", "", text).replace("data:[", "data: [").expandtabs(2)
        documents = [document for document in parse_yaml_as_text(text, path) if document]
        content = _lower_keys(documents[0]) if documents else {}  # an echoed ROS topic repeats its message
    elif assignments := _ASSIGNMENT.findall(text):
        content = {name.lower(): value for name, value in assignments}
    else:
        content = _table_fields(text, path)
    return content if isinstance(content, dict) else {"camera": content}


def _xml_content(element: ElementTree.Element) -> Fields | str:
    return {child.tag.lower(): _xml_content(child) for child in element} or (element.text or "").strip()


def _lower_keys(node: Any) -> Any:
    if isinstance(node, dict):
        return {key.lower(): _lower_keys(value) for key, value in node.items()}
    return [_lower_keys(item) for item in node] if isinstance(node, list) else node


def _table_fields(text: str, origin: Path) -> Fields:
    """A table's numbers, each by its own name if a header names them all."""
    table = parse_table(text, origin)
    values = [row.number(column) for row in table.rows for column in range(len(row.filled()))]
    for header in table.headers:
        if len(header.cells) == len(values) and PINHOLE_NAMES[0] in header.cells:
            return dict(zip(header.cells, values, strict=True))
    return {_BARE: values}
