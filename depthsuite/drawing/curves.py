"""The curves that a test records, under the names that its file, W&B and reports all use."""

from dataclasses import dataclass

CURVES_FILE = "pictures/curves.csv"  # in a run's folder, with the columns curve, x, mae and size


@dataclass(frozen=True)
class Curve:
    """``metric``, in metres, against the quantity ``x``."""

    name: str
    x: str
    x_label: str
    metric: str = "mae"

    @property
    def x_key(self) -> str:
        return f"curves/{self.name}/{self.x}"

    @property
    def y_key(self) -> str:
        return f"curves/{self.name}/{self.metric}"


DISTANCE = Curve("distance", "metres", "True depth (m)")
EDGE_DISTANCE = Curve("edge_distance", "pixels", "Distance from a depth edge (px)")
SPARSIFICATION = Curve("sparsification", "removed", "Share of pixels removed, most uncertain first")
ORACLE = Curve("oracle", "removed", "Share of pixels removed, largest error first")
POINTS = Curve("points", "count", "Number of points", "rmse")


def point_count(pattern: object) -> int | None:
    """500 for ``uniform:500``, and None for a pattern that is not just a number of uniform points."""
    name, _, amount = str(pattern).partition(":")
    return int(amount) if name == "uniform" and amount.isdecimal() else None
