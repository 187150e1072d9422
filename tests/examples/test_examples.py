"""The examples run as docs/own-method.md says."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import onnxruntime
import pytest

from tests.support.runs import reported, results

ROOT = Path(__file__).parents[2]


@pytest.fixture
def python(cli, monkeypatch):
    for path in (ROOT / "examples").glob("*.*"):
        shutil.copy(path, ".")

    def run(script, *args):
        monkeypatch.setattr(sys, "argv", [script, *args])
        runpy.run_path(script, run_name="__main__")

    yield run
    sys.modules.pop("lab", None)


def test_the_plain_trainer(python, tiny_prior):
    python("plain_trainer.py", "--steps=1", "--scenes=8", f"--prior={tiny_prior}")
    assert results("runs/plain")["sparsity/uniform:500/model/rmse"] == pytest.approx(results("runs/plain")["test/rmse"])


def test_the_page_leads_from_a_network_to_a_report_and_an_onnx_file(cli, python, tiny_prior):
    recipe = Path("lab.yaml").read_text().replace("prior: compact", f"prior: '{tiny_prior}'")
    Path("lab.yaml").write_text(re.sub(r"max_steps: \d+", "max_steps: 2", recipe))
    study = Path("smoothness.yaml").read_text().replace("[0, 1]", "[0]")
    Path("smoothness.yaml").write_text(re.sub(r"  free:.*\n", "", study))
    page = (ROOT / "docs" / "own-method.md").read_text().partition("## A stock Trainer")[0]
    for line in re.findall(r"(?m)^(?:depthsuite|python) .*", page):
        program, *args = shlex.split(line.replace("--prior compact", f"--prior {tiny_prior}"), comments=True)
        {"depthsuite": cli, "python": python}[program](*args)
    rows = [name for folder in ("runs/compare", "runs/smoothness") for name, _ in reported(folder)]
    assert rows == ["linear", "mine", "global affine", "smooth"]
    assert [tensor.name for tensor in onnxruntime.InferenceSession("mine.onnx").get_inputs()] == ["image", "sparse"]


def test_the_page_quotes_the_examples_as_they_are():
    page = (ROOT / "docs" / "own-method.md").read_text().partition("## Other parts")[0]
    sources = "".join(path.read_text() for path in (ROOT / "examples").glob("*.*"))
    blocks = re.findall(r"(?s)```(?:python|yaml)\n(.*?)```", page)
    assert len(blocks) >= 5 and all(block in sources for block in blocks)
