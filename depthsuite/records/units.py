"""The units in which tables print results."""

TUPLE_COUNT = "tuples"  # ends the key of the number of tuples behind a score


def with_unit(key: str, data: str | None) -> tuple[str, float]:
    """A table heading for a result's key, and the factor to the unit of that data set's tables."""
    *scope, name = key.removeprefix("test/").split("/")
    heading = " ".join([*scope, name])
    kitti = data == "KittiDC"
    if name in ("rmse", "mae"):
        return (f"{heading} (mm)", 1000) if kitti else (f"{heading} (m)", 1)
    if name in ("irmse", "imae"):
        return (f"{heading} (1/km)", 1000) if kitti else (f"{heading} (1/m)", 1)
    if name.startswith("silog"):
        return f"{heading} (x100)", 100
    if {"pairs", "trips", "quads"} & set(scope) and name != TUPLE_COUNT:
        return f"{heading} (%)", 100
    return heading, 1
