"""The work of ``depthsuite demo``."""

import contextlib
import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import skimage.data
import torch
from lightning.pytorch.utilities import rank_zero_only

from depthsuite import Completer, LayerEstimator
from depthsuite.completion.networks.baselines import BASELINES, Linear
from depthsuite.completion.patterns import Pattern
from depthsuite.drawing.pictures import completion_sheet, layers_sheet
from depthsuite.files.images import write_picture
from depthsuite.metrics import score_images
from depthsuite.records.folder import new_folder, read_results
from depthsuite.runtime.seeding import seeded
from depthsuite.scenes.library import SceneLibrary
from experiments.terminal import print_table
from experiments.training import runs
from experiments.training.arguments import Arguments

# Middlebury 2014's motorcycle, as scikit-image ships it: focal length x baseline, and the offset.
PIXEL_METRES = 994.978 * 0.193001
DISPARITY_OFFSET = 31.086


class Row(NamedTuple):
    """One method in a table of the demo."""

    name: str
    command: str
    settings: dict[str, Any]


COMPLETION_ROWS = [
    Row("Guided refiner, trained just now without truth", "run", {}),
    *(Row(name.replace("_", " "), "test", {"model.network": cls.__name__}) for name, cls in BASELINES.items()),
    Row("shipped refiner", "test", {"ckpt_path": "refiner"}),
]
LAYERED_ROWS = [
    Row("SeeGroup, trained just now", "run", {}),
    Row("one opaque layer", "test", {"model.network": "OpaqueLayer", "model.cache_tokens": False}),
    Row("shipped layers", "test", {"ckpt_path": "compact_layers"}),
]
COMPLETION_METRICS = {"RMSE (m)": "rmse", "Rel": "rel"}
LAYERED_METRICS = {
    "pairs right": "layer_all/pairs/all",
    "quadruplets right": "layer_all/quads/all",
    "count error": "count_error",
}


def run_demo(root: Path, flags: Arguments) -> None:
    """On several devices, every rank runs this. All use the first rank's folder, and it alone prints and draws."""
    folder = new_folder(root, "demo")
    _show_completion(_run_rows(COMPLETION_ROWS, "starrygazer", folder, flags), folder)
    _show_layers(_run_rows(LAYERED_ROWS, "seegroup", folder, flags), folder)


def _run_rows(rows: list[Row], method: str, folder: Path, flags: Arguments) -> dict[str, Path]:
    """Returns the folder of each row's record."""
    records = {}
    for index, row in enumerate(rows):
        rank_zero_only(print)(f"{row.name} ...", flush=True)
        place = {
            "run_dir": str(folder / f"{method}-{index}"),
            "wandb.mode": "disabled",
            "study": method,
            "variant": row.name,
        }
        arguments = flags.after(place | row.settings, f"{method}/demo")
        with contextlib.redirect_stdout(io.StringIO()) if row.command == "test" else contextlib.nullcontext():
            records[row.name] = runs.run(row.command, arguments, report=False)
    return records


@rank_zero_only
def _show_completion(records: dict[str, Path], folder: Path) -> None:
    _print_scores(records, COMPLETION_METRICS, "Completion: rendered scenes, 500 points")
    _motorcycle(folder / "motorcycle.png")


@rank_zero_only
def _show_layers(records: dict[str, Path], folder: Path) -> None:
    _print_scores(records, LAYERED_METRICS, "Layers: rendered scenes, tuples that touch glass")
    glass = SceneLibrary("test", ("glass_tabletop",), (294, 392))[1].image
    write_picture(folder / "layers.png", layers_sheet(glass, LayerEstimator("compact_layers")(glass).depth))
    print(f"Pictures: {folder / 'motorcycle.png'}, {folder / 'layers.png'}, and pictures/ in each run's folder.")


def _print_scores(records: dict[str, Path], metrics: dict[str, str], title: str) -> None:
    rows = []
    for name, folder in records.items():
        results = read_results(folder)
        rows.append([name, *(f"{results[f'test/{key}']:.3f}" for key in metrics.values())])
    print_table(["method", *metrics], rows, title)


def _motorcycle(picture: Path) -> None:
    photo, _, disparity = skimage.data.stereo_motorcycle()
    truth = np.where(np.isfinite(disparity), PIXEL_METRES / (disparity + DISPARITY_OFFSET), 0).astype(np.float32)
    target = torch.from_numpy(truth)[None, None]
    with seeded(0):
        sparse = Pattern("uniform:500")(target, {})
    result = Completer()(photo, sparse[0, 0].numpy())
    depths = {
        "linear": Linear()(sparse, sparse, sparse).depth,
        "shipped refiner": torch.from_numpy(result.depth)[None, None],
    }
    rows = [
        [name, *(f"{float(score_images(depth, target)[key]):.3f}" for key in ("rmse", "rel"))]
        for name, depth in depths.items()
    ]
    print_table(["method", "RMSE (m)", "Rel"], rows, "Middlebury's motorcycle, 500 points")
    write_picture(picture, completion_sheet(photo, sparse[0, 0].numpy(), result.depth, truth=truth))
