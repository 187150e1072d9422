"""Train and test StarryGazer with a stock Lightning Trainer, on rendered scenes and without their ground truth."""

from argparse import ArgumentParser

from lightning import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint

from callbacks import FrameScores, Previews, RunRecord, SparsityAblation
from datamodules import RenderedScenes
from depthsuite import Completer
from lightning_modules import StarryGazer


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--scenes", type=int, default=24)
    parser.add_argument("--prior", default="compact")
    options = parser.parse_args()

    seed_everything(0)
    # For NYU, this would be NYU("DIR").
    data = RenderedScenes(
        scenes=(options.scenes, 2, 4), size=(114, 152), crop=(96, 128), prior=options.prior, validate_on_truth=True
    )
    best = ModelCheckpoint(monitor="val/rmse")
    trainer = Trainer(
        default_root_dir="runs/plain",
        devices=1,
        max_steps=options.steps,
        log_every_n_steps=1,
        callbacks=[best, Previews(), FrameScores(), SparsityAblation(patterns=(50, 500)), RunRecord(variant="plain")],
    )
    trainer.fit(StarryGazer(), data)
    trainer.test(StarryGazer.load_from_checkpoint(best.best_model_path), data)

    # The checkpoint names its prior, so it is all that inference needs.
    frame = data.samples("test")[0]
    result = Completer(ckpt_path=best.best_model_path)(frame["image"].transpose(1, 2, 0), frame["sparse"][0])
    print(f"The first test frame spans {result.depth.min():.2f} to {result.depth.max():.2f} m.")


if __name__ == "__main__":
    main()
