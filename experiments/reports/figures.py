"""A study's figures. One whose data the runs lack is left out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from matplotlib.figure import Figure

from depthsuite.drawing import curves
from depthsuite.drawing.comparisons import layers_side_by_side, methods_by_frames
from depthsuite.drawing.plots import Scale, Series, dot_plot, line_plot, pattern_plot
from experiments.reports.choices import FigureChoices
from experiments.reports.frames import PicturedFrames
from experiments.reports.protocols import COLUMN_KEYS, identity
from experiments.reports.runs import Run
from experiments.reports.sparsity import ByPattern, published_by_pattern, sparsity_errors
from experiments.reports.summary import ColumnGroup, Summary
from experiments.reports.training_logs import Points, training_curves

TIME = "latency/total_ms"
LEAST_BIN_SHARE = 1e-3  # of the pixels; the mean of an emptier bin is noise
BAND = "A band spans the seeds."
# Each logged key that is drawn over the steps of training, its figure's name, and its axis.
TRAINING_CURVES = {
    "train/loss": ("training-loss", "Training loss"),
    "val/loss": ("validation-loss", "Validation loss"),
    "val/rmse": ("validation-rmse", "Validation RMSE (m)"),
}

Styles = Mapping[str, int]  # the methods to draw, each with the number of its colour


class Drawn(NamedTuple):
    name: str
    caption: str
    figure: Figure


def number_styles(summaries: list[Summary]) -> Styles:
    """One style for each name in a report, whichever figures it appears in."""
    names = [method for summary in summaries for method in summary.methods]
    for summary in summaries:
        for group in summary.groups:
            names += _sparsity_curves(summary, group)
    return {name: style for style, name in enumerate(dict.fromkeys(names))}


def study_figures(
    summary: Summary, pictured: list[PicturedFrames], choices: FigureChoices, all_styles: Styles
) -> Iterator[Drawn]:
    """``pictured`` has an item for each column group. With several, a figure's name ends in its group's number."""
    styles = {method: all_styles[method] for method in choices.shown(summary.methods)}
    has_seeds = any(len(entry.runs) > 1 for group in summary.groups for entry in group.entries.values())

    def finished(caption: str) -> str:
        return caption if has_seeds else caption.removesuffix(f" {BAND}")

    for name, caption, figure in _across_groups(summary, styles):
        yield Drawn(name, finished(caption), figure)
    for number, (group, frames) in enumerate(zip(summary.groups, pictured, strict=True), start=1):
        own = {method: style for method, style in styles.items() if method in group.entries}
        suffix = f"-{number}" if len(summary.groups) > 1 else ""
        for part in (
            _pictures(frames, own, choices),
            _scores(group, own),
            _breakdowns(group, own),
            _training(group, own),
            _against_time(group, own),
        ):
            for name, caption, figure in part:
                yield Drawn(name + suffix, f"{group.label}. {finished(caption)}", figure)
        curves_by_name = _sparsity_curves(summary, group)
        if errors := {name: own for name, own in curves_by_name.items() if name in styles or name not in group.entries}:
            caption = finished(f"{group.label_without_points}. Error by sparse pattern. {BAND}")
            yield Drawn(f"sparsity{suffix}", caption, pattern_plot(errors, all_styles, group.metric("rmse").heading))


def _pictures(frames: PicturedFrames, styles: Styles, choices: FigureChoices) -> Iterator[Drawn]:
    methods = [method for method in styles if method in frames.methods]
    if not methods:
        return
    chosen = [frames.load(name, methods) for name in choices.pick(frames.names, frames.scores)]
    layered = [frame for frame in chosen if len(frame.predictions[methods[0]]) > 1]
    for letter, frame in zip("abcdefgh", layered, strict=False):
        yield Drawn(f"layers-{letter}", f"The layers of {frame.name}, nearest first.", layers_side_by_side(frame))
    with_truth = [frame for frame in chosen if frame.truth is not None]
    if with_truth and not layered:
        caption = "Each method's depth and relative error. The insets enlarge the place where the errors differ most."
        yield Drawn("frames", caption, methods_by_frames(with_truth))


def _scores(group: ColumnGroup, styles: Styles) -> Iterator[Drawn]:
    for key in group.metrics[:1]:
        values = {method: own for method in styles if (own := group.values(method, key))}
        if sum(map(len, values.values())) > 1:
            caption = "A dot for each seed, and a stroke at their mean."
            yield Drawn("scores", caption, dot_plot(values, styles, group.metric(key).heading))


def _sparsity_curves(summary: Summary, group: ColumnGroup) -> dict[str, ByPattern]:
    """Of the methods, their baselines and any published figures; none if the ablation was not run."""
    curves_by_name = sparsity_errors(group)
    if curves_by_name:
        for name, errors in published_by_pattern(summary, group).items():
            curves_by_name[f"{name} (published)"] = {pattern: [error] for pattern, error in errors.items()}
    return curves_by_name


def _across_groups(summary: Summary, styles: Styles) -> Iterator[Drawn]:
    """Error against the points, over the column groups that differ in nothing else."""
    families: dict[str, list[ColumnGroup]] = {}
    for group in summary.groups:
        others = identity(group.protocol, [key for key in COLUMN_KEYS if key != "points"])
        families.setdefault(others, []).append(group)
    varied = [family for family in families.values() if len(family) > 1 and family[0].metrics]
    for number, family in enumerate(varied, start=1):
        key = family[0].metrics[0]
        errors: dict[str, ByPattern] = {}
        for method in styles:
            for group in family:
                if values := group.values(method, key):
                    errors.setdefault(method, {})[str(group.protocol.get("points"))] = values
        if errors:
            caption = f"{'; '.join(group.label for group in family)}. {BAND}"
            figure = pattern_plot(errors, styles, family[0].metric(key).heading)
            yield Drawn(f"points-{number}" if len(varied) > 1 else "points", caption, figure)


def _breakdowns(group: ColumnGroup, styles: Styles) -> Iterator[Drawn]:
    mae = group.metric("mae")
    recorded = {method: [_recorded_curves(run, mae.factor) for run in group.entries[method].runs] for method in styles}

    def series(curve: curves.Curve) -> list[Series]:
        return _series({method: [run.get(curve.name, {}) for run in runs] for method, runs in recorded.items()}, styles)

    plots: list[tuple[curves.Curve, str, Scale, str]] = [
        (curves.DISTANCE, "distance", "log", "Error against distance."),
        (curves.EDGE_DISTANCE, "edges", "doubling", "Error against the distance from a depth edge."),
    ]
    for curve, name, scale, caption in plots:
        if lines := series(curve):
            yield Drawn(name, f"{caption} {BAND}", line_plot(lines, curve.x_label, mae.heading, scale))
    if lines := series(curves.SPARSIFICATION):
        oracles = [replace(line, name="oracle", dashed=True) for line in series(curves.ORACLE)]
        caption = "The error of the pixels that remain. The oracle removes those with the largest error first."
        yield Drawn("sparsification", caption, line_plot(lines + oracles, curves.SPARSIFICATION.x_label, mae.heading))


def _recorded_curves(run: Run, factor: float) -> dict[str, Points]:
    table = run.table(curves.CURVES_FILE)
    rows = list(zip(table.texts("curve"), table.numbers("x"), table.numbers("mae"), table.numbers("size"), strict=True))
    totals: dict[str, float] = {}
    for curve, _, _, size in rows:
        totals[curve] = totals.get(curve, 0) + size
    recorded: dict[str, Points] = {}
    for curve, x, mae, size in rows:
        if size >= LEAST_BIN_SHARE * totals[curve]:
            recorded.setdefault(curve, {})[float(x)] = float(mae) * factor
    return recorded


def _training(group: ColumnGroup, styles: Styles) -> Iterator[Drawn]:
    keys = list(TRAINING_CURVES)
    logs = {method: [training_curves(run, keys) for run in group.entries[method].runs] for method in styles}
    for key, (name, label) in TRAINING_CURVES.items():
        if lines := _series({method: [run[key] for run in runs] for method, runs in logs.items()}, styles):
            yield Drawn(name, f"{label}. {BAND}", line_plot(lines, "Step", label))


def _against_time(group: ColumnGroup, styles: Styles) -> Iterator[Drawn]:
    key = next((key for key in group.metrics if not key.startswith("latency/")), "rmse")
    timed = [method for method in styles if group.values(method, TIME) and group.values(method, key)]
    points = [Series(name, styles[name], {fmean(group.values(name, TIME)): group.values(name, key)}) for name in timed]
    if points:
        caption = "Accuracy against time. Times compare only if the runs had the same hardware."
        yield Drawn("time", caption, line_plot(points, "Time for one frame (ms)", group.metric(key).heading, "log"))


def _series(by_method: Mapping[str, list[Points]], styles: Styles) -> list[Series]:
    """From the curve of each of a method's seeds."""
    series = []
    for method, seeds in by_method.items():
        points: dict[float, list[float]] = {}
        for curve in seeds:
            for x, y in curve.items():
                points.setdefault(x, []).append(y)
        if points:
            series.append(Series(method, styles[method], points))
    return series
