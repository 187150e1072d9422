"""Turn run folders into Markdown, LaTeX and CSV tables and one HTML page."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import existing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=existing, nargs="+", help="run folders, or folders that hold them")
    parser.add_argument("--out", type=Path, help="the folder to write to (default: report/ in the first)")
    parser.add_argument("--metrics", nargs="+", help="result names, such as rmse rel (default: the study's)")
    parser.add_argument("--reference", help="the variant that intervals compare with (default: the first)")


def run(options: Namespace) -> None:
    from experiments.reports.writing import write_report

    out = options.out or options.runs[0] / "report"
    print(write_report(options.runs, out, options.metrics, options.reference))
    print(f"Wrote report.html, .md, .tex and .csv in {out}")
