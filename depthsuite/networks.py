"""Weights of any network, by shipped name, hub name or path."""

from pathlib import Path

from depthsuite.checkpoints import Checkpoint, locate_weights, read_checkpoint
from depthsuite.hub import model_file

AUTHORS_RELEASE = "Hermera/SeeGroup"

# What each network is evaluated with when no checkpoint is named.
DEFAULT_WEIGHTS = {"GuidedRefiner": "refiner", "CompactDepth": "compact_prior", "SeeGroupNetwork": AUTHORS_RELEASE}


def open_weights(source: str | Path) -> Checkpoint:
    """Read our own checkpoints as they are, and the SeeGroup authors' under our names."""
    if source == AUTHORS_RELEASE:
        remedy = "To run without it, use --ckpt_path compact_layers, which ships in the package."
        source = model_file(AUTHORS_RELEASE, "seegroup.pth", remedy)
    checkpoint = read_checkpoint(locate_weights(source))
    if not checkpoint.header and "pretrained.cls_token" in checkpoint.weights:
        from depthsuite.layers.released import from_authors

        return from_authors(checkpoint)
    return checkpoint
