"""``fit`` on each data module, beside the same steps on a batch that is already in memory."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from lightning import Callback

from benchmarks.harness import Timing, row
from experiments.runs import configure

STEPS, ROUNDS = 8, 3


class _Clock(Callback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, *_: Any) -> None:
        self.ends.append(time.perf_counter())


def rows(options: Namespace) -> Iterator[str]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import trees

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
            "rendered scenes": ("starrygazer/rendered", None, ["--data.scenes=[12,1,1]"]),
            "LayeredDepth-Syn, ViT-S": (
                "seegroup/syn",
                trees.layered_synthetic(folder / "syn", (720, 1280)),
                ["--model.network.encoder=small", "--model.pretrained=null", "--data.batch_size=1"],
            ),
        }
        for label, (recipe, root, flags) in cases.items():
            args = [f"--config={recipe}", *[f"--data.root={root}"] * bool(root), *flags, f"--run_dir={folder / 'run'}"]
            rounds = [[_step_time(args, in_memory) for in_memory in (True, False)] for _ in range(ROUNDS)]
            held, loaded = (Timing(median(times), 0) for times in zip(*rounds, strict=True))
            yield row(f"A step of fit on {label}; peer is a batch in memory", held, loaded)


def _step_time(args: list[str], in_memory: bool) -> float:
    off = [f"--trainer.{name}=false" for name in ("logger", "enable_checkpointing", "enable_progress_bar")]
    cli = configure("fit", [*args, *off, f"--trainer.max_steps={STEPS}", "--trainer.limit_val_batches=0"])
    clock, data = _Clock(), cli.datamodule
    vars(cli.trainer)["callbacks"] = [clock]
    if in_memory:
        data.setup("fit")
        batch = next(iter(data.train_dataloader()))
        data.train_dataloader = lambda: iter([batch] * STEPS)
    cli.trainer.fit(cli.model, datamodule=data)
    return (clock.ends[-1] - clock.ends[1]) / (STEPS - 2)
