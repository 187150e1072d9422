"""Build a study's W&B workspace.

Nothing is uploaded without --save.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.sweeps.study import load_study


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", help="a study's name or file")
    parser.add_argument("--small", action="store_true", help="for the study's small form")
    parser.add_argument("--entity", default="", help="the W&B user or team")
    parser.add_argument("--project", default="depthsuite")
    parser.add_argument("--out", type=Path, help="write the workspace as JSON")
    parser.add_argument("--save", action="store_true", help="create it in W&B; needs a login and --entity")


def run(options: Namespace) -> None:
    study = load_study(options.study, options.small)
    if options.save and not options.entity:
        options.parser.error("--save needs --entity")
    from experiments.reports.dashboards import publish

    publish(study, options.entity, options.project, options.out, options.save)
