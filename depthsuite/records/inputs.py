"""Hashes of what a run reads, by which a later command notices that its scores are out of date."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from depthsuite.batches import Split
from depthsuite.interfaces import DataSource
from depthsuite.records.settings import flatten, is_under
from depthsuite.runtime.code import outside_code_digest

SPLITS_READ: dict[str, tuple[Split, ...]] = {
    "fit": ("train",),
    "run": ("train", "test"),
    "validate": ("val",),
    "test": ("test",),
    "predict": ("predict",),
}


def input_digests(
    command: str, config: Mapping[str, Any], data: DataSource, given_weights: str | None
) -> dict[str, str]:
    """``Record.inputs``.

    Args:
        given_weights: The hash of the file that the run starts from or evaluates, if there is one.
    """
    digests = {"code": outside_code_digest(_named_in(config)), "weights": given_weights}
    for split in SPLITS_READ[command]:
        digests |= data.digests(split)
    return {name: digest for name, digest in digests.items() if digest is not None}


def _named_in(config: Mapping[str, Any]) -> Iterator[Any]:
    """The classes and functions that the model's and the data's settings name. Building the run imported them."""
    for key, value in flatten(config).items():
        if isinstance(value, str) and is_under(key, ("model", "data")):
            module, _, name = value.partition(":")[0].rpartition(".")
            named = getattr(sys.modules.get(module), name, None)
            if inspect.isclass(named) or inspect.isfunction(named):
                yield named
