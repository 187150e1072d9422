"""The page, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from experiments.reports import page
from experiments.reports.frames import PicturedFrames
from experiments.reports.summary import summarise
from tests.experiments.reports.examples import HOSTILE, add_gallery, fake_run

QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
PHONE_WIDTH = 375
# Uses the page, in a frame of a phone's width, and writes what it saw into its own body.
VISITOR = """<iframe src="s/report/report.html" style="width: %dpx; height: 700px; border: 0"></iframe><script>
onload = async () => {
  const page = frames[0].document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const find = (selector) => page.querySelector(selector);
  const names = () => [...find("table").querySelectorAll("tbody th")].map((cell) => cell.textContent);
  const listed = () => all("[name=frame] option").map((option) => option.textContent);
  const choose = (name, value) => {
    find(`[name=${name}]`).value = value;
    find(`[name=${name}]`).dispatchEvent(new Event("change"));
  };
  const seen = {};
  const rmse = all("table button")[2];
  rmse.click(); seen.ascending = names();
  rmse.click(); seen.descending = names();
  seen.byGap = listed();
  choose("order", "right"); seen.rightBetter = listed();
  choose("right", 2); seen.third = listed();
  find("[name=next]").click();
  seen.scores = [find(".left-score").textContent, find(".right-score").textContent];
  seen.pictures = [find("img.left").src, find("img.right").src];
  const box = find(".wipe").getBoundingClientRect();
  find(".wipe").dispatchEvent(new PointerEvent("pointermove", { buttons: 1, clientX: box.left + box.width / 4 }));
  seen.clip = frames[0].getComputedStyle(find("img.right")).clipPath;
  await Promise.all(all("img").map((image) => image.complete || new Promise((done) => { image.onload = done; })));
  seen.broken = all("img").filter((image) => !image.naturalWidth).length;
  seen.outside = all("[src], [href]").filter((element) => !element.src?.startsWith("data:")).length;
  seen.width = page.documentElement.scrollWidth;
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


def browser_data(text):
    return json.loads(re.search(r'<script type="application/json">(.*?)</script>', text)[1])


def test_tables_sort_and_frames_can_be_browsed_on_a_phone(cli, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    for place, (name, errors) in enumerate((("a", [9, 9, 9]), (HOSTILE, [8, 14, 11]), ("c", [2, 1, 3]))):
        add_gallery(fake_run(f"s/{place}/0", name, errors), [error / 4 for error in errors])
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"rmse": 5}}}))
    cli("report", "s", "--count=1")
    Path("visitor.html").write_text(VISITOR % PHONE_WIDTH)
    flags = [f"--{flag}" for flag in [*QUIET.split(), "disable-sync", "allow-file-access-from-files"]]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    flags += [f"--user-data-dir={tmp_path}/profile", "--virtual-time-budget=5000", "--dump-dom"]
    shown = subprocess.run([browser, *flags, (tmp_path / "visitor.html").as_uri()], capture_output=True, timeout=120)
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout.decode())[1]))
    assert seen["ascending"] == ["c", "a", HOSTILE, "Paper (published) †"]
    assert seen["descending"] == [HOSTILE, "a", "c", "Paper (published) †"]
    assert seen["byGap"] == ["f1: -5", "f2: -2", "f0: +1"]
    assert seen["rightBetter"] == ["f0: +1", "f2: -2", "f1: -5"]
    assert seen["third"] == ["f1: +8", "f0: +7", "f2: +6"]
    assert seen["scores"] == ["a: RMSE (m) 9", "c: RMSE (m) 2"]
    left, _, right = browser_data(Path("s/report/report.html").read_text("utf-8"))["frames"][0]["predictions"]
    assert [source.partition(",")[2] for source in seen["pictures"]] == [left, right] and left != right
    assert float(re.search(r"([\d.]+)%", seen["clip"])[1]) == pytest.approx(25, abs=1)
    assert (seen["broken"], seen["outside"]) == (0, 0)
    assert seen["width"] <= PHONE_WIDTH


@pytest.mark.parametrize(("limit", "has_all"), [(200_000, True), (60_000, False)])
def test_the_page_keeps_to_its_size_and_says_how_many_frames_it_holds(monkeypatch, limit, has_all):
    monkeypatch.setattr(page, "PAGE_BYTES", limit)
    add_gallery(fake_run("s/a", "a", [1] * 16), [0] * 16, size=(150, 200))
    (summary,) = summarise([Path("s")], None, None)
    with ExitStack() as galleries:
        text = page.render_page([page.PageSection("Title", [], [PicturedFrames(summary.groups[0], galleries)])])
    shown = len(browser_data(text)["frames"])
    assert len(text.encode()) <= limit
    assert (shown == 16) == has_all and f"{shown} of 16 frames" in text
