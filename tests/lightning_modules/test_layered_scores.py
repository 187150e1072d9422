"""The totals of a pass over layered frames."""

import numpy as np
import torch
from torch.utils.data import default_collate

from depthsuite import Components
from depthsuite.layered.tuples import KINDS, PADDING
from lightning_modules.layered_scores import LayeredScores


def test_each_score_has_its_count_and_an_empty_subset_has_no_score(glass):
    samples = glass().samples("test")
    batch = default_collate([samples[0], samples[1]])
    truth = batch["layers"]
    perfect = Components(truth + 1e3 * (truth == 0), truth, weight_logit=torch.where(truth > 0, 20.0, -20.0))
    scores = LayeredScores()
    scores.update(perfect, batch)
    totals = scores.finish()

    sizes = (batch["tuples"][..., 2] != PADDING).sum(2).numpy()
    for kind, size in KINDS.items():
        assert totals[f"layer_all/{kind}/all"] == 1
        assert totals[f"layer_all/{kind}/all/tuples"] == np.count_nonzero(sizes == size)
        assert totals[f"layer_first/{kind}/all/tuples"] == 0
        assert f"layer_first/{kind}/all" not in totals
    percentages = [name for name in totals if name.startswith("layer_") and not name.endswith("/tuples")]
    assert all(totals[f"{name}/tuples"] > 0 for name in percentages)
