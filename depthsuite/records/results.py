"""``results.json``: one flat mapping, such as ``{"test/rmse": 0.17}``, with depth in metres."""

import json
import math
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError, reading
from depthsuite.files.atomic import write_json

RESULTS_FORMAT = 1
Results = dict[str, Any]


def write_results(folder: Path, results: Results) -> None:
    """JSON has no NaN, so a value that is not finite is stored as null."""
    finite = {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in results.items()}
    write_json(folder / "results.json", {"format": RESULTS_FORMAT, **dict(sorted(finite.items()))})


def read_results(folder: Path) -> Results:
    path = folder / "results.json"
    with reading(path, "a run's results"):
        results = dict(json.loads(path.read_text("utf-8-sig")))
    if results.pop("format", RESULTS_FORMAT) > RESULTS_FORMAT:
        raise InputError(f"{path} was written by a later version. Upgrade depthsuite.")
    return results


def with_unit(key: str, data: str | None) -> tuple[str, float]:
    """A table heading for a result's key, and the factor to the unit of that data set's tables."""
    *scope, name = key.removeprefix("test/").split("/")
    kitti = data == "KittiDC"
    if name in ("rmse", "mae"):
        unit, factor = ("mm", 1000) if kitti else ("m", 1)
    elif name in ("irmse", "imae"):
        unit, factor = ("1/km", 1000) if kitti else ("1/m", 1)
    elif name.startswith("silog"):
        unit, factor = "x100", 100
    elif {"pairs", "trips", "quads"} & set(scope):
        unit, factor = "%", 100
    else:
        unit, factor = "", 1
    return " ".join([*scope, name]) + f" ({unit})" * bool(unit), factor
