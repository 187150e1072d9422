"""Weights of any network, by shipped name, hub name or path."""

from pathlib import Path

from depthsuite.errors import InputError
from depthsuite.weights.checkpoints import Checkpoint, read_checkpoint
from depthsuite.weights.hub import model_file

SHIPPED = Path(__file__).parent
AUTHORS_RELEASE = "Hermera/SeeGroup"


def locate_weights(source: str | Path) -> Path:
    """The file behind a path, the name of weights that ship in the package, or the SeeGroup authors' release."""
    if source == AUTHORS_RELEASE:
        remedy = "To run without it, use --ckpt_path compact_layers, which ships in the package."
        return model_file(AUTHORS_RELEASE, "seegroup.pth", remedy)
    shipped = SHIPPED / f"{source}.safetensors"
    if isinstance(source, str) and source.isidentifier() and shipped.is_file():
        return shipped
    path = Path(source).expanduser()
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in SHIPPED.glob("*.safetensors")))
        raise InputError(f"{source} is not a file. Give a checkpoint's path, or one of: {names}.")
    return path


def open_weights(source: str | Path) -> Checkpoint:
    """Read our own checkpoints as they are, and the SeeGroup authors' under our names."""
    checkpoint = read_checkpoint(locate_weights(source))
    if checkpoint.header.network is None and "pretrained.cls_token" in checkpoint.weights:
        from depthsuite.layered.pretrained import from_authors

        return from_authors(checkpoint)
    return checkpoint
