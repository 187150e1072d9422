"""Writes format1.zip: small runs, weights and a sweep, as the release that stores format 1 saves them.

Run it in a checkout of commit 981b91b, as ``PYTHONPATH=CHECKOUT python write_format1.py format1.zip``.
"""

import json
import os
import shutil
import signal
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import yaml
from lightning import Callback, Trainer

TRAINER = {"max_steps": 6, "val_check_interval": 2, "accelerator": "cpu", "precision": 32, "enable_progress_bar": False}
DATA = {"scenes": [4, 2, 3], "size": [42, 56], "batch_size": 2}
ENCODER = {"encoder": "tiny", "frozen_encoder": "encoder.safetensors", "widths": [4, 4, 4, 4, 8], "short_side": 42}
RECIPES = {
    "starrygazer": {
        "extends": "starrygazer/rendered",
        "model": {"init_args": {"network": {"init_args": {"passes": [[8, 16]]}}}},
        "data": {"init_args": DATA | {"prior": "disparity:prior.npy", "crop": [32, 40], "points": "uniform:60"}},
    },
    "seegroup": {
        "extends": "seegroup/rendered",
        "model": {"init_args": {"network": {"init_args": ENCODER}, "cache_tokens": False}},
        "data": {"init_args": DATA},
    },
}
STUDY = {
    "recipe": "starrygazer.yaml",
    "seeds": [0, 1],
    "variants": {"trained": None, "linear": {"model.network": "Linear", "command": "test"}},
}


class Terminate(Callback):
    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == 2:
            os.kill(os.getpid(), signal.SIGTERM)


def write_inputs():
    from depthsuite.backbone import Dinov2

    np.save("prior.npy", np.linspace(0.2, 1, 42, dtype=np.float32)[:, None].repeat(56, 1))
    torch.manual_seed(0)
    # Coarse values keep the archive small.
    encoder = {name: (value * 16).round() / 16 + 0 for name, value in Dinov2("tiny").state_dict().items()}
    safetensors.torch.save_file(encoder, "encoder.safetensors")
    for name, recipe in RECIPES.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(recipe | {"trainer": TRAINER}))
    Path("study.yaml").write_text(yaml.safe_dump(STUDY, sort_keys=False))


def write_runs():
    import experiments.cli

    from experiments.main import main

    standard = experiments.cli.DepthCLI._standard_callbacks
    for method, flags in {"starrygazer": [], "seegroup": ["--model.optimizer=adamw"]}.items():
        run = ["run", f"--config={method}.yaml", *flags]
        assert main([*run, f"--run_dir={method}"]) == 0
        assert main(["export", f"--ckpt_path={method}/checkpoints/best.ckpt", f"--out={method}.safetensors"]) == 0
        assert main(["test", run[1], f"--ckpt_path={method}.safetensors", f"--run_dir={method}-export"]) == 0
        experiments.cli.DepthCLI._standard_callbacks = lambda *args: [Terminate(), *standard(*args)]
        try:
            main([*run, f"--run_dir={method}-stopped"])
        except SystemExit:
            experiments.cli.DepthCLI._standard_callbacks = standard
    assert main(["sweep", "study.yaml", "--out=."]) == 0
    assert main(["report", "study"]) == 0


def write_plain_checkpoint():
    from depthsuite.completion.guided import GuidedRefiner

    from datamodules.rendered import RenderedScenes
    from depthsuite.completion.segmenters import GraphSegmenter
    from lightning_modules.starrygazer import StarryGazer

    data = RenderedScenes(**RECIPES["starrygazer"]["data"]["init_args"], segmenter=GraphSegmenter())
    module = StarryGazer(GuidedRefiner([[8, 16]]))
    trainer = Trainer(max_steps=2, accelerator="cpu", logger=False, enable_checkpointing=False)
    trainer.fit(module, data)
    trainer.save_checkpoint("plain.ckpt")
    Path("plain.json").write_text(json.dumps(trainer.test(module, data)[0]))


def main(target):
    os.environ |= {"WANDB_MODE": "disabled", "OMP_NUM_THREADS": "1"}
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as archive:
        os.chdir(folder)
        write_inputs()
        write_runs()
        write_plain_checkpoint()
        for pictures in list(Path().rglob("pictures")):
            shutil.rmtree(pictures)
        for path in sorted(Path().rglob("*.*")):
            if path.name not in ("log.txt", "report.html"):
                archive.write(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
