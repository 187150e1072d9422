"""From run folders to numbers: means over seeds, and paired intervals over frames."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depthsuite.errors import InputError, reading
from depthsuite.records.results import Results, read_results, with_unit
from experiments.configs import read_yaml

RESAMPLES = 2000
DEFAULT_METRICS = (
    "rmse",
    "mae",
    "rel",
    "delta1",
    "layer_all/pairs/all",
    "layer_all/trips/all",
    "layer_all/quads/all",
    "count_error",
)


@dataclass(frozen=True)
class Run:
    folder: Path
    study: str
    variant: str
    results: Results

    @property
    def protocol(self) -> dict[str, Any]:
        return {k.removeprefix("protocol/"): v for k, v in self.results.items() if k.startswith("protocol/")}

    def value(self, metric: str) -> float | None:
        return self.results.get(f"test/{metric}", self.results.get(metric))

    def table(self, name: str) -> list[dict[str, str]]:
        path = self.folder / f"{name}.csv"
        with reading(path, "a run's table"):
            return list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []


@dataclass(frozen=True)
class Summary:
    """One study's runs by variant, all under one protocol."""

    title: str
    variants: dict[str, list[Run]]
    metrics: list[str]
    reference: str
    published: dict[str, dict[str, float]]

    @property
    def first(self) -> Run:
        return self.variants[self.reference][0]

    def unit(self, metric: str) -> tuple[str, float]:
        return with_unit(metric, self.first.protocol["data"])

    def values(self, variant: str, metric: str) -> list[float]:
        """One for each seed, in the table's unit."""
        found = (run.value(metric) for run in self.variants[variant])
        return [value * self.unit(metric)[1] for value in found if value is not None]

    def interval(self, variant: str, metric: str) -> tuple[float, float, float] | None:
        """The mean difference from the reference, and its 95% interval over resampled frames."""
        own, other = (_by_frame(self.variants[name], metric) for name in (variant, self.reference))
        if variant == self.reference or own is None or other is None:
            return None
        differences = (own - other)[np.isfinite(own - other)] * self.unit(metric)[1]
        if len(differences) < 2:
            return None
        rng = np.random.default_rng(0)
        means = [rng.choice(differences, len(differences)).mean() for _ in range(RESAMPLES)]
        low, high = np.percentile(means, (2.5, 97.5))
        return float(differences.mean()), float(low), float(high)

    def sparsity(self) -> list[dict[str, Any]]:
        """The sparsity ablation's RMSE in the table's unit, averaged over seeds."""
        cells: dict[tuple[str, str], list[float]] = {}
        for variant, runs in self.variants.items():
            for row in (row for run in runs for row in run.table("sparsity")):
                method = variant if row["method"] == "model" else row["method"]
                cells.setdefault((row["pattern"], method), []).append(float(row["rmse"]) * self.unit("rmse")[1])
        return [{"pattern": pattern, "method": method, "rmse": np.mean(v)} for (pattern, method), v in cells.items()]


def summarise(folders: list[Path], metrics: list[str] | None, reference: str | None) -> list[Summary]:
    """A summary for each study among the tested runs below ``folders``."""
    found = sorted({path.parent.resolve() for folder in folders for path in folder.rglob("results.json")})
    runs = [run for run in map(_read_run, found) if run.protocol]
    if not runs:
        raise InputError(f"No tested run under {', '.join(map(str, folders))}. Run 'test', 'run' or 'sweep' first.")
    studies = dict.fromkeys(run.study for run in runs)
    return [_summarise([run for run in runs if run.study == study], metrics, reference) for study in studies]


def _read_run(folder: Path) -> Run:
    labels = read_yaml(folder / "config.yaml").get("wandb", {}) if (folder / "config.yaml").exists() else {}
    return Run(folder, labels.get("study") or "", labels.get("variant") or folder.name, read_results(folder))


def _summarise(runs: list[Run], metrics: list[str] | None, reference: str | None) -> Summary:
    first = runs[0]
    for run in runs:
        keys = sorted(first.protocol.keys() | run.protocol.keys())
        if gaps := [
            f"{k} is {first.protocol.get(k)} and {run.protocol.get(k)}"
            for k in keys
            if first.protocol.get(k) != run.protocol.get(k)
        ]:
            raise InputError(
                f"{first.folder} and {run.folder} have different protocols ({'; '.join(gaps)}), so they "
                "can't share a table. Report them separately."
            )
    record = first.folder.parent.parent / "study.json"
    with reading(record, "a sweep's record"):
        study = json.loads(record.read_text()) if first.study and record.exists() else {}
    names = dict.fromkeys([*study.get("variants", []), *(run.variant for run in runs)])
    variants = {name: own for name in names if (own := [run for run in runs if run.variant == name])}
    if reference is not None and reference not in variants:
        raise InputError(f"There is no variant '{reference}'. Expected one of: {', '.join(variants)}.")
    wanted = metrics or study.get("metrics") or DEFAULT_METRICS
    present = [metric for metric in wanted if any(run.value(metric) is not None for run in runs)]
    if not present or (metrics and present != metrics):
        known = ", ".join(key.removeprefix("test/") for key in first.results if key.startswith("test/"))
        raise InputError(
            f"No run has {', '.join(m for m in wanted if m not in present)}. Choose --metrics from: {known}."
        )
    title = " ".join(filter(None, [study.get("title"), f"[{first.study}]" if first.study else "Runs"]))
    return Summary(title, variants, present, reference or next(iter(variants)), study.get("published", {}))


def _by_frame(runs: list[Run], metric: str) -> np.ndarray | None:
    """Each frame's score, averaged over seeds. One protocol means the same frames in the same order."""
    tables = [run.table("frames") for run in runs]
    if not all(table and metric in table[0] for table in tables):
        return None
    return np.mean([[float(row[metric]) for row in table] for table in tables], axis=0)
