"""The report as one HTML file that loads nothing from outside."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from PIL import Image

from depthsuite.errors import reading
from experiments.reports.browser import GRADIENT, MOST_PICTURES, browser_data, picture_count
from experiments.reports.embedding import base64_webp
from experiments.reports.frames import PicturedFrames
from experiments.reports.tables import BEST, SECOND, Table

PAGE_BYTES = 19_000_000  # under the 20 MB that mail and review sites commonly take
MOST_PREVIEWS = 8  # for a column group


@dataclass(frozen=True)
class PageFigure:
    """``file`` is its name in the report's folder, if it has one there."""

    caption: str
    webp: str
    is_wide: bool
    file: str = ""


@dataclass(frozen=True)
class PageSection:
    """One study. ``pictured`` has an item for each column group."""

    title: str
    tables: list[Table]
    pictured: list[PicturedFrames]
    figures: list[PageFigure] = field(default_factory=list)


def render_page(sections: list[PageSection], opening: Sequence[str] = ()) -> str:
    """The frame browsers share the bytes that the tables and the figures leave, and open on the methods named."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")
    template.globals.update(BEST=BEST, SECOND=SECOND, GRADIENT=GRADIENT)
    spare = PAGE_BYTES - len(template.render(sections=[(section, []) for section in sections]).encode())
    pictures = sum(picture_count(frames) for section in sections for frames in section.pictured)
    filled = []
    for section in sections:
        browsers = [
            browser_data(frames, spare * picture_count(frames) / pictures, min(MOST_PICTURES / pictures, 1))
            for frames in section.pictured
            if frames.names and spare > 0
        ]
        filled.append((section, [browser | {"opening": list(opening)} for browser in browsers if browser["frames"]]))
    return template.render(sections=filled)


def previews(frames: PicturedFrames) -> list[PageFigure]:
    """The preview of the first test frame, for the methods that have no gallery."""
    figures: list[PageFigure] = []
    for method, entry in frames.group.entries.items():
        path = min(entry.runs[0].folder.glob("pictures/test/**/*.png"), default=None)
        if path and method not in frames.methods and len(figures) < MOST_PREVIEWS:
            with reading(path, "a preview", Image.DecompressionBombError), Image.open(path) as picture:
                figures.append(PageFigure(f"{method}: {path.stem}", base64_webp(picture), is_wide=True))
    return figures
