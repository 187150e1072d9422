"""Adapt the shipped refiner to your own folder, with no dense truth.

With sparse depth it learns to predict measured points that are hidden from it; with photos alone,
from synthetic pairs. If the held-out frames don't improve, the shipped weights are kept.
Nothing goes to W&B without --wandb.mode online.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from experiments.commands.options import accept_flags, count, existing
from experiments.training.arguments import Arguments

FEW_POINTS = 0.02  # as a share of the first frame's pixels


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", type=existing, help="holds rgb/ and optionally sparse/, or just the photos")
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--prior", default="compact", help="the prior that you will complete with (default: compact)")
    parser.add_argument("--steps", type=count, default=500, help="training steps (default: 500)")
    accept_flags(parser, "--data.intrinsics FILE")


def run(options: Namespace) -> None:
    if options.out.suffix != ".safetensors":
        raise InputError(f"--out is {options.out}; expected a name that ends in .safetensors.")
    settings = {
        "data.root": str(options.root),
        "data.prior": options.prior,
        "model.weights": "refiner",
        "trainer.max_steps": options.steps,
        "wandb.mode": "disabled",  # previews would show the user's own photos
    }
    flags = Arguments.parse(options.flags)
    from lightning.pytorch.utilities import rank_zero_only

    from depthsuite.records.folder import RunFolder
    from experiments.training import runs
    from experiments.training.resolver import resolve

    arguments = flags.after(settings, "starrygazer/folder")
    data: Any = resolve("fit", arguments).cli.build_data()
    if data.pattern.uses_sensor:
        measured_share = (data.frames("train")[0].read(False)["measured"] > 0).mean()
        recipe = "starrygazer/folder_points" if measured_share < FEW_POINTS else "starrygazer/folder_sparse"
        arguments = flags.after(settings, recipe)
    trained = RunFolder(runs.run("fit", arguments, report=False))
    validations = {}
    for weights in ("refiner", str(trained.chosen_checkpoint())):
        place = {"model.weights": weights, "run_dir": str(trained.new_evaluation("validate").path)}
        validations[weights] = runs.run("validate", arguments.then(place), report=False)
    # On several devices, every rank runs this command. Only the first is sure to find the records complete.
    rank_zero_only(_export_better)(validations, data.prior, options.out)


def _export_better(validations: dict[str, Path], prior: Any, out: Path) -> None:
    """``validations`` holds the folder for the shipped weights, and then that for the adapted ones."""
    from depthsuite.export.safetensors import export_safetensors
    from depthsuite.records.folder import read_results
    from depthsuite.weights.sources import open_weights

    losses = {weights: read_results(folder)["val/loss"] for weights, folder in validations.items()}
    before, after = losses.values()
    chosen = open_weights(min(losses, key=losses.__getitem__))
    export_safetensors(replace(chosen, header=replace(chosen.header, prior=prior)), out)
    verdict = "the adapted" if after < before else "no gain, so the shipped"
    print(f"Held-out loss went from {before:.4f} to {after:.4f}: {verdict} weights are in {out}")
