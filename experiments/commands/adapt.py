"""Adapt the shipped refiner to your own folder, with no dense truth.

With sparse depth it learns to predict measured points that are hidden from it; with photos alone,
from synthetic pairs. If the held-out frames don't improve, the shipped weights are kept.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from depthsuite.errors import InputError
from experiments.commands.options import accept_flags, count, existing
from experiments.configs import as_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", type=existing, help="holds rgb/ and optionally sparse/, or just the photos")
    parser.add_argument("--out", type=Path, required=True, help="the .safetensors file to write")
    parser.add_argument("--prior", default="depth-anything-v2", help="the prior that you will complete with")
    parser.add_argument("--steps", type=count, default=500, help="training steps (default: 500)")
    accept_flags(parser, "--data.intrinsics FILE")


def run(options: Namespace) -> None:
    if options.out.suffix != ".safetensors":
        raise InputError(f"--out is {options.out}; expected a name that ends in .safetensors.")
    from dataclasses import replace

    from depthsuite.records.results import read_results
    from depthsuite.weights.sources import open_weights
    from experiments.training import runs

    settings = {
        "data.root": str(options.root),
        "data.prior": options.prior,
        "model.weights": "refiner",
        "trainer.max_steps": options.steps,
    }
    args = ["--config=starrygazer/folder", *as_flags(settings), *options.flags]
    if runs.configure("validate", args).datamodule.pattern.uses_sensor:
        args = ["--config=starrygazer/folder_sparse", *args[1:]]
    before = read_results(runs.run("validate", args, report=False))["val/loss"]
    best = runs.run("fit", args, report=False) / "checkpoints" / "best.ckpt"
    after = read_results(runs.run("validate", [f"--ckpt_path={best}"], report=False))["val/loss"]
    chosen = open_weights(best if after < before else "refiner")
    replace(chosen, header={**chosen.header, "prior": options.prior}).export(options.out)
    verdict = "the adapted" if after < before else "no gain, so the shipped"
    print(f"Held-out loss went from {before:.4f} to {after:.4f}: {verdict} weights are in {options.out}")
