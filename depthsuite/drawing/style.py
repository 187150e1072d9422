"""The look of a paper's figures, and their files."""

import io
import textwrap
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure

COLUMN_INCHES = 3.25  # of a two-column paper, such as CVPR's
PAGE_INCHES = 6.875
DOTS_PER_INCH = 300
FONT_POINTS = 7

# Okabe and Ito's palette, which colour-blind readers can tell apart, with its faint yellow last.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<")  # one more than the colours, so that pairs seldom repeat

_SETTINGS: Any = {
    "font.size": FONT_POINTS,
    "axes.titlesize": FONT_POINTS,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.usetex": False,
    "text.parse_math": False,  # a name with dollar signs stays text
}

paper_style = matplotlib.rc_context(_SETTINGS)  # decorates every function that draws or saves a figure


@paper_style
def encode(figure: Figure, kind: Literal["pdf", "png"]) -> bytes:
    """The figure's file. It carries no date, so the same figure gives the same bytes."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=DOTS_PER_INCH, metadata={"CreationDate": None} if kind == "pdf" else None)
    return content.getvalue()


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """At most that many lines of ``width`` characters. More loses its middle, since names differ at the ends."""
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:
        parts = [*parts[: lines - 1], "…" + text[-(width - 1) :]]
    return "\n".join(parts)
