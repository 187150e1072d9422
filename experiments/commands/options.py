"""Arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError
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


def accept_flags(parser: ArgumentParser, example: str) -> None:
    """Let unknown arguments through to LightningCLI, as ``options.flags``."""
    parser.set_defaults(flags=[])
    parser.epilog = f"Any other argument goes to LightningCLI, such as {example}."
