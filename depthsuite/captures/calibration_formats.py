"""What each tool calls the parts of a camera. A format is a function from one mapping to the cameras in it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from depthsuite.captures.cameras import Camera
from depthsuite.nn.resizing import Size

Fields = dict[str, Any]  # with keys in lower case, and values as text, lists or further fields

PINHOLE_NAMES = ("fx", "fy", "cx", "cy")
_RADIAL_NAMES = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_FISHEYE_NAMES = ("k1", "k2", "k3", "k4")
_OPENCV_LENGTHS = (4, 5, 8, 12, 14)
_SIZE_NAMES = (("height", "width"), ("image_height", "image_width"), ("yres", "xres"), ("h", "w"), ("rows", "cols"))
_MATRIX_NAMES = ("camera_matrix", "cameramatrix", "k", "intrinsics", "intrinsic_matrix", "mtx")
_COEFFICIENT_NAMES = (
    *("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "dist_coeff", "distcoeffs"),
    *("distcoeff", "dist_coefs", "distortion_parameters", "distortion_coefficient"),
    *("distortion", "dist", "coeffs", "d"),
)
_MODEL_NAMES = ("distortion_model", "camera_model", "model", "type")
# Lens models, in lower case and without punctuation. RealSense projects all three Brown-Conrady models forwards.
_RADIAL_MODELS = {
    *("", "none", "pinhole", "rectified", "perspective", "opencv", "plumbbob", "rationalpolynomial", "radtan"),
    *("radialtangential", "brownconrady", "modifiedbrownconrady", "inversebrownconrady"),
}
_FISHEYE_MODELS = {"equidistant", "equi", "fisheye", "opencvfisheye", "kannalabrandt4", "kannalabrandt8"}
_COLMAP_PARAMETERS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "SIMPLE_FISHEYE": "f cx cy",
    "FISHEYE": "fx fy cx cy",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
}
_LEAST_FOCAL_PIXELS = 5


class FormatError(Exception):
    """What is wrong inside a calibration file. Its reader adds the file's name."""


@dataclass(frozen=True, eq=False)
class View:
    """One of the cameras that a file describes.

    Attributes:
        name: Parts joined by slashes, such as ``left/rectified``.
        rectification: (4, 4) from the frame that extrinsics lead to, into the frame of a rectified photo.
        from_previous: (4, 4) from the frame of the camera before it in the file, if the file says.
    """

    name: str
    camera: Camera
    rectification: np.ndarray = field(default_factory=lambda: np.eye(4))
    from_previous: np.ndarray | None = None


def find_views(fields: Fields) -> list[View]:
    """The cameras of the first format that knows these names, and those in the sections below them."""
    views = next((found for read in _FORMATS if (found := list(read(fields)))), [])
    for key, value in fields.items():
        sections = dict(enumerate(value)) if isinstance(value, list) else {"": value}
        for index, section in sections.items():
            if isinstance(section, dict):
                # A section without a size of its own has that of the file.
                size = _size(fields)
                for view in find_views(section):
                    camera = replace(view.camera, size=view.camera.size or size)
                    views.append(replace(view, name=f"{key}{index}/{view.name}".strip("/"), camera=camera))
    return views


def numbers(fields: Fields, *names: str, count: int | None = None) -> list[float]:
    """The numbers under the first of ``names`` that is present. OpenCV and ROS keep a matrix's under 'data'."""
    name = next((name for name in names if name in fields), None)
    if name is None:
        return []
    value = fields[name].get("data", "") if isinstance(fields[name], dict) else fields[name]
    try:
        values = [float(word) for word in re.findall(r"[^\s,;\[\]'()]+", str(value))]
    except ValueError:
        raise FormatError(f"'{name}' is {str(value)[:60]!r}; expected numbers") from None
    if not np.isfinite(values).all():
        raise FormatError(f"'{name}' holds NaN or infinity; expected finite numbers")
    if count and len(values) != count:
        raise FormatError(f"'{name}' holds {len(values)} numbers, which form no camera; expected {count}")
    return values


