"""ONNX files of both methods, for one image size."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from depthsuite.checkpoints import Checkpoint
from depthsuite.completion.fields import seeded
from depthsuite.completion.guided import GuidedRefiner
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.priors import Prior, make_prior
from depthsuite.completion.refiner import PlainRefiner, Refiner
from depthsuite.errors import InputError
from depthsuite.files.atomic import atomic_path
from depthsuite.files.images import check_size
from depthsuite.layers.network import SeeGroupNetwork
from depthsuite.resizing import Size
from depthsuite.scenes import render_scene

LARGEST_DIFFERENCE = 1e-3


class _Completion(nn.Module):
    def __init__(self, refiner: Refiner, prior: Prior | None) -> None:
        super().__init__()
        self.refiner, self.prior, self.prior_model = refiner, prior, getattr(prior, "model", None)

    def forward(self, image: Tensor, sparse: Tensor, prior: Tensor | None = None) -> tuple[Tensor, ...]:
        completion = self.refiner(image, self.prior(image) if self.prior else prior, sparse)
        return tuple(maps for maps in completion if maps is not None)


class _Layers(nn.Module):
    def __init__(self, network: SeeGroupNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.estimate(image))


def export_onnx(checkpoint: Checkpoint, target: Path, size: Size, prior: str | None = None) -> float:
    """Write a graph from float32 ``image`` (1, 3, H, W; 0..255) to ``depth`` and ``uncertainty``.

    A refiner also takes ``sparse`` and, unless ``prior`` is built in, the (1, 1, H, W) disparity
    ``prior``.

    Returns:
        The median relative difference between ONNX Runtime and PyTorch on a rendered scene.
    """
    try:
        import onnxruntime
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise InputError("ONNX export needs more packages. Run: pip install onnx onnxruntime onnxscript") from error
    check_size(size, "--size")
    network = checkpoint.build(GuidedRefiner, PlainRefiner, SeeGroupNetwork)
    model: nn.Module
    if isinstance(network, SeeGroupNetwork):
        model, names = _Layers(network), ["image"]
    else:
        assert isinstance(network, Refiner)
        built_in = make_prior(prior, "cpu", "float32") if prior else None
        if built_in and not built_in.traceable:
            raise InputError(f"The prior '{prior}' can't be built in. Drop --prior, and feed its map to the graph.")
        model, names = (_Completion(network, built_in), ["image", "sparse"] + ["prior"] * (prior is None))
    inputs = _example(size, 0)
    with torch.no_grad(), atomic_path(target) as partial, warnings.catch_warnings(action="ignore"):
        examples = tuple(inputs[name] for name in names)
        outputs = ["depth", "uncertainty"][: len(model.eval()(*examples))]
        program = torch.onnx.export(
            model, examples, input_names=names, output_names=outputs, dynamo=True, verbose=False
        )
        assert program is not None
        partial.write_bytes(program.model_proto.SerializeToString())
        # Another scene than the traced one, so that nothing data-dependent can have been baked in.
        inputs = _example(size, 1)
        theirs = onnxruntime.InferenceSession(partial).run(["depth"], {name: inputs[name].numpy() for name in names})[0]
        ours = model(*(inputs[name] for name in names))[0].numpy()
        difference = float(np.median(abs(theirs - ours)[ours > 0] / ours[ours > 0]))
        if not difference < LARGEST_DIFFERENCE:
            raise InputError(
                f"ONNX Runtime differs from PyTorch by {difference:.1e}, so nothing was written. Upgrade both."
            )
    return difference


def _example(size: Size, seed: int) -> dict[str, Tensor]:
    scene = render_scene(seed, "glass_room", size)
    depth = torch.from_numpy(scene.layers[:1])[None]
    with seeded(seed):
        sparse = Pattern("uniform:500")(depth, {})
    image = torch.from_numpy(scene.image).permute(2, 0, 1)[None].float().contiguous()
    return {"image": image, "sparse": sparse, "prior": depth.clamp_min(0.1).rsqrt()}
