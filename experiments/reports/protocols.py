"""Which runs share a table's column group, and which can't be compared at all."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from depthsuite.drawing.curves import point_count
from depthsuite.errors import InputError
from experiments.reports.runs import Run

Protocol = dict[str, Any]

DATA_SET_KEYS = ("data", "root", "scenes")
# What a study may vary on one data set, with a column group for each choice. ``seed`` draws the points.
CONDITION_KEYS = ("points", "sparse", "seed", "depth_range", "eval_crop")
COLUMN_KEYS = (*DATA_SET_KEYS, *CONDITION_KEYS)
CONTENT = "content"  # a hash of the truth and the points that were scored

_WORDS = {"seed": "data seed"}
_DATA_SETS = {
    "KittiDC": "KITTI",
    "RenderedScenes": "Rendered scenes",
    "RenderedLayers": "Rendered layers",
    "RenderedHandpose": "Rendered Handpose",
}


def split_by_protocol(runs: list[Run]) -> list[list[Run]]:
    """The runs of each column group. Runs on one data set must agree on its frames and its truth."""
    data_sets = grouped(runs, DATA_SET_KEYS)
    columns = [column for data_set in data_sets for column in grouped(data_set, CONDITION_KEYS)]
    for data_set in data_sets:
        _check_agreement(data_set, ignored=(*CONDITION_KEYS, CONTENT))
    for column in columns:
        _check_agreement([run for run in column if CONTENT in run.record.protocol], ignored=())  # older records lack it
    return columns


def grouped(runs: list[Run], keys: Iterable[str]) -> list[list[Run]]:
    """The runs, by their protocols' values for ``keys``."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(identity(run.record.protocol, keys), []).append(run)
    return list(groups.values())


def identity(protocol: Protocol, keys: Iterable[str]) -> str:
    return repr([protocol.get(key) for key in keys])


def column_labels(protocols: list[Protocol]) -> list[str]:
    """For each protocol, its data set and points, and whatever else tells it from the others on that data."""
    labels = []
    for protocol in protocols:
        siblings = [other for other in protocols if other.get("data") == protocol.get("data")]
        telling = [key for key in COLUMN_KEYS if any(other.get(key) != protocol.get(key) for other in siblings)]
        keys = [key for key in COLUMN_KEYS if key in ("data", "points", *telling) and protocol.get(key) is not None]
        shown = protocol | {"root": _short_root(protocol, siblings)}
        labels.append(", ".join(_phrase(key, shown[key]) for key in keys) or "Unnamed data")
    return labels


def details(protocol: Protocol, label: str) -> list[str]:
    """What the label leaves unsaid, for a caption. Hashes, paths and versions mean nothing to a paper's reader."""
    hidden = ("frames", CONTENT, "root", "scenes", "intrinsics", "extrinsics")
    phrases = [_phrase(key, value) for key, value in protocol.items() if key not in hidden and value is not None]
    return [phrase for phrase in phrases if phrase not in label]


def pattern_label(pattern: str) -> str:
    count = point_count(pattern)
    return f"{count} points" if count else pattern


def _phrase(key: str, value: Any) -> str:
    if key == "data":
        return _DATA_SETS.get(str(value), str(value))
    if key == "points":
        return pattern_label(str(value))
    if key == "root":
        return str(value)
    if key == "truth":
        return f"{value} truth"
    if key == "depth_range":
        return f"{str(value).replace(',', ' to ')} m"
    if key == "eval_crop":
        return "rows {} to {} and columns {} to {}".format(*str(value).split(","))
    return f"{_WORDS.get(key, key.replace('_', ' '))} {value}"


def _short_root(protocol: Protocol, siblings: list[Protocol]) -> str | None:
    """The folder, without the parents that it shares with the others."""
    if not protocol.get("root"):
        return None
    root = Path(protocol["root"])
    parents = [Path(other["root"]).parent for other in siblings if other.get("root")]
    shared = [folder for folder in root.parents if all(parent.is_relative_to(folder) for parent in parents)]
    return (root.relative_to(shared[0]) if shared else root).as_posix()


def _check_agreement(runs: list[Run], ignored: Iterable[str]) -> None:
    for run in runs[1:]:
        ours, theirs = runs[0].record.protocol, run.record.protocol
        keys = sorted((ours.keys() | theirs.keys()).difference(ignored))
        gaps = [f"{key} is {ours.get(key)} and {theirs.get(key)}" for key in keys if ours.get(key) != theirs.get(key)]
        if gaps:
            raise InputError(
                f"{runs[0].folder} and {run.folder} have different protocols ({'; '.join(gaps)}). Runs on one data "
                "set must be scored on the same frames and truth to share a table. Report them separately."
            )
