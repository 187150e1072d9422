"""Adapters, on random models of the real classes, and the stage-1 cache."""

import sys
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
import transformers

from depthsuite import InputError
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.layered.pretrained import start_from
from depthsuite.nn.dinov2 import Dinov2
from depthsuite.nn.resizing import imagenet_normalise
from depthsuite.priors import make_prior

PHOTO = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
STAGES = {"num_hidden_layers": 4, "num_attention_heads": 2, "out_indices": [1, 2, 3, 4], "reshape_hidden_states": False}


def depth_anything(folder, kind="relative"):
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(hidden_size=32, image_size=518, patch_size=14, **STAGES)
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=32,
        neck_hidden_sizes=[8, 16, 32, 32],
        fusion_hidden_size=16,
        depth_estimation_type=kind,
        initializer_range=0.1,
    )
    model = transformers.DepthAnythingForDepthEstimation(config).eval()
    model.head.conv3.weight.data.abs_()
    model.save_pretrained(folder)
    return model


@pytest.mark.parametrize("kind", ["relative", "metric"])
def test_depth_anything_gives_disparity(tmp_path, kind):
    model, image = depth_anything(tmp_path, kind), torch.rand(1, 3, 518, 518) * 255
    with torch.no_grad():
        expected = model(imagenet_normalise(image)).predicted_depth ** (-1 if kind == "metric" else 1)
    assert torch.allclose(
        make_prior(str(tmp_path), precision="float32")(image)[0], expected / expected.max(), atol=1e-4
    )


@pytest.mark.parametrize(("size", "seen"), [((228, 304), (518, 686)), ((256, 1216), (518, 2464))])
def test_depth_anything_sees_a_short_side_of_518(tmp_path, size, seen):
    depth_anything(tmp_path)
    prior, shapes = make_prior(str(tmp_path)), []
    prior.model.backbone.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape[-2:]))
    assert prior(torch.rand(1, 3, *size)).shape[-2:] == size
    assert shapes == [seen]


def test_zoedepth_is_unpadded_and_inverted(tmp_path):
    backbone = transformers.BeitConfig(hidden_size=16, intermediate_size=16, image_size=384, **STAGES)
    config = transformers.ZoeDepthConfig(
        backbone_config=backbone,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=16,
        bottleneck_features=16,
        bin_embedding_dim=16,
    )
    model, processor = (transformers.ZoeDepthForDepthEstimation(config).eval(), transformers.ZoeDepthImageProcessor())
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    with torch.no_grad():
        outputs = model(**processor(images=PHOTO, return_tensors="pt"))
    depth = processor.post_process_depth_estimation(outputs, source_sizes=[(48, 64)])[0]["predicted_depth"]
    assert make_prior(str(tmp_path)).of_photo(PHOTO) == pytest.approx((depth.min() / depth).numpy(), abs=1e-5)


def test_metric3d_pads_to_its_canvas_and_crops_back(tmp_path):
    graph = "(float[1,3,616,1064] image) => (float[1,1,616,1064] depth) {depth = ReduceMean<axes=[1]>(image)}"
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 11]> brightness {graph}'), tmp_path / "m.onnx"
    )
    ramp = np.linspace(100, 200, 64).astype(np.uint8)[None, :, None] + np.zeros_like(PHOTO)
    assert make_prior(f"metric3d:{tmp_path / 'm.onnx'}").of_photo(ramp) == pytest.approx(100 / ramp[..., 0], rel=0.01)


def test_unidepth_gets_0_to_255_and_is_inverted(tmp_path, monkeypatch):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, "unidepth.models", None)
    with pytest.raises(InputError, match="pip install"):
        make_prior(f"unidepth:{tmp_path}").of_photo(PHOTO)
    model = torch.nn.Module()
    model.infer = lambda rgb: {"depth": rgb[:, :1] + 1}
    monkeypatch.setitem(
        sys.modules, "unidepth.models", SimpleNamespace(UniDepthV2=SimpleNamespace(from_pretrained=lambda _: model))
    )
    assert make_prior(f"unidepth:{tmp_path}").of_photo(PHOTO) == pytest.approx(1 / (PHOTO[..., 0] + 1.0))


