"""What a run is called in W&B, within the lengths that its server takes."""

from typing import Any

from depthsuite.records.record import TRAINING_COMMANDS
from depthsuite.records.settings import SEED
from depthsuite.runtime.digests import fingerprint

LONGEST_NAME = 128
LONGEST_LABEL = 64  # of a group or a job type
HASH_LENGTH = 6


def run_name(command: str, config: dict[str, Any], folder_name: str) -> str:
    """``STUDY/VARIANT/seed-N``. An evaluation adds its command, since it has the labels of its training."""
    ending = f"/seed-{config[SEED]}"
    if command not in TRAINING_COMMANDS:
        ending += f"/{command}"
    labels = [config["study"], config["variant"] or folder_name]
    return _shortened("/".join(label for label in labels if label), LONGEST_NAME - len(ending)) + ending


def short_label(label: str | None) -> str | None:
    return _shortened(label, LONGEST_LABEL) if label else None


def _shortened(text: str, length: int) -> str:
    """The hash keeps apart the names of a grid, which differ only at their ends."""
    if len(text) <= length:
        return text
    ending = f"~{fingerprint(text)[:HASH_LENGTH]}"
    return text[: length - len(ending)] + ending
