"""Which runs share a row or a column, and what the cells say."""

import json
import math
from pathlib import Path

import pytest

from depthsuite.errors import InputError
from experiments.reports.markdown import markdown_table
from experiments.reports.metrics import describe_metric
from experiments.reports.tables import BEST, SECOND
from tests.experiments.reports.examples import fake_run, tables, texts


def test_a_sweep_over_points_has_a_row_for_each_method_and_a_group_for_each_pattern():
    for method, error in (("a", 1), ("b", 2)):
        for count in (50, 500):
            points = f"uniform:{count}"
            config = {"data": {"init_args": {"points": points}}}
            fake_run(f"s/{method}/{count}", f"{method} points={points}", [error / count], config=config, points=points)
    table = tables("s")["results"]
    assert list(table.groups) == ["NYU, 50 points", "NYU, 500 points"]
    assert texts(table) == {"a": ["0.0200", "0.00200"], "b": ["0.0400", "0.00400"]}


def test_each_data_set_has_its_own_group_and_unit():
    fake_run("s/a/kitti", "a", [0.75], data="KittiDC", points="sensor")
    fake_run("s/a/nyu", "a", [0.125])
    fake_run("s/b/nyu", "b", [0.25])
    table = tables("s")["results"]
    assert [(column.group, column.metric.heading) for column in table.columns] == [
        ("KITTI, sensor", "RMSE (mm) ↓"),
        ("NYU, 500 points", "RMSE (m) ↓"),
    ]
    assert texts(table) == {"a": ["750.0", "0.1250"], "b": ["\N{EN DASH}", "0.2500"]}


@pytest.mark.parametrize(
    ("key", "values"),
    [("sparse", ("lidar", "tof")), ("root", ("/d/a", "/d/b")), ("depth_range", ("0,50", "0,80")), ("seed", (0, 1))],
)
def test_other_conditions_get_groups_that_name_them(key, values):
    for place, value in enumerate(values):
        folder = fake_run(f"s/{place}", "a", data="Folder", content=str(place))
        results = json.loads((folder / "results.json").read_text())
        (folder / "results.json").write_text(json.dumps(results | {f"protocol/{key}": value}))
    first, second = tables("s")["results"].groups
    assert str(values[0]).removeprefix("/d/").replace(",", " to ") in first and first != second


@pytest.mark.parametrize("key", ["frames", "truth", "truth_folder", "scale", "content", "batches"])
def test_other_frames_or_truth_of_one_data_set_are_refused(key):
    fake_run("s/a", "a", **{key: 1})
    fake_run("s/b", "b", **{key: 2})
    with pytest.raises(InputError, match=f"{key} is 1 and 2"):
        tables("s")


def test_other_frames_are_refused_across_patterns_too():
    fake_run("s/a", "a", frames="x")
    fake_run("s/b", "a", frames="y", points="uniform:50")
    with pytest.raises(InputError, match="frames is x and y"):
        tables("s")


def test_runs_are_seeds_only_if_nothing_else_differs():
    fake_run("s/0", "a", seed=0, config={"model": {"lr": 1}})
    fake_run("s/1", "a", seed=1, config={"model": {"lr": 1}})
    fake_run("s/again", "a", seed=0, config={"model": {"lr": 1}})
    fake_run("s/other", "a", seed=2, config={"model": {"lr": 2}})
    assert tables("s")["results"].seeds == {"a (0)": "2", "a (again)": "1", "a (other)": "1"}


@pytest.mark.parametrize("points", ["uniform:500", "uniform:50"])
def test_folders_of_one_name_are_not_one_method(points):
    fake_run("s/a/test", None, config={"model": "Linear"})
    fake_run("s/b/test", None, config={"model": "Nearest"}, points=points)
    assert tables("s")["results"].methods == ["a/test", "b/test"]


def test_no_lost_seed_is_hidden():
    fake_run("s/a/0", "a", seed=0)
    fake_run("s/a/1", "a", seed=1, finished=False)
    fake_run("s/a/2", "a", [math.nan], seed=2)
    fake_run("s/b/0", "b", [math.nan])
    fake_run("s/c/0", "c", finished=False)
    Path("s/study.json").write_text(json.dumps({"variants": ["a", "b", "c", "d"]}))
    table = tables("s")["results"]
    assert table.seeds == {"a": "1 of 3", "b": "0 of 1"}
    assert "Failed or not finished: c (0 of 1), d." in table.caption


def test_ranks_follow_the_direction_and_leave_out_published_figures():
    for name, error, accuracy in (("a", 0.3, 0.9), ("b", 0.2, 0.8), ("c", 0.20001, 0.7), ("d", 10.4, 0.6)):
        fake_run(f"s/{name}/0", name, [error], scores={"test/delta1": accuracy, "test/mine": error})
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"rmse": 0.1, "rel": 0.012}}}))
    found = tables("s", metrics=["rmse", "delta1", "mine"])
    ranks = [[cell.rank for cell in column.cells.values()] for column in found["results"].columns]
    assert ranks == [[SECOND, BEST, BEST, 0], [BEST, SECOND, 0, 0], [0, 0, 0, 0]]
    text = markdown_table(found["results"])
    assert "| a | 1 | <ins>0.300</ins> | **0.9000** | 0.300 |" in text
    assert "| Paper (published) † |  | 0.1 |" in text
    assert "| Paper (published) † | 0.012 |" in markdown_table(found["published"])


def test_published_figures_never_stand_under_rendered_scenes():
    fake_run("s/a/0", "a", data="RenderedScenes", scenes="v1")
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"rmse": 0.1}}}))
    found = tables("s")
    assert not found["results"].published_rows and len(found["published"].published_rows) == 1


def test_published_figures_by_pattern_join_the_sparsity_table():
    (fake_run("s/a/0", "a") / "sparsity.csv").write_text("pattern,method,rmse\nuniform:50,model,0.2\n")
    Path("s/study.json").write_text(json.dumps({"published": {"Paper": {"sparsity/uniform:50/rmse": 0.4}}}))
    found = tables("s")
    assert [(row.name, row.cells[0].text) for row in found["sparsity-1"].published_rows] == [("Paper", "0.4")]
    assert not found["results"].published_rows and "published" not in found


def test_a_baseline_of_the_ablation_is_not_averaged_over_priors():
    for name, fit in (("a", 0.3), ("b", 0.4)):
        rows = f"pattern,method,rmse\nuniform:50,model,0.2\nuniform:50,linear,0.5\nuniform:50,local_fit,{fit}\n"
        (fake_run(f"s/{name}", name) / "sparsity.csv").write_text(rows)
    assert texts(tables("s")["sparsity-1"]) == {
        "a": ["0.2000"],
        "b": ["0.2000"],
        "linear": ["0.5000"],
        "local fit (beside a)": ["0.3000"],
        "local fit (beside b)": ["0.4000"],
    }


@pytest.mark.parametrize(
    ("key", "heading"),
    [
        ("irmse", "iRMSE (1/km) ↓"),
        ("delta1", "δ₁ ↑"),
        ("layer_all/quads/all", "Quadruplets (%) ↑"),
        ("layer_first/pairs/all", "Pairs, first layer (%) ↑"),
        ("latency/total_ms", "Total time (ms) ↓"),
        ("mine", "mine"),
    ],
)
def test_headings(key, heading):
    assert describe_metric(key, "KittiDC").heading == heading
