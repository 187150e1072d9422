"""What the figures show."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from experiments.reports.choices import FigureChoices
from experiments.reports.figures import number_styles, study_figures
from experiments.reports.frames import PicturedFrames
from experiments.reports.summary import summarise
from tests.experiments.reports.examples import add_gallery, fake_run


def figures(**choices):
    (summary,) = summarise([Path("s")], None, None)
    with ExitStack() as galleries:
        pictured = [PicturedFrames(group, galleries) for group in summary.groups]
        figures = study_figures(summary, pictured, FigureChoices(**choices), number_styles([summary]))
        return {drawn.name: drawn.figure for drawn in figures}


def lines(figure):
    return [line.get_xydata().tolist() for line in figure.axes[0].lines]


def frames_shown(**choices):
    return [text.get_text() for text in figures(**choices)["frames"].texts if text.get_text().startswith("f")]


def test_frames_are_chosen_by_name_by_difference_or_at_random():
    add_gallery(fake_run("s/a", "a", [5] * 8), range(8))
    add_gallery(fake_run("s/b", "b", [5, 1, 5, 8, 5, 6, 5, 5]), range(8))
    assert frames_shown(frames=["f7", "f2"]) == ["f7", "f2"]
    assert frames_shown(differ=["a", "b"], count=2) == ["f1", "f3"]
    assert frames_shown(seed=1, count=2) == frames_shown(seed=1, count=2) != frames_shown(seed=2, count=2)


def test_the_methods_that_differ_are_always_drawn():
    methods = list("abcdefghij")
    assert FigureChoices(differ=["a", "j"]).shown(methods) == list("abcdefgj")
    assert FigureChoices(methods=["j", "b"]).shown(methods) == ["j", "b"]


@pytest.mark.parametrize("with_truth", [True, False])
def test_a_layered_model_gets_its_layers_and_their_count(with_truth):
    add_gallery(fake_run("s/a", "a"), [0, 1], layers=4, with_truth=with_truth)
    found = figures(count=1)
    titles = {text.get_text() for text in found["layers-a"].texts}
    assert {"Layer 1", "Layer 4", "Count", "a"} <= titles and ("Truth" in titles) == with_truth
    assert "frames" not in found


def test_error_against_points_joins_the_column_groups():
    for count, errors in ((500, (1, 3)), (50, (4, 6))):
        for seed, error in enumerate(errors):
            fake_run(f"s/{count}/{seed}", "a", [error], seed, points=f"uniform:{count}")
    figure = figures()["points"]
    assert lines(figure) == [[[50, 5], [500, 2]]] and figure.axes[0].get_xscale() == "log"


def test_recorded_curves_are_drawn_in_the_tables_unit():
    folder = fake_run("s/a", "a", scores={"latency/total_ms": 20}, data="KittiDC")
    rows = ["distance,1,0.5,5000", "distance,2,1,5000", "distance,4,9,1", "edge_distance,0,2,9"]
    rows += ["sparsification,0,1,1", "oracle,0,0.5,1"]
    (folder / "pictures").mkdir()
    (folder / "pictures/curves.csv").write_text("\n".join(["curve,x,mae,size", *rows]))
    found = figures()
    assert lines(found["distance"]) == [[[1, 500], [2, 1000]]]
    assert lines(found["edges"]) == [[[0, 2000]]]
    assert lines(found["sparsification"]) == [[[0, 1000]], [[0, 500]]]
    assert lines(found["time"]) == [[[20, 1500]]]


def test_a_training_curve_follows_a_run_that_was_killed_and_resumed():
    folder = fake_run("s/a", "a")
    for version, rows in ((9, "0,5,\n1,4,\n2"), (10, "1,3,\n2,2,\n2,,7\n")):
        (folder / f"logs/version_{version}").mkdir(parents=True)
        (folder / f"logs/version_{version}/metrics.csv").write_text(f"step,train/loss,val/loss\n{rows}")
    found = figures()
    assert lines(found["training-loss"]) == [[[1, 5], [2, 3], [3, 2]]]
    assert lines(found["validation-loss"]) == [[[3, 7]]]


def test_a_method_keeps_its_style_across_studies():
    for study, variants in (("s", "ab"), ("t", "bc")):
        for variant in variants:
            fake_run(f"runs/{study}/{variant}", variant, study=study)
    summaries = summarise([Path("runs")], None, reference="c")
    assert number_styles(summaries) == {"a": 0, "b": 1, "c": 2}
    assert [summary.reference for summary in summaries] == ["a", "c"]