def camera_of(
    values: Sequence[float], size: Size | None = None, coefficients: Sequence[float] = (), fisheye: bool = False
) -> Camera:
    """From fx, fy, cx and cy, or from a 3x3, 3x4 or 4x4 matrix row by row. The last two are K [I | t]."""
    if len(values) == len(PINHOLE_NAMES):
        fx, fy, cx, cy = values
        values = [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    if len(values) not in (9, 12, 16) or not np.isfinite(values).all():
        raise FormatError(f"it holds {len(values)} numbers that form no camera; expected fx fy cx cy, or a matrix")
    matrix = np.reshape(values[:12], (3, -1)).astype(float)
    intrinsics = np.ascontiguousarray(matrix[:, :3])
    if matrix.diagonal().min() <= 0 or not np.allclose(np.tril(intrinsics, -1), 0) or abs(intrinsics[2, 2] - 1) > 1e-5:
        raise FormatError(
            "its numbers are no camera matrix; expected the rows fx 0 cx, 0 fy cy and 0 0 1, with fx and fy > 0. "
            "If distortion follows fx, fy, cx and cy, name each number, as in 'fx: 525' and 'k1: 0.1'"
        )
    if intrinsics.diagonal()[:2].min() < _LEAST_FOCAL_PIXELS:
        raise FormatError(
            f"fx is {intrinsics[0, 0]:g}, so the intrinsics seem normalised; expected pixels. Multiply fx and cx "
            "by the photo's width, and fy and cy by its height"
        )
    pose = np.eye(4)
    if matrix.shape[1] == 4:
        pose[:3, 3] = np.linalg.solve(intrinsics, matrix[:, 3])
    return Camera(intrinsics, size, _distortion(coefficients, fisheye), fisheye, pose)


def colmap_camera(model: str, size: Size, parameters: Sequence[float]) -> Camera:
    """COLMAP puts the first pixel's centre at (0.5, 0.5)."""
    names = _COLMAP_PARAMETERS.get(model, "").split()
    if len(names) != len(parameters):
        raise FormatError(
            f"COLMAP's {model} with {len(parameters)} parameters is not supported; expected one of "
            f"{', '.join(_COLMAP_PARAMETERS)}. Run colmap image_undistorter"
        )
    named = dict(zip(names, parameters, strict=True))
    fx, fy = (named["f"], named["f"]) if "f" in named else (named["fx"], named["fy"])
    fisheye = "FISHEYE" in model
    coefficients = [named.get(name, 0.0) for name in (_FISHEYE_NAMES if fisheye else _RADIAL_NAMES)]
    return camera_of([fx, fy, named["cx"] - 0.5, named["cy"] - 0.5], size, coefficients, fisheye)


def rigid_transform(values: Sequence[float]) -> np.ndarray:
    """(4, 4) from the 12 or 16 numbers of a matrix, row by row. It may also change the unit."""
    if len(values) not in (12, 16):
        raise FormatError(f"it holds {len(values)} numbers of a transform; expected a 3x4 or 4x4 matrix")
    matrix = np.vstack([np.reshape(values[:12], (3, 4)), (0, 0, 0, 1)])
    if len(values) == 16 and not np.allclose(values[12:], matrix[3], atol=1e-4):
        raise FormatError("the transform's last row is not 0 0 0 1; expected it row by row. Transpose it")
    stretch = np.linalg.svd(matrix[:3, :3], compute_uv=False) if np.isfinite(matrix).all() else np.zeros(3)
    if not 0 < stretch[0] < 1.05 * stretch[2]:
        raise FormatError("the transform's first three columns are no rotation; expected a pose, row by row")
    return matrix


def rotation_and_translation(fields: Fields) -> np.ndarray | None:
    """(4, 4) from R and T, if both are there."""
    if "r" not in fields or "t" not in fields:
        return None
    rotation = np.reshape(numbers(fields, "r", count=9), (3, 3))
    return rigid_transform(np.column_stack([rotation, numbers(fields, "t", count=3)]).ravel().tolist())


def _distortion(coefficients: Sequence[float], fisheye: bool) -> tuple[float, ...]:
    """The coefficients, padded to a length that OpenCV accepts."""
    used = np.trim_zeros(np.array(coefficients, float), "b").tolist()
    lengths = [length for length in _OPENCV_LENGTHS[: 1 if fisheye else None] if length >= len(used)]
    if not lengths:
        raise FormatError(f"it holds {len(used)} distortion coefficients; expected at most 14, or 4 for a fisheye")
    return tuple(used + [0.0] * (lengths[0] - len(used)))


def _size(fields: Fields, names: Sequence[tuple[str, str]] = _SIZE_NAMES) -> Size | None:
    for height, width in names:
        if height in fields and width in fields:
            size = round(numbers(fields, height, count=1)[0]), round(numbers(fields, width, count=1)[0])
            return size if min(size) > 0 else None
    return None


def _size_from_pair(fields: Fields, name: str) -> Size | None:
    """From a width and a height under one name."""
    pair = numbers(fields, name, count=2)
    return (round(pair[1]), round(pair[0])) if pair else None


def _is_fisheye(fields: Fields) -> bool:
    fisheye = fields.get("fisheye_model") == "1"  # as OpenCV's calibration sample writes it
    for name in _MODEL_NAMES:
        stated = fields.get(name, "")
        model = re.sub(r"^(rs2)?distortion", "", re.sub(r"[^a-z\d]", "", str(stated).lower()))
        # 'model' and 'type' may also name a product, which matters only beside coefficients.
        names_lens = name.endswith("_model") or any(key in fields for key in (*_COEFFICIENT_NAMES, "k1"))
        if model in _FISHEYE_MODELS:
            fisheye = True
        elif model not in _RADIAL_MODELS and names_lens:
            raise FormatError(
                f"the lens model '{str(stated)[:40]}' is not supported; expected a pinhole, radial-tangential or "
                "equidistant fisheye one. Undistort the photos, and give their intrinsics"
            )
    return fisheye


def _lens_camera(fields: Fields, values: Sequence[float]) -> Camera:
    """A camera with the size and the lens that stand beside its matrix."""
    fisheye = _is_fisheye(fields)
    section: Fields = next((fields[name] for name in _COEFFICIENT_NAMES if isinstance(fields.get(name), dict)), {})
    one_by_one = section if "k1" in section else fields
    if "k1" in one_by_one:
        names = _FISHEYE_NAMES if fisheye else _RADIAL_NAMES
        coefficients = [(numbers(one_by_one, name, count=1) or [0.0])[0] for name in names]
    else:
        coefficients = numbers(fields, *_COEFFICIENT_NAMES)
    if not coefficients:
        _refuse_unread_distortion(fields)
    named_as_fisheye = "k4" in one_by_one and "p1" not in one_by_one
    could_be_fisheye = named_as_fisheye or len(coefficients) == len(_FISHEYE_NAMES)
    states_model = any(name in fields for name in (*_MODEL_NAMES, "fisheye_model"))
    if could_be_fisheye and any(coefficients) and not states_model:
        raise FormatError(
            "its four distortion coefficients could be a fisheye's or a plain lens's. Add distortion_model: "
            "equidistant for a fisheye, or plumb_bob for k1, k2, p1 and p2"
        )
    return camera_of(values, _size(fields), coefficients, fisheye)


def _refuse_unread_distortion(fields: Fields) -> None:
    for name, value in fields.items():
        is_distortion = re.search(r"distort|dist.?co|dist.?par", name) and not re.search(r"model|type", name)
        if is_distortion and re.search(r"\d\.\d", str(value)):
            raise FormatError(f"'{name[:40]}' seems to be distortion. Call it distortion_coefficients, or remove it")


def _rotation(fields: Fields, *names: str) -> np.ndarray:
    """(4, 4); the identity if there is none, or if it is all zeros, as ROS writes an unknown one."""
    rotation = np.eye(4)
    if any(values := numbers(fields, *names, count=9)):
        rotation[:3, :3] = np.reshape(values, (3, 3))
    return rotation


def _kitti(fields: Fields) -> Iterator[View]:
    """calib_cam_to_cam.txt, and the files of the object and odometry benchmarks."""
    if any(name in fields for name in ("fx", "k1", *_MATRIX_NAMES)):
        return  # p1 and p2 are then tangential distortion
    for key in fields:
        if found := re.fullmatch(r"p(?:_rect_0)?(\d)", key):
            number = found[1]
            camera = camera_of(numbers(fields, key, count=12), _size_from_pair(fields, f"s_rect_0{number}"))
            yield View(number, camera, _rotation(fields, "r_rect_00", "r0_rect"))
            if f"k_0{number}" in fields and (size := _size_from_pair(fields, f"s_0{number}")):
                raw = camera_of(numbers(fields, f"k_0{number}", count=9), size, numbers(fields, f"d_0{number}"))
                pose = _rotation(fields, f"r_0{number}")
                pose[:3, 3] = numbers(fields, f"t_0{number}", count=3) or 0
                yield View(f"{number}/raw", replace(raw, pose=pose))


def _kalibr(fields: Fields) -> Iterator[View]:
    """One camera of a chain, or EuRoC's sensor.yaml."""
    if "intrinsics" in fields and "resolution" in fields and not isinstance(fields["intrinsics"], dict):
        camera = _lens_camera(fields, numbers(fields, "intrinsics"))
        step = numbers(fields, "t_cn_cnm1")
        camera = replace(camera, size=_size_from_pair(fields, "resolution"))
        yield View("", camera, from_previous=rigid_transform(step) if step else None)


def _orb_slam(fields: Fields) -> Iterator[View]:
    """Camera.fx, or Camera1.fx and Camera2.fx, which share Camera.type and the size."""
    shared = {key.removeprefix("camera."): value for key, value in fields.items() if key.startswith("camera.")}
    for key in fields:
        if found := re.fullmatch(r"(camera\d?)\.fx", key):
            prefix = f"{found[1]}."
            own = {name.removeprefix(prefix): value for name, value in fields.items() if name.startswith(prefix)}
            to_first = numbers(fields, "stereo.t_c1_c2") if found[1] == "camera2" else []
            step = np.linalg.inv(rigid_transform(to_first)) if to_first else None
            yield from (replace(view, name=found[1], from_previous=step) for view in _separate_numbers(shared | own))


def _scannet(fields: Fields) -> Iterator[View]:
    """A scene's .txt, or the _info.txt of its frames."""
    for sensor in ("color", "depth"):
        size = _size(fields, [(f"{prefix}{sensor}height", f"{prefix}{sensor}width") for prefix in ("", "m_")])
        if f"fx_{sensor}" in fields:
            values = [x for name in ("fx", "fy", "mx", "my") for x in numbers(fields, f"{name}_{sensor}", count=1)]
            yield View(sensor, camera_of(values, size))
        elif values := numbers(fields, f"m_calibration{sensor}intrinsic"):
            yield View(sensor, camera_of(values, size))


def _middlebury(fields: Fields) -> Iterator[View]:
    for name in ("cam0", "cam1"):
        if isinstance(fields.get(name), str):
            yield View(name, camera_of(numbers(fields, name, count=9), _size(fields)))


def _open3d(fields: Fields) -> Iterator[View]:
    """Its matrices are stored column by column."""
    values = numbers(fields, "intrinsic_matrix", count=9)
    if values and values[2] == values[5] == 0:
        yield View("", _lens_camera(fields, np.reshape(values, (3, 3)).T.ravel().tolist()))


def _opencv_stereo(fields: Fields) -> Iterator[View]:
    """M1, D1, M2 and D2, as OpenCV's stereo sample writes them, or with K for M. R and T lead from 1 to 2."""
    for number in "12":
        values = numbers(fields, f"m{number}", f"k{number}")
        if len(values) == 9:
            camera = camera_of(values, _size(fields), numbers(fields, f"d{number}"))
            step = rotation_and_translation(fields) if number == "2" else None
            yield View(f"camera{number}", camera, from_previous=step)


def _matrix(fields: Fields) -> Iterator[View]:
    """OpenCV's files, and ROS's files and CameraInfo messages, which describe the rectified photo too."""
    names = [name for name in _MATRIX_NAMES if name in fields]
    if not names or (isinstance(fields[names[0]], dict) and "data" not in fields[names[0]]):
        return
    raw = _lens_camera(fields, numbers(fields, names[0]))
    projection = numbers(fields, "projection_matrix", "p", count=12)
    _refuse_window(fields, raw.size)
    yield View("raw" if any(projection) else "", raw)
    if any(projection):
        yield View("rectified", camera_of(projection, raw.size), _rotation(fields, "rectification_matrix", "r"))


def _refuse_window(fields: Fields, size: Size | None) -> None:
    """A CameraInfo's matrices are those of the whole sensor, even if its photos are a binned part of it."""
    window = _size(fields["roi"]) if isinstance(fields.get("roi"), dict) else None
    binning = [*numbers(fields, "binning_x"), *numbers(fields, "binning_y")]
    if window not in (None, size) or max(binning, default=1) > 1:
        raise FormatError(
            "its roi or binning is not supported. Give the photo's own fx fy cx cy: subtract the roi's offset "
            "from cx and cy, and divide all four by the binning"
        )


def _separate_numbers(fields: Fields) -> Iterator[View]:
    """fx, fy, cx and cy, where RealSense says ppx and ppy."""
    if "fx" in fields:
        spellings = (("fx",), ("fy",), ("cx", "ppx"), ("cy", "ppy"))
        values = [value for names in spellings for value in numbers(fields, *names, count=1)]
        if len(values) != len(spellings):
            raise FormatError("it has fx but lacks one of fy, cx and cy, so it forms no camera")
        yield View("", _lens_camera(fields, values))


_FORMATS: tuple[Callable[[Fields], Iterator[View]], ...] = (
    _opencv_stereo,
    _kitti,
    _kalibr,
    _orb_slam,
    _scannet,
    _middlebury,
    _open3d,
    _separate_numbers,
    _matrix,
)
