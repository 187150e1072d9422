"""A report's four files."""

import base64
import io
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from depthsuite.drawing.plots import bars, curves
from depthsuite.files.atomic import write_text
from depthsuite.files.tables import csv_text
from experiments.reports.summary import Summary, summarise
from experiments.reports.tables import escape_markdown, latex, markdown, records_of, tables_of


def write_report(folders: list[Path], out: Path, metrics: list[str] | None = None, reference: str | None = None) -> str:
    """Write report.md, .tex, .csv and .html into ``out``, and return the Markdown."""
    summaries = summarise(folders, metrics, reference)
    sections = []
    markdown_parts = []
    latex_parts = []
    for summary in summaries:
        tables = tables_of(summary)
        sections.append((summary.title, tables, _plots(summary), _pictures(summary)))
        markdown_parts += [f"## {escape_markdown(summary.title)}", *map(markdown, tables)]
        latex_parts += [latex(table, summary.title) for table in tables]
    text = "\n\n".join(markdown_parts)
    page = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    write_text(out / "report.md", text + "\n")
    write_text(out / "report.tex", "\n\n".join(latex_parts) + "\n\n")
    write_text(out / "report.csv", csv_text([record for summary in summaries for record in records_of(summary)]))
    write_text(out / "report.html", page.render(sections=sections))
    return text


def _plots(summary: Summary) -> dict[str, str]:
    metric = summary.metrics[0]
    label = summary.heading(metric)
    values = {name: own for name in summary.variants if (own := summary.values(name, metric))}
    plots = {f"{label}; a dot for each seed": bars(values, label)}
    if rows := summary.sparsity():
        plots["By sparse pattern"] = curves(rows, "pattern", "rmse", "method", summary.heading("rmse"))
    return {caption: _embed(plot, "PNG") for caption, plot in plots.items()}


def _pictures(summary: Summary) -> dict[str, str]:
    """The first test frame of each variant."""
    firsts = {
        name: min(runs[0].folder.glob("pictures/test/**/*.png"), default=None)
        for name, runs in summary.variants.items()
    }
    return {f"{name}: {path.stem}": _embed(Image.open(path), "JPEG") for name, path in firsts.items() if path}


def _embed(picture: np.ndarray | Image.Image, encoding: str) -> str:
    encoded = io.BytesIO()
    Image.fromarray(np.asarray(picture)).save(encoded, encoding, quality=88)
    return f"data:image/{encoding.lower()};base64,{base64.b64encode(encoded.getbuffer()).decode()}"
