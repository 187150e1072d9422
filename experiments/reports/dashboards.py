"""A study's W&B workspace, as code."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from depthsuite.drawing import curves
from depthsuite.errors import InputError
from depthsuite.files.atomic import write_text
from experiments.sweeps.study import Study
from experiments.training.tracking import logged_in

STEP = "trainer/global_step"
LOSS_TERMS = {"starrygazer": (), "seegroup": ("intensity", "gradient")}
DEFAULT_METRICS = {"starrygazer": ["rmse", "rel"], "seegroup": ["layer_all/quads/all"]}
ERROR_CURVES = (curves.DISTANCE, curves.EDGE_DISTANCE, curves.SPARSIFICATION, curves.ORACLE)
LOG_AXES = (curves.DISTANCE, curves.POINTS)


@dataclass(frozen=True)
class Panel:
    """Shows the logged ``key``. A line runs over the logged ``x``."""

    kind: Literal["bars", "line", "pictures", "table"]
    key: str
    x: str | None = None
    x_label: str | None = None
    log_x: bool = False


def sections_of(study: Study) -> dict[str, list[Panel]]:
    if study.method not in LOSS_TERMS:
        raise InputError(f"The study's method is '{study.method}'. Expected one of: {', '.join(LOSS_TERMS)}.")
    trials = study.trials()
    metrics = study.metrics or DEFAULT_METRICS[study.method]
    results = [metric if metric.startswith(("latency/", "test/")) else f"test/{metric}" for metric in metrics]
    sections = {"Results": [Panel("table", "tables/scores"), *(Panel("bars", key) for key in results)]}
    if any("SparsityAblation" in argument for trial in trials for argument in trial.args):
        sections["Sparsity"] = [_curve(curves.POINTS), Panel("table", "tables/sparsity")]
    if study.method == "starrygazer":
        sections["Errors"] = [_curve(curve) for curve in ERROR_CURVES]
    if any(trial.command == "run" for trial in trials):
        keys = [f"train/{term}" for term in ("loss", "lr", *LOSS_TERMS[study.method])]
        lines = [Panel("line", key, STEP, "Step") for key in (*keys, "val/loss")]
        sections["Training"] = [*lines, Panel("pictures", "pictures/val")]
    # Every run previews the split's first frames, so pictures/test shows the same ones for each.
    pictures = [Panel("pictures", "pictures/test"), Panel("pictures", "pictures/worst")]
    sections["Frames"] = [*pictures, Panel("table", "tables/frames")]
    return sections


def build_workspace(study: Study, entity: str, project: str) -> Any:
    """The study's runs, grouped by variant, so that a curve or a bar is the mean over seeds."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb_workspaces.workspaces as workspaces

    sections = [
        workspaces.Section(name=name, panels=[_build_panel(panel) for panel in panels], is_open=True)
        for name, panels in sections_of(study).items()
    ]
    runs = workspaces.RunsetSettings(
        filters=[workspaces.Config("study") == study.name], groupby=[workspaces.Config("variant")]
    )
    return workspaces.Workspace(
        entity=entity, project=project, name=study.name, sections=sections, runset_settings=runs
    )


def publish(study: Study, entity: str, project: str, out: Path | None, save: bool) -> None:
    if save and not logged_in():
        raise InputError("Saving a workspace needs a W&B login. Run 'wandb login' first.")
    workspace = build_workspace(study, entity, project)
    for name, panels in sections_of(study).items():
        print(f"{name}: {', '.join(panel.key for panel in panels)}")
    if out:
        write_text(out, workspace._to_model().spec.model_dump_json(by_alias=True, exclude_none=True, indent=2))
        print(f"Wrote {out}")
    print(workspace.save().url if save else "Add --save --entity NAME to create this workspace in W&B.")


def _curve(curve: curves.Curve) -> Panel:
    return Panel("line", curve.y_key, curve.x_key, curve.x_label, log_x=curve in LOG_AXES)


def _build_panel(panel: Panel) -> Any:
    import wandb_workspaces.reports.v2 as panels

    if panel.kind == "table":
        return panels.WeavePanelSummaryTable(table_name=panel.key)
    if panel.kind == "pictures":  # a row for each run, and a column for each frame
        return panels.MediaBrowser(
            title=panel.key, media_keys=[panel.key], mode="grid", grid_x_axis="index", grid_y_axis="run"
        )
    if panel.kind == "bars":
        return panels.BarPlot(title=panel.key, metrics=[panel.key], groupby_aggfunc="mean", groupby_rangefunc="stddev")
    return panels.LinePlot(
        title=panel.key,
        x=panel.x,
        y=[panel.key],
        title_x=panel.x_label,
        log_x=panel.log_x,
        groupby_aggfunc="mean",
        groupby_rangefunc="minmax",
    )
