"""The tables, compiled in a two-column paper."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from experiments.reports.latex import latex_tables
from tests.experiments.reports.examples import HOSTILE, fake_run, tables

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")

# CVPR's page.
PAPER = r"""\documentclass[10pt,twocolumn]{article}
\setlength{\textwidth}{6.875in}\setlength{\textheight}{8.875in}\setlength{\columnsep}{0.3125in}
\setlength{\oddsidemargin}{-0.2in}\setlength{\topmargin}{-0.5in}
\usepackage{booktabs,graphicx}
%s
\begin{document}\input{report}\end{document}
"""
NEVER_SHRINK = r"\renewcommand{\resizebox}[3]{#3}"


def compile_tables(preamble="", title="Title"):
    floats = [text for table in tables("s").values() for text in latex_tables(table, title, f"tab:{table.kind}")]
    Path("report.tex").write_text("\n\n".join(floats))
    Path("paper.tex").write_text(PAPER % preamble)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    compiled = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout
    assert not re.findall("Overfull.*|Float too large.*|multiply defined", compiled.stdout)
    return floats


def words():
    """Each word of the paper, with its left edge in points."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    boxes = subprocess.run(["pdftotext", "-bbox", "paper.pdf", "-"], capture_output=True, text=True, check=True).stdout
    return {word: float(left) for left, word in re.findall(r'<word xMin="([\d.]+)"[^>]*>([^<]*)<', boxes)}


@pytest.mark.parametrize(("methods", "patterns", "seeds"), [(3, 1, 1), (3, 4, 2), (45, 1, 1)])
def test_tables_fit_without_being_shrunk(methods, patterns, seeds):
    rng = np.random.default_rng(0)
    for method, pattern, seed in np.ndindex(methods, patterns, seeds):
        scores = {f"test/{name}": rng.random() for name in ("mae", "rel", "delta1")}
        points = f"uniform:{50 * (pattern + 1)}"
        name = f"method {method}" + " with a long name" * 3 * (patterns > 1)
        fake_run(f"s/{method}/{pattern}-{seed}", name, rng.random(3), seed, scores, data="KittiDC", points=points)
    floats = compile_tables(NEVER_SHRINK)
    assert floats[0].startswith(r"\begin{table*}" if patterns > 1 else r"\begin{table}")
    assert all(f"method {method} " in "".join(floats) for method in range(methods))


def test_any_name_compiles_and_stays_text():
    names = [HOSTILE, r"\input{paper} #1 ~^ }", "[x] *y", "*z", "naïve λ=1 深度 🙂", "W" * 200, 'a--b "c" `d`\n\ne']
    for place, name in enumerate(names):
        fake_run(f"s/{place}/0", name, [place, 2], points=HOSTILE + "M" * 60)
    Path("s/study.json").write_text(json.dumps({"published": {names[1]: {"rmse": 1}}}))
    compile_tables(title=" ".join(names))
    assert {r"\input{paper}", "#1", "[x]", "*z", "a--b"} <= words().keys()


def test_decimal_points_line_up():
    for name, errors in (("a", [1.25, 1.27]), ("b", [22.5]), ("c", [333.75, 353.75])):
        for seed, error in enumerate(errors):
            fake_run(f"s/{name}/{seed}", name, [error], seed)
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"rmse": 4444}}}))
    compile_tables()
    digit_width = 4.6  # in points
    numbers = {"1.26": 1, "22.50": 2, "343.75": 3, "4444": 4}  # and their digits before the point
    lefts = words()
    points = [lefts[number] + digits * digit_width for number, digits in numbers.items()]
    assert np.ptp(points) < 0.3
