"""A report's files."""

import io
import re
import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from PIL import Image

from depthsuite.drawing.style import COLUMN_INCHES, encode
from depthsuite.files.atomic import write_bytes, write_text
from depthsuite.files.tables import csv_text
from experiments.reports.choices import FigureChoices
from experiments.reports.embedding import base64_webp
from experiments.reports.figures import Drawn, number_styles, study_figures
from experiments.reports.frames import PicturedFrames
from experiments.reports.latex import PREAMBLE, latex_tables
from experiments.reports.markdown import escape_markdown, markdown_table
from experiments.reports.page import PageFigure, PageSection, previews, render_page
from experiments.reports.spreadsheet import csv_rows
from experiments.reports.summary import Summary, summarise
from experiments.reports.tables import tables_of

LONGEST_SLUG = 80


def write_report(
    folders: list[Path],
    out: Path,
    metrics: list[str] | None = None,
    reference: str | None = None,
    choices: FigureChoices | None = None,
) -> str:
    """Write report.md, .tex, .csv and .html, and figures/STUDY/, into ``out``. Returns the Markdown."""
    choices = choices or FigureChoices()
    summaries = summarise(folders, metrics, reference)
    slugs = _slugs(summaries)
    rows = [row for summary in summaries for row in csv_rows(summary)]
    with ExitStack() as galleries:
        sections = [
            PageSection(
                summary.title, tables_of(summary), [PicturedFrames(group, galleries) for group in summary.groups]
            )
            for summary in summaries
        ]
        methods = dict.fromkeys(method for summary in summaries for method in summary.methods)
        names = dict.fromkeys(name for section in sections for frames in section.pictured for name in frames.names)
        choices.check(list(methods), list(names))
        styles = number_styles(summaries)
        for summary, section, slug in zip(summaries, sections, slugs, strict=True):
            _say_what_is_left_out(summary, choices)
            for drawn in study_figures(summary, section.pictured, choices, styles):
                section.figures.append(_save(drawn, out, f"figures/{slug}/{drawn.name}"))
            section.figures.extend(preview for frames in section.pictured for preview in previews(frames))
        page = render_page(sections, opening=choices.differ or choices.methods)
    markdown = []
    latex = [PREAMBLE]
    for summary, section, slug in zip(summaries, sections, slugs, strict=True):
        markdown += [f"## {escape_markdown(section.title)}", *map(markdown_table, section.tables)]
        for table in section.tables:
            latex += latex_tables(table, summary.subject or summary.name, f"tab:{slug}:{table.kind}")
    text = "\n\n".join(markdown)
    write_text(out / "report.md", text + "\n")
    write_text(out / "report.tex", "\n\n".join(latex) + "\n")
    write_text(out / "report.csv", csv_text(rows))
    write_text(out / "report.html", page)
    return text


def _save(drawn: Drawn, out: Path, file: str) -> PageFigure:
    png = encode(drawn.figure, "png")
    write_bytes(out / f"{file}.png", png)
    write_bytes(out / f"{file}.pdf", encode(drawn.figure, "pdf"))
    is_wide = drawn.figure.get_figwidth() > COLUMN_INCHES
    return PageFigure(drawn.caption, base64_webp(Image.open(io.BytesIO(png))), is_wide, f"{file}.pdf")


def _say_what_is_left_out(summary: Summary, choices: FigureChoices) -> None:
    shown = len(choices.shown(summary.methods))
    if not choices.methods and shown < len(summary.methods):
        print(
            f"The figures of {summary.title} show {shown} of {len(summary.methods)} methods. --methods chooses which.",
            file=sys.stderr,
        )


def _slugs(summaries: list[Summary]) -> list[str]:
    """For each study, a name of its own that is safe as a folder and in a LaTeX label."""
    slugs: list[str] = []
    for summary in summaries:
        plain = re.sub(r"[^a-z0-9]+", "-", summary.name.lower())[:LONGEST_SLUG].strip("-") or "runs"
        candidates = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
        slugs.append(next(slug for slug in candidates if slug not in slugs))
    return slugs
