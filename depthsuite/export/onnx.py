"""ONNX files of both methods, for one image size."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import Refiner, as_completion, checked
from depthsuite.errors import InputError
from depthsuite.files.atomic import atomic_path
from depthsuite.files.depth import BACKGROUND, NO_READING
from depthsuite.files.images import check_size
from depthsuite.layered.base import LayeredNetwork
from depthsuite.nn.resizing import Size
from depthsuite.priors import Prior, make_prior
from depthsuite.runtime.seeding import seeded
from depthsuite.scenes import render_scene
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.network import Network

LARGEST_DIFFERENCE = 1e-3
OUTPUTS = ("depth", "uncertainty")


class _CompletionGraph(nn.Module):
    def __init__(self, refiner: Refiner, prior: Prior | None) -> None:
        super().__init__()
        self.refiner = refiner
        self.prior = prior
        self.inputs = ["image", "sparse", *(name for name in refiner.further_inputs() if name != "sharp")]
        if prior is None:
            self.inputs.insert(2, "prior")
        else:
            prior.load()
            # As submodules, the prior's networks have their weights stored in the graph.
            self.prior_models = nn.ModuleList(value for value in vars(prior).values() if isinstance(value, nn.Module))

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        further = dict(zip(self.inputs, tensors, strict=True))
        image, sparse = further.pop("image"), further.pop("sparse")
        # The same values are missing as for ``Completer``. NaN fails every comparison.
        present = (sparse > 0) & (sparse < BACKGROUND) & (sparse != NO_READING[0]) & (sparse != NO_READING[1])
        sparse = torch.where(present, sparse, 0)
        prior = self.prior(image) if self.prior else further.pop("prior")
        completion = as_completion(checked(self.refiner, self.refiner(image, prior, sparse, **further), sparse))
        # A graph can't raise, so without any point it answers 0, which means missing.
        has_points = sparse.amax((1, 2, 3), keepdim=True) > 0
        maps = (completion.depth, completion.uncertainty)
        return tuple(torch.where(has_points, values, 0) for values in maps if values is not None)


class _LayersGraph(nn.Module):
    def __init__(self, network: LayeredNetwork) -> None:
        super().__init__()
        self.network = network
        self.inputs = ["image"]

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.estimate(image))


def export_onnx(checkpoint: Checkpoint, target: Path, size: Size, prior: str | None = None) -> tuple[list[str], float]:
    """Write a graph from float32 ``image`` (1, 3, H, W; 0..255) to ``depth`` and ``uncertainty``.

    A refiner also takes ``sparse``; the disparity ``prior``, unless one is built in; and the ``segments``
    and ``intrinsics`` that it uses.

    Returns:
        The names of the graph's inputs, and the median relative difference between ONNX Runtime and
        PyTorch on a rendered scene.
    """
    try:
        import onnxruntime
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise InputError("ONNX export needs more packages. Run: pip install onnx onnxruntime onnxscript") from error
    check_size(size, "--size")
    graph = _graph(checkpoint, prior).eval()
    with torch.no_grad(), atomic_path(target) as partial:
        partial.write_bytes(_trace(graph, _example(size, seed=0)).SerializeToString())
        # Another scene than the traced one, so that nothing data-dependent can have been baked in.
        example = _example(size, seed=1)
        session = onnxruntime.InferenceSession(partial)
        names = [graph_input.name for graph_input in session.get_inputs()]
        theirs = session.run(["depth"], {name: example[name].numpy() for name in names})[0]
        ours = graph(*(example[name] for name in graph.inputs))[0].numpy()
        present = ours != 0  # most of a layered model's entries are absent layers
        difference = float(np.median(abs(theirs[present] / ours[present] - 1)))
        if not difference < LARGEST_DIFFERENCE:
            raise InputError(
                f"ONNX Runtime differs from PyTorch by {difference:.1e}, so nothing was written. Check that the "
                "network draws no random numbers and does not branch on its inputs' values."
            )
    return names, difference


def _graph(checkpoint: Checkpoint, prior: str | None) -> _CompletionGraph | _LayersGraph:
    network = checkpoint.build(Network)
    if isinstance(network, LayeredNetwork):
        return _LayersGraph(network)
    if not isinstance(network, Refiner):
        raise InputError(
            f"{checkpoint.path} holds {type(network).__name__}; expected a Refiner or a LayeredNetwork. "
            f"To build a prior into a refiner's graph, use --prior compact:{checkpoint.path}."
        )
    built_in = make_prior(prior, "cpu", "float32") if prior else None
    if built_in and not built_in.traceable:
        raise InputError(
            f"The prior '{prior}' can't be built in. Drop --prior, and feed its map to the graph. "
            "If it is your own, in plain PyTorch, set traceable = True on its class."
        )
    return _CompletionGraph(network, built_in)


def _trace(graph: _CompletionGraph | _LayersGraph, example: dict[str, Tensor]) -> Any:
    tensors = tuple(example[name] for name in graph.inputs)
    outputs = list(OUTPUTS[: len(graph(*tensors))])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # between PyTorch's own parts
            # The exporter's optimiser takes x + 1e-12 for x, which removes the guards against dividing by zero.
            program = torch.onnx.export(
                graph,
                tensors,
                input_names=graph.inputs,
                output_names=outputs,
                dynamo=True,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(
            f"PyTorch could not turn the network into a graph ({cause}). Its forward must use PyTorch "
            "operations alone, and must not branch on its inputs' values."
        ) from error
    assert program is not None
    # ONNX Runtime would demand a value even for an input that the network ignores.
    for unused in [value for value in program.model.graph.inputs[2:] if not value.uses()]:
        program.model.graph.inputs.remove(unused)
    return program.model_proto


def _example(size: Size, seed: int) -> dict[str, Tensor]:
    scene = render_scene(seed, "glass_room", size)
    depth = torch.from_numpy(scene.layers[:1])[None]
    with seeded(seed):
        sparse = Pattern("uniform:500")(depth, {})
    return {
        "image": torch.from_numpy(scene.image).permute(2, 0, 1)[None].float().contiguous(),
        "sparse": sparse,
        "prior": depth.clamp_min(0.1).rsqrt(),
        "segments": torch.from_numpy(scene.object_ids)[None, None],
        "intrinsics": torch.from_numpy(scene.intrinsics)[None],
    }
