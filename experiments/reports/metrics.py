"""How a metric is shown: the field's name for it, its unit, and which way is better."""

import re
from dataclasses import dataclass
from typing import Literal

from depthsuite.records.units import with_unit

Direction = Literal["↓", "↑", ""]  # towards the better; empty where that is not known

_KNOWN: dict[str, tuple[str, Direction]] = {
    "rmse": ("RMSE", "↓"),
    "mae": ("MAE", "↓"),
    "irmse": ("iRMSE", "↓"),
    "imae": ("iMAE", "↓"),
    "rel": ("REL", "↓"),
    "silog": ("SILog variance", "↓"),
    "silog_segment": ("Segment SILog variance", "↓"),
    "silog_kitti": ("SILog", "↓"),
    "delta1": ("δ₁", "↑"),
    "delta2": ("δ₂", "↑"),
    "delta3": ("δ₃", "↑"),
    "count_error": ("Count error", "↓"),
    "found": ("Found", "↑"),
    "loss": ("Loss", "↓"),
}
TUPLE_KINDS = {"pairs": "Pairs", "trips": "Triplets", "quads": "Quadruplets"}


@dataclass(frozen=True)
class Metric:
    """``factor`` takes a recorded value to ``unit``."""

    name: str
    unit: str = ""
    direction: Direction = ""
    factor: float = 1

    @property
    def label(self) -> str:
        """Such as ``RMSE (mm)``."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def heading(self) -> str:
        return f"{self.label} {self.direction}".strip()


def describe_metric(key: str, data: str | None) -> Metric:
    """For a result's key, in the units of that data set's tables."""
    heading, factor = with_unit(key, data)
    in_brackets = re.search(r" \(([^()]+)\)$", heading)
    unit = in_brackets[1].replace("x", "\N{MULTIPLICATION SIGN}") if in_brackets else ""
    *scope, last = key.removeprefix("test/").split("/")
    if scope == ["latency"] and last.endswith("_ms"):
        return Metric(f"{last.removesuffix('_ms').capitalize()} time", "ms", "↓")
    if len(scope) == 2 and scope[1] in TUPLE_KINDS:
        subset = ["first layer"] if scope[0] == "layer_first" else []
        group = [] if last == "all" else [last]
        return Metric(", ".join([TUPLE_KINDS[scope[1]], *subset, *group]), unit, "↑", factor)
    name, direction = _KNOWN.get(last, (last, ""))
    return Metric(" ".join([*scope, name]), unit, direction, factor)
