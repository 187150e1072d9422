"""``fit`` on each data module, beside the same steps on a batch that is already in memory."""

import os
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain, cycle, islice, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from lightning import Callback

from benchmarks.harness import Timing, row
from depthsuite.batches import Batch
from experiments.training.arguments import Arguments
from experiments.training.resolver import resolve

# Loaded and held batches take turns in one run. A turn on a GPU outlasts what its loaders have queued.
STEPS_A_TURN, TURNS = (300, 4) if torch.cuda.is_available() else (1, 16)
STEPS = 2 * (TURNS + 1) * STEPS_A_TURN


class _Clock(Callback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, *_: Any) -> None:
        self.ends.append(time.perf_counter())


def rows(options: Namespace) -> Iterator[str]:
    trees = import_module("tests.support.trees")  # the generated data sets, which only a clone has

    with TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["DEPTHSUITE_CACHE"] = name
        completion = ["--data.prior=compact", "--data.batch_size=2"]
        cases = {
            "NYU": ("starrygazer/nyu", trees.nyu(folder / "nyu", "densedepth"), completion),
            "KITTI DC": (
                "starrygazer/kitti",
                trees.kitti(folder / "kitti", "bpnet"),
                [*completion, "--data.batch_size=1"],
            ),
            "Rendered Handpose": ("starrygazer/handpose", trees.handpose(folder / "rhd"), completion),
            "a folder": ("starrygazer/folder_sparse", trees.folder(folder / "own", size=(480, 640)), completion),
            "a folder of 12-megapixel photos": (
                "starrygazer/folder_sparse",
                trees.folder(folder / "phone", ("rgb", "sparse"), size=(3000, 4000)),
                completion,
            ),
            "rendered scenes": ("starrygazer/rendered", None, ["--data.scenes=[12,1,1]"]),
            "LayeredDepth-Syn, ViT-S": (
                "seegroup/syn",
                trees.layered_synthetic(folder / "syn", (720, 1280)),
                ["--model.network.encoder=small", "--model.pretrained=null", "--data.batch_size=1"],
            ),
        }
        for label, (recipe, root, flags) in cases.items():
            location = [f"--data.root={root}"] if root else []
            held, loaded = _step_times([f"--config={recipe}", *location, *flags], folder / "run")
            yield row(f"A step of fit on {label}; peer is a batch in memory", held, loaded)


def _step_times(args: list[str], folder: Path) -> list[Timing]:
    """The median step on a held batch and on loaded ones, after a turn of each to warm up."""
    off = [f"--trainer.{name}=false" for name in ("logger", "enable_checkpointing", "enable_progress_bar")]
    length = f"--trainer.max_steps={STEPS}", "--trainer.limit_val_batches=0"
    cli = resolve("fit", Arguments.parse([*args, *off, *length])).cli
    data: Any = cli.build_data()
    module = cli.build_module()
    trainer = cli.build_trainer(folder)
    clock = _Clock()
    vars(trainer)["callbacks"] = [clock]
    data.train_dataloader = partial(_InTurns, data.train_dataloader)
    trainer.fit(module, datamodule=data)
    turns = np.diff(clock.ends[STEPS_A_TURN - 1 :: STEPS_A_TURN])[1:] / STEPS_A_TURN
    return [Timing(float(np.median(turns[first::2])), 0) for first in (0, 1)]


class _InTurns:
    def __init__(self, make_loader: Callable[[], Iterable[Batch]]) -> None:
        self.make_loader = make_loader

    def __len__(self) -> int:
        """Without a length Lightning would fetch a batch ahead, and so in the other turn."""
        return STEPS

    def __iter__(self) -> Iterator[Batch]:
        loaded = chain.from_iterable(repeat(self.make_loader()))
        held = repeat(next(loaded))
        for source in cycle((held, loaded)):
            yield from islice(source, STEPS_A_TURN)
