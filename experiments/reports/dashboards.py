"""A study's W&B workspace, as code."""

import os
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from depthsuite.files.atomic import write_text
from experiments.sweeps.study import Study
from experiments.training.tracking import logged_in

LOSS_TERMS = {"starrygazer": (), "seegroup": ("intensity", "gradient")}


def panel_keys(study: Study) -> dict[str, dict[str, list[str]]]:
    """The logged keys that each section shows, by kind of panel."""
    trials = study.trials()
    results = [metric if metric.startswith("latency/") else f"test/{metric}" for metric in study.metrics]
    sections = {"Results": {"bars": results}, "Pictures": {"media": ["pictures/test", "pictures/worst"]}}
    if any(trial.command == "run" for trial in trials):
        terms = [f"train/{term}" for term in ("loss", "lr", *LOSS_TERMS[study.method])]
        sections["Training"] = {"lines": [*terms, "val/loss"], "media": ["pictures/val"]}
    sections["Frames"] = {"tables": ["tables/frames"]}
    if any("SparsityAblation" in argument for trial in trials for argument in trial.args):
        sections["Sparsity"] = {"media": ["pictures/sparsity"], "tables": ["tables/sparsity"]}
    return sections


def build_workspace(study: Study, entity: str, project: str) -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces

    builders: dict[str, Any] = {
        "bars": lambda key: panels.BarPlot(
            title=key, metrics=[key], groupby_aggfunc="mean", groupby_rangefunc="stddev"
        ),
        "lines": lambda key: panels.LinePlot(title=key, x="trainer/global_step", y=[key]),
        "media": lambda key: panels.MediaBrowser(media_keys=[key], num_columns=1),
        "tables": lambda key: panels.WeavePanelSummaryTable(table_name=key),
    }
    sections = [
        workspaces.Section(
            name=name, panels=[builders[kind](key) for kind, keys in kinds.items() for key in keys], is_open=True
        )
        for name, kinds in panel_keys(study).items()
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
    for name, kinds in panel_keys(study).items():
        print(f"{name}: {', '.join(key for keys in kinds.values() for key in keys)}")
    if out:
        write_text(out, workspace._to_model().spec.model_dump_json(by_alias=True, exclude_none=True, indent=2))
    print(workspace.save().url if save else "Add --save --entity NAME to create this workspace in W&B.")
