"""One's own photos with layered truth."""

from pathlib import Path

import numpy as np
import pytest

from datamodules import LayeredFolder
from depthsuite import InputError
from depthsuite.scenes import render_scene
from tests.support import trees
from tests.support.runs import results

SCENES = [render_scene(seed, "glass_room", (48, 64)) for seed in range(3)]


@pytest.fixture
def root(tmp_path):
    """Each photo with a stack of its layers."""
    (tmp_path / "own/layers").mkdir(parents=True)
    for index, scene in enumerate(SCENES):
        trees.save(tmp_path / f"own/rgb/{index}.png", scene.image)
        np.save(tmp_path / f"own/layers/{index}.npy", scene.layers)
    return tmp_path / "own"


def test_a_stack_is_read_in_any_order_with_nan_for_missing(root):
    layers = SCENES[0].layers
    np.save(root / "layers/0.npy", np.where(layers > 0, layers, np.nan)[::-1])
    sample = LayeredFolder(root).samples("test")[0]
    assert np.array_equal(sample["layers"], SCENES[0].nearest_layers())
    assert np.array_equal(sample["image"].transpose(1, 2, 0), SCENES[0].image)


def test_maps_of_whole_numbers_need_their_scale(root):
    (root / "layers/0.npy").unlink()
    for index, layer in enumerate(SCENES[0].layers):
        trees.save(root / f"layers/0/{9 - index}.png", trees.sixteen(layer, 1000))
    layers = LayeredFolder(root, scale=1000).samples("test")[0]["layers"]
    assert np.allclose(layers, SCENES[0].nearest_layers(), atol=6e-4)
    with pytest.raises(InputError, match=r"--data\.scale 1000"):
        LayeredFolder(root).setup("test")


def test_smaller_truth_is_enlarged_without_blending(root):
    np.save(root / "layers/0.npy", SCENES[0].layers[:, ::2, ::2])
    expected = SCENES[0].nearest_layers()[:, ::2, ::2].repeat(2, 1).repeat(2, 2)
    assert np.array_equal(LayeredFolder(root).samples("test")[0]["layers"], expected)


def test_validation_is_held_out_and_crops_are_square(root):
    data = LayeredFolder(root, crop=28)
    train, val = data.samples("train"), data.samples("val")
    assert sorted(train.names + val.names) == ["0", "1", "2"]
    assert train[0]["image"].shape[1:] == train[0]["layers"].shape[1:] == (28, 28)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (np.ones((48, 64, 4)), "Put the layers on the first axis"),
        (np.ones((48, 64)), "Put the layers on the first axis"),
        (np.ones((2, 64, 48)), "expected the same aspect ratio"),
        (np.ones((2, 48, 64), np.uint16), "holds whole numbers"),
        (np.array([{}]), "Could not read"),
    ],
)
def test_every_bad_frame_is_named_before_anything_starts(root, stored, message):
    np.save(root / "layers/0.npy", stored)
    (root / "layers/1.npy").unlink()
    trees.save(root / "layers/2/front.png", np.ones((48, 64), np.uint16))
    with pytest.raises(InputError) as raised:
        LayeredFolder(root).setup("test")
    assert all(text in str(raised.value) for text in (message, "1.npy, or depth maps", "Keep one"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 100}, "multiple of 14"),
        ({"scale": 0}, "above 0"),
        ({"layers": "gt"}, "--data.layers"),
        ({"photos": "jpg"}, "No photo frames"),
    ],
)
def test_bad_settings_are_refused(root, options, message):
    with pytest.raises(InputError, match=message):
        LayeredFolder(root, **options).setup("test")


def test_the_recipe_trains_tests_and_predicts_without_truth(cli, root):
    tiny = "--model.network.encoder=tiny", "--model.network.encoder_weights=null", "--model.network.short_side=42"
    blank = "--model.weights=null", "--model.pretrained=null"
    quick = "--data.crop=42", "--data.batch_size=2", "--trainer.max_steps=2"
    printed = cli("run", "--config=seegroup/folder", f"--data.root={root}", *tiny, *blank, *quick, "--run_dir=out")
    found = results("out")
    assert found["test/frames"] == 3
    assert f" {found['test/layer_all/quads/all/tuples']:.0f} " in printed
    assert "layer_all quads all tuples (%)" not in printed
    cli("report", "out", "--out=report")
    assert f"{found['test/layer_all/quads/all/tuples']:.0f} quadruplets" in Path("report/report.md").read_text()
    cli("predict", "--run_dir=out", "--data.layers=nowhere")
    assert any(Path("out").rglob("predictions/2*"))