def test_maps_from_a_folder(tmp_path):
    depth = np.linspace(1, 4, 48 * 64).reshape(48, 64)
    np.save(tmp_path / "a.npy", depth)
    assert make_prior(f"depth:{tmp_path}").of_photo(PHOTO, "a") == pytest.approx(1 / depth)
    assert make_prior(f"disparity:{tmp_path / 'a.npy'}").of_photo(PHOTO) == pytest.approx(depth / 4)
    with pytest.raises(InputError, match="'b' has no prior map"):
        make_prior(f"depth:{tmp_path}").of_photo(PHOTO, "b")


def test_a_failed_download_names_the_model_and_the_remedy(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"nobody/nothing.*--prior compact"):
        make_prior("nobody/nothing").of_photo(PHOTO)


def test_dinov2_equals_transformers(downloaded):
    downloaded("facebook/dinov2-small")
    ours, image = Dinov2("small"), torch.randn(1, 3, 518, 518)
    ours.load_pretrained("facebook/dinov2-small")
    with torch.no_grad():
        theirs = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small")(image).last_hidden_state
        assert torch.allclose(ours(image)[-1].flatten(2).mT, theirs[:, 1:], atol=2e-3)


@pytest.mark.parametrize("recurrent", [True, False])
def test_seegroup_starts_as_depth_anything(tmp_path, recurrent):
    model, image = depth_anything(tmp_path), torch.rand(1, 3, 518, 518) * 255
    network = SeeGroupNetwork("tiny", recurrent=recurrent)
    start_from(network, str(tmp_path))
    with torch.no_grad():
        expected = model(imagenet_normalise(image)).predicted_depth
        head = network.heads[-1]
        raw = head(head.decompose(network.encode(image)), (518, 518))[:, 0]
    assert torch.allclose(raw.relu(), expected, atol=1e-3 * float(expected.max()))


def test_a_dpt_may_lack_the_unit_that_it_never_runs(tmp_path):
    config = transformers.DPTConfig(
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        backbone_out_indices=[0, 1, 2, 3],
        image_size=64,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
    )
    model = transformers.DPTForDepthEstimation(config).eval()
    model.save_pretrained(tmp_path)
    transformers.DPTImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    whole = make_prior(str(tmp_path)).of_photo(PHOTO)

    def without(part):
        kept = {name: value for name, value in model.state_dict().items() if part not in name}
        model.save_pretrained(tmp_path, state_dict=kept)
        return make_prior(str(tmp_path)).of_photo(PHOTO)

    assert np.array_equal(without("fusion_stage.layers.0.residual_layer1"), whole)
    with pytest.raises(InputError, match="lacks 4 of"):
        without("fusion_stage.layers.1.residual_layer1")


def test_a_dinov2_depth_head_is_unpadded_and_inverted(tmp_path):
    backbone = transformers.Dinov2Config(hidden_size=32, image_size=518, patch_size=14, **STAGES)
    config = transformers.DPTConfig(backbone_config=backbone, neck_hidden_sizes=[8] * 4, fusion_hidden_size=8)
    transformers.DPTForDepthEstimation(config).save_pretrained(tmp_path)
    processor = {"do_resize": False, "do_rescale": False, "do_normalize": False, "do_pad": True, "size_divisor": 14}
    transformers.DPTImageProcessor(**processor).save_pretrained(tmp_path)
    prior = make_prior(str(tmp_path))
    # Depth that is the red channel shows which pixel each value came from.
    prior.model.forward = lambda pixels: SimpleNamespace(predicted_depth=pixels[:, 0].float() + 1)
    assert prior.of_photo(PHOTO) == pytest.approx(1 / (PHOTO[..., 0] + 1.0))


def test_metric3d_never_runs_on_the_cpu_in_place_of_a_gpu(monkeypatch):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    prior = make_prior("metric3d")
    prior.device = torch.device("cuda:1")
    with pytest.raises(InputError, match="onnxruntime-gpu"):
        prior.load()


def test_a_prior_loads_again_where_it_is_moved(tiny_prior):
    prior = make_prior(tiny_prior, "cpu")
    assert next(prior.model.parameters()).is_cpu
    assert next(make_prior(prior, "meta").model.parameters()).is_meta
