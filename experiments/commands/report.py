"""Turn run folders into tables, figures and one HTML page."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import count, existing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=existing, nargs="+", help="run folders, or folders that hold them")
    parser.add_argument("--out", type=Path, help="the folder to write to (default: report/ in the first)")
    parser.add_argument("--metrics", nargs="+", help="result names, such as rmse rel (default: the study's)")
    parser.add_argument("--reference", help="the variant that intervals compare with (default: the first)")
    figures = parser.add_argument_group("figures")
    figures.add_argument("--methods", nargs="+", default=[], metavar="NAME", help="to draw (default: the first 8)")
    frames = figures.add_mutually_exclusive_group()
    frames.add_argument("--frames", nargs="+", default=[], metavar="NAME", help="picture these frames")
    frames.add_argument(
        "--differ", nargs=2, default=[], metavar="METHOD", help="picture the frames on which two methods differ most"
    )
    frames.add_argument("--random", type=int, metavar="SEED", help="picture random frames (the default, with seed 0)")
    figures.add_argument("--count", type=count, default=3, help="how many frames, unless they are named (default: 3)")


def run(options: Namespace) -> None:
    from experiments.reports.choices import FigureChoices
    from experiments.reports.writing import write_report

    choices = FigureChoices(options.methods, options.frames, options.differ, options.count, options.random or 0)
    out = options.out or options.runs[0] / "report"
    print(write_report(options.runs, out, options.metrics, options.reference, choices))
    print(f"Wrote report.html, .md, .tex, .csv and figures/ in {out}")
