"""The names of a table's rows. Runs in different column groups share a row if they get the same name."""

import os
from collections import Counter

from depthsuite.records.settings import Settings, flatten, is_under
from experiments.reports.runs import Run

Seeds = list[Run]  # runs that differ in the seed alone


def name_rows(columns: list[list[Seeds]]) -> list[dict[str, Seeds]]:
    """Each column group's entries by name. Those that would wrongly share a name are told apart by their folders."""
    keys = _column_settings(columns)
    names = [[_plain_name(seeds, keys) for seeds in column] for column in columns]
    clashing = {name for own in names for name, count in Counter(own).items() if count > 1}
    first_named: dict[str, Run] = {}
    for column, own in zip(columns, names, strict=True):
        for (run, *_), name in zip(column, own, strict=True):
            if not _is_one_method(run, first_named.setdefault(name, run)):
                clashing.add(name)
    root = os.path.commonpath([run.place.parent for column in columns for seeds in column for run in seeds])

    def unique(name: str, run: Run) -> str:
        if name not in clashing:
            return name
        shares_place = sum(seeds[0].place == run.place for column in columns for seeds in column) > 1
        place = (run.folder if shares_place else run.place).relative_to(root).as_posix()
        return f"{name} ({place})" if run.record.variant else place

    return [
        {unique(name, seeds[0]): seeds for seeds, name in zip(column, own, strict=True)}
        for column, own in zip(columns, names, strict=True)
    ]


def _column_settings(columns: list[list[Seeds]]) -> list[str]:
    """The data's settings that are the same within each column group, and so say nothing about a row."""
    if len(columns) == 1:
        return []
    settings = [[_section(seeds[0], "data") for seeds in column] for column in columns]
    keys = dict.fromkeys(key for column in settings for own in column for key in own)
    return [key for key in keys if all(own.get(key) == column[0].get(key) for column in settings for own in column)]


def _plain_name(seeds: Seeds, column_settings: list[str]) -> str:
    """A sweep's grid adds words such as ``points=uniform:50`` to a variant. Those that name the column are cut."""
    run = seeds[0]
    if not run.record.variant:
        return ", ".join(dict.fromkeys(seed.place.name for seed in seeds))
    settings = _section(run, "data")
    name = f" {run.record.variant} "
    for key in column_settings:
        name = name.replace(f" {key.rpartition('.')[2]}={settings.get(key)} ", " ", 1)
    return name.strip() or "default"


def _is_one_method(run: Run, other: Run) -> bool:
    """A variant's name is the user's word for a method. A folder's name may be as empty as ``test``."""
    if run.record.variant and other.record.variant:
        return True
    same_weights = run.record.weights_digest == other.record.weights_digest
    same_prior = run.record.prior == other.record.prior
    return same_weights and same_prior and _section(run, "model") == _section(other, "model")


def _section(run: Run, name: str) -> Settings:
    return {key: value for key, value in flatten(run.config).items() if is_under(key, [name])}
