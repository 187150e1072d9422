"""The manual's commands parse and its links lead somewhere; the README's commands run."""

import re
import shlex
from pathlib import Path

import pytest

from depthsuite.scenes import render_scene
from experiments.configs import locate
from experiments.main import TRAINER_COMMANDS, _parser
from tests.support import trees
from tests.support.runs import config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_ELSEWHERE = ("own-method.md",)  # by tests/examples


def commands(page):
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^depthsuite (.*)", page.read_text())]


def is_a_runs_own(path):
    return path.suffix == ".ckpt" or path.name in ("config.yaml", "results.json")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_exist(page, monkeypatch):
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda path: exists(path) or not is_a_runs_own(path))
    for name, *args in [] if page.name in RUN_ELSEWHERE else commands(page):
        if name not in TRAINER_COMMANDS:
            options, flags = _parser().parse_known_args([name, *args])
            assert "flags" in options or not flags
            assert "study" not in options or locate(options.study, "studies")
        elif not any("RUN" in arg for arg in args):
            assert config(name if "--ckpt_path" in args else "fit", *args)["model"]
    monkeypatch.undo()
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def test_the_readme_commands_run(cli, tmp_path, downloaded):
    downloaded("facebook/dinov2-small")
    room = render_scene(10**9, "room", (192, 256))
    trees.save(tmp_path / "photo.jpg", room.image)
    trees.save(tmp_path / "sparse.png", trees.sixteen(trees.thinned(room.layers[0]), 1000))
    trees.nyu(tmp_path / "DIR", "h5")
    brief = ["--trainer.max_steps=1", "--data.limit=2", "--data.batch_size=1"]
    extras = {"run": brief, "sweep": brief}
    for name, *args in commands(ROOT / "README.md"):
        cli(name, *args, *extras.get(name, []))
    assert (tmp_path / "dense.png").exists()


def test_the_demo_runs(cli, tmp_path, downloaded):
    downloaded("facebook/dinov2-small")
    printed = cli("demo", "--trainer.max_steps=1", "--data.limit=1", "--data.batch_size=1")
    assert all(word in printed for word in ("segment affine", "motorcycle", "one opaque layer"))
    assert len(list(tmp_path.glob("runs/demo-*/*.png"))) == 2
