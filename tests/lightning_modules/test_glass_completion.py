import json
from pathlib import Path

import numpy as np

from depthsuite import Completer, Linear
from tests.support import trees

BRIEF = ["--config=shipped/glass_refiner", "--data.scenes=[4,2,2]", "--data.size=[36,48]", "--data.crop=[32,40]"]


def test_a_trained_refiner_of_glass_completes_frames(cli):
    cli("run", *BRIEF, "--trainer.max_steps=2", "--data.batch_size=2", "--model.network.widths=[8,8]", "--run_dir=run")
    assert json.loads(Path("run/results.json").read_text())["test/frames"] == 2
    photo, depth = trees.frame(0, (48, 64))
    completer = Completer(refiner=Linear(), glass="run/checkpoints/last.ckpt")
    assert np.isfinite(completer(photo, depth, glass_mask=depth > np.median(depth)).depth).all()
    assert completer.glass_measurer.refiner.settings["widths"] == [8, 8]


def test_scenes_without_glass_are_refused(cli):
    cli("fit", *BRIEF, "--data.kinds=[room]", error="glass among its --data.kinds")
