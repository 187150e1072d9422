"""Batches and tensors give what single arrays do."""

import numpy as np
import pytest
import torch

from depthsuite import Completer, InputError, LayerEstimator
from tests.support import SEEGROUP_REFERENCE, trees


@pytest.fixture(scope="module")
def frames():
    photos, depths = zip(*(trees.frame(seed, (48, 64)) for seed in range(2)), strict=True)
    sparse = np.stack([trees.thinned(depth) for depth in depths])
    sparse[:, 0, :3] = np.nan, 65535, -1
    return np.stack(photos), sparse


FORMS = {
    "arrays": lambda photos, sparse: (photos, sparse),
    "tensors": lambda photos, sparse: (torch.tensor(photos).permute(0, 3, 1, 2), torch.tensor(sparse)[:, None]),
    "floats": lambda photos, sparse: (torch.tensor(photos) / 255, torch.tensor(sparse)),
}


@pytest.mark.parametrize("edges", ["mean", "sharp"])
@pytest.mark.parametrize("form", FORMS)
def test_a_completed_batch_is_its_frames(frames, tiny_prior, form, edges):
    completer = Completer(tiny_prior, edges=edges)
    photos, sparse = FORMS[form](*frames)
    batch = completer(photos, sparse, keep_measured=True)
    assert type(batch.depth) is type(photos) and batch.surfaces is None
    for index in range(2):
        alone = completer(frames[0][index], frames[1][index], keep_measured=True)
        for field in ("depth", "uncertainty", "agreement", "overruled"):
            assert np.array_equal(getattr(batch, field)[index], getattr(alone, field))
    assert np.array_equal(completer(photos[1], sparse[1], keep_measured=True).depth, batch.depth[1])


@pytest.mark.parametrize("form", FORMS)
def test_a_batch_of_layers_is_its_frames(frames, form):
    estimator = LayerEstimator(SEEGROUP_REFERENCE / "tiny_weights.safetensors")
    batch = estimator(FORMS[form](*frames)[0])
    alone = estimator(frames[0][1])
    assert np.array_equal(batch.depth[1], alone.depth) and np.array_equal(batch.count[1], alone.count)


def test_a_batch_needs_points_for_every_photo(frames, tiny_prior):
    photos, sparse = frames
    with pytest.raises(InputError, match="one map for each photo"):
        Completer(tiny_prior)(photos, sparse[0])
    with pytest.raises(InputError, match="no points"):
        Completer(tiny_prior)(photos, np.stack([sparse[0], np.zeros((48, 64))]))


def test_a_normalised_tensor_is_refused(frames, tiny_prior):
    photos, sparse = frames
    with pytest.raises(InputError, match="Undo its normalisation"):
        Completer(tiny_prior)((torch.tensor(photos) / 255 - 0.45) / 0.225, sparse)
