"""Arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path


def existing(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.exists():
        raise ArgumentTypeError(f"{path} does not exist; check the path")
    return path


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ArgumentTypeError(f"expected a number above 0, got {text}")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def add_hardware(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: CUDA, if there is one)")
    parser.add_argument(
        "--precision",
        choices=("auto", "float32", "bfloat16"),
        default="auto",
        help="of the large networks; auto is bfloat16 where the hardware has it",
    )


def add_sensor_options(parser: ArgumentParser) -> None:
    """How a sensor's depth belongs to its photo."""
    add = parser.add_argument_group("the sensor and its cameras").add_argument
    add("--force", action="store_true", help="go on even if the points don't seem to belong to the photo")
    add(
        "--orientation",
        choices=("upright", "stored"),
        help="whether the depth matches the photo after or before its EXIF rotation (default: whichever fits)",
    )
    add("--intrinsics", type=existing, help="the photo's calibration file, for 3D points and clouds")
    add("--camera", help="which of the file's cameras took the photo, such as 2, cam0, color, raw or rectified")
    add("--extrinsics", type=existing, help="the transform from the lidar or the depth camera to the photo's camera")
    add("--depth_intrinsics", type=existing, help="the calibration of a second camera that took the depth")
    add("--depth_camera", help="which camera took the depth, in --depth_intrinsics or else in --intrinsics")


def check_sensor_options(options: Namespace) -> None:
    for name in ("extrinsics", "depth_intrinsics", "depth_camera"):
        if getattr(options, name) and not options.intrinsics:
            options.parser.error(f"--{name} needs --intrinsics")


def accept_flags(parser: ArgumentParser, example: str) -> None:
    """Let unknown arguments through to LightningCLI, as ``options.flags``."""
    parser.set_defaults(flags=[])
    parser.epilog = f"Any other argument goes to LightningCLI, such as {example}."
