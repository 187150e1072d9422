"""``RunRecord`` in a stock Trainer."""

from pathlib import Path

import torch
from lightning import Trainer

from callbacks import FrameScores, RunRecord
from datamodules import RenderedScenes
from lightning_modules import StarryGazer
from tests.support import outside
from tests.support.runs import contents, reported, results


def test_a_script_keeps_every_record(cli):
    data = RenderedScenes(scenes=(2, 1, 2), size=(42, 56), crop=None, batch_size=2, prior=outside.Brightness())

    def script(seed):
        torch.manual_seed(seed)
        options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "accelerator": "cpu"}
        callbacks = [FrameScores(), RunRecord(variant="mine")]
        trainer = Trainer(default_root_dir="out", max_steps=2, callbacks=callbacks, **options)
        module = StarryGazer(outside.Small())
        trainer.fit(module, data)
        return trainer, module, trainer.test(module, data, verbose=False)[0]["test/rmse"]

    trainer, module, rmse = script(3)
    first = results("out")
    assert (first["test/rmse"], first["run/seed"], first["weights/step"]) == (rmse, 3, 2)
    assert first["run/prior"] == f"{outside.HERE}.Brightness" and "inputs/code" in first
    before = contents("out")
    trainer.test(module, data, verbose=False)
    assert contents("out") == before
    (evaluation,) = Path("out/evaluations").iterdir()
    assert results(evaluation)["test/rmse"] == rmse and (evaluation / "frames.csv").exists()
    script(4)
    assert results("out/earlier/1") == first and results("out")["run/seed"] == 4
    cli("report", "out")
    assert reported("out") == [("mine", "1")]
    cli("test", "--run_dir=out", error="name that with --ckpt_path")
    cli("fit", "--run_dir=out", "--trainer.max_steps=9", error="name that with --ckpt_path")
    torch.seed()
    trainer = Trainer(default_root_dir="unseeded", max_steps=1, accelerator="cpu", callbacks=[RunRecord()])
    trainer.fit(module, data)
    cli("test", f"--ckpt_path={trainer.checkpoint_callback.best_model_path}")
