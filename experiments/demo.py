"""The work of ``depthsuite demo``."""

import contextlib
import io
from pathlib import Path

import numpy as np
import skimage.data
import torch

from depthsuite import Completer, LayerEstimator
from depthsuite.completion.networks.baselines import BASELINES, Linear
from depthsuite.completion.patterns import Pattern
from depthsuite.drawing.pictures import completion_sheet, layers_sheet
from depthsuite.files.images import write_picture
from depthsuite.metrics import score_images
from depthsuite.records.results import read_results
from depthsuite.runtime.seeding import seeded
from depthsuite.scenes.library import SceneLibrary
from experiments.configs import as_flags, new_folder
from experiments.terminal import print_table
from experiments.training import runs

# Middlebury 2014's motorcycle, as scikit-image ships it: focal length x baseline, and the offset.
PIXEL_METRES, DISPARITY_OFFSET = 994.978 * 0.193001, 31.086


def run_demo(root: Path, flags: list[str]) -> None:
    folder = new_folder(root, "demo")

    def table(title: str, metrics: dict[str, str], methods: dict[str, tuple[str, str, dict]]) -> None:
        rows = []
        for index, (name, (command, recipe, settings)) in enumerate(methods.items()):
            print(f"{name} ...", flush=True)
            place = {
                "run_dir": str(folder / f"{recipe.partition('/')[0]}-{index}"),
                "wandb.mode": "disabled",
                "wandb.variant": name,
            }
            quiet = contextlib.redirect_stdout(io.StringIO()) if command == "test" else contextlib.nullcontext()
            with quiet:
                results = read_results(
                    runs.run(command, [f"--config={recipe}", *as_flags(place | settings), *flags], report=False)
                )
            rows.append([name, *(f"{results[f'test/{key}']:.3f}" for key in metrics.values())])
        print_table(["method", *metrics], rows, title)

    baselines = {
        name.replace("_", " "): ("test", "starrygazer/demo", {"model.network": cls.__name__})
        for name, cls in BASELINES.items()
    }
    table(
        "Completion: rendered scenes, 500 points",
        {"RMSE (m)": "rmse", "Rel": "rel"},
        {
            "StarryGazer, trained just now without truth": ("run", "starrygazer/demo", {}),
            **baselines,
            "shipped refiner": ("test", "starrygazer/demo", {"ckpt_path": "refiner"}),
        },
    )
    _motorcycle(folder / "motorcycle.png")
    table(
        "Layers: rendered scenes, tuples that touch glass",
        {
            "pairs right": "layer_all/pairs/all",
            "quadruplets right": "layer_all/quads/all",
            "count error": "count_error",
        },
        {
            "SeeGroup, trained just now": ("run", "seegroup/demo", {}),
            "one opaque layer": (
                "test",
                "seegroup/demo",
                {"model.network": "OpaqueLayer", "model.cache_tokens": False},
            ),
            "shipped layers": ("test", "seegroup/demo", {"ckpt_path": "compact_layers"}),
        },
    )
    glass = SceneLibrary("test", ("glass_tabletop",), (294, 392))[1].image
    write_picture(folder / "layers.png", layers_sheet(glass, LayerEstimator("compact_layers")(glass).depth))
    print(f"Pictures: {folder / 'motorcycle.png'}, {folder / 'layers.png'}, and pictures/ in each run's folder.")


def _motorcycle(picture: Path) -> None:
    photo, _, disparity = skimage.data.stereo_motorcycle()
    truth = np.where(np.isfinite(disparity), PIXEL_METRES / (disparity + DISPARITY_OFFSET), 0).astype(np.float32)
    target = torch.from_numpy(truth)[None, None]
    with seeded(0):
        sparse = Pattern("uniform:500")(target, {})
    result = Completer(prior="compact")(photo, sparse[0, 0].numpy())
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
